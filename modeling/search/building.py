"""Making an index."""

import json
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from ..data.columns import Columns
from ..data.corpus import Corpus, Documents
from ..data.document import Document
from ..text.coverage import report_unread
from ..utils.outputs import claim_output, staged_file, staged_folder
from ..utils.processes import is_main, shared_work
from ..utils.protocols import Encoder
from . import ranking
from .detail import DetailEncoder
from .features import Features, Featurizer
from .fitting import fit_to_links
from .index import Index, distinct_documents
from .links import Links
from .retrieval import PARTS_FOLDER, Learnt, Snapshot
from .store import FILE_NAME
from .teaching import backbone_teacher
from .transformer import DEFAULT_TRANSFORMER, Transformer
from .writing import FORMAT_VERSION, MARK_FILE, check_format, write_all, writer

KIND = "keygen2vec index"
WAIT = 60.0


def claim_index(folder: Path, inputs: list[object]) -> AbstractContextManager[None]:
    """An index's files change with each write, so its mark vouches for them."""
    own: tuple[str, ...] = ()
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((folder / MARK_FILE).read_bytes())["kind"] == KIND:
            own = (MARK_FILE, FILE_NAME, f"{FILE_NAME}-journal", PARTS_FOLDER)
    return claim_output(folder, "index", folder=True, unchecked=own, inputs=inputs)


def build_index(
    model: Encoder,
    documents: Documents,
    out: str | Path,
    *,
    transformer: str | Path | bool = False,
    duplicate_of: str | None = None,
    keep_boilerplate: bool = False,
    columns: Columns | None = None,
    split: str | None = None,
) -> Index:
    """Learn from documents how to search them, and store both in a folder that needs nothing else.

    Args:
        model: Its token vectors are the start of the index's own.
        documents: Any source that `load_documents` takes. They need no tags.
        out: A new or empty folder, or an index, whose readers see the old one until the new one is whole.
        transformer: A Hub sentence encoder or its folder, to read the titles as a further signal. True is MiniLM.
        duplicate_of: The column with the id that each document duplicates, to fit the weights and probabilities to.
        keep_boilerplate: Whether the lines of forms, signatures and notices count in the ranking.
        columns: Which columns to read. The index remembers them.
        split: The split to read, or several, as in "train+test".
    """
    folder, columns = Path(out).expanduser(), (columns or Columns()).remembering(model)
    with shared_work(documents, folder, partial(claim_index, folder, [documents])) as shared:
        if (folder / MARK_FILE).exists():
            check_format(folder)
        stored = distinct_documents(Corpus.of(documents, columns, split))
        links = Links(stored, duplicate_of) if duplicate_of else None
        texts = [document.text for document in stored]
        report_unread(model, texts, cuts=False)
        encoder = Transformer(DEFAULT_TRANSFORMER if transformer is True else transformer) if transformer else None
        if encoder:
            encoder.encode([""])  # a wrong name should fail before the work
        featurizer, features = Featurizer.learn(
            DetailEncoder.start_from(model),
            texts,
            keep_boilerplate=keep_boilerplate,
            shared=shared,
            teach=backbone_teacher(model),
        )
        if encoder:
            features = features.with_meanings(encoder.read(texts, featurizer.cleaner, shared))
        learnt = Learnt("", featurizer, ranking.default_ranker(featurizer.detail.has_bodies, bool(encoder)), encoder)
        settings: dict[str, Any] = {
            "columns": columns.names(),
            "keep_boilerplate": keep_boilerplate,
            "fitted_to": [],
            "date_order": columns.date_order,
        }

        if is_main():
            _write(folder, learnt, stored, features, settings, links)
    return Index(folder)


def _write(
    folder: Path,
    learnt: Learnt,
    stored: list[Document],
    features: Features,
    settings: dict[str, Any],
    links: Links | None,
) -> None:
    encoder = learnt.transformer
    with staged_file(folder / MARK_FILE) as path:
        path.write_text(json.dumps({"kind": KIND, "format_version": FORMAT_VERSION}) + "\n", encoding="utf-8")
    with writer(folder, WAIT, create=True) as store:
        write_all(store, learnt, stored, features, settings | {"transformer": encoder and _save(encoder, folder)})
        if links:
            ranker = fit_to_links(Snapshot(store, store.settings()), stored, links)
            store.change_settings(
                ranker=asdict(ranker), fitted_to=sorted(links.linked)[:2000] if ranker != learnt.ranker else []
            )


def _save(encoder: Transformer, folder: Path) -> str:
    name = f"transformer-{uuid4().hex[:12]}"
    with staged_folder(folder / PARTS_FOLDER) as staging:
        encoder.save(staging / name)
    return name
