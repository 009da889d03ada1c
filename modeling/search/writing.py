"""Changing an index. It all happens in one transaction, and a file beside the store counts once that names it."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4

import numpy as np
from tqdm import tqdm

from ..data.document import Document
from ..errors import UserError
from ..text.terms import terms_of
from ..utils.outputs import staged_file
from . import neighbours
from .features import BATCH_SIZE, Features, Featurizer
from .ranking import default_ranker
from .records import Changes
from .retrieval import PARTS_FOLDER, Learnt
from .store import Store

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
MARK_FILE = "index.json"
RELEARN_AT_GROWTH = 2


def check_format(folder: Path) -> None:
    try:
        version = json.loads((folder / MARK_FILE).read_bytes())["format_version"]
        is_newer = version > FORMAT_VERSION
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise UserError(f"{folder} is not an index. Make one with `keygen2vec index build`.") from None
    if is_newer:
        raise UserError(
            f"{folder} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade keygen2vec."
        )


@contextmanager
def writer(folder: Path, wait: float, *, create: bool = False) -> Iterator[Store]:
    """The store, for this writer alone. Its changes are on the disk when the block ends, or else none are."""
    with closing(Store(folder, wait, create=create)) as store:
        with store.transaction(writing=True):
            _remove_unused_parts(store)
            yield store
            store.change_settings(revision=uuid4().hex)
        store.execute("PRAGMA busy_timeout = 0")
        with suppress(UserError), store.transaction(writing=True):  # the next writer does it otherwise
            _remove_unused_parts(store)


def write_all(
    store: Store, learnt: Learnt, documents: Sequence[Document], features: Features, settings: dict[str, Any]
) -> None:
    """Replace all that the store holds."""
    store.clear()
    store.execute("INSERT INTO featurizer VALUES (?)", [learnt.featurizer.to_bytes()])
    fresh = {"learnt": uuid4().hex, "ranker": asdict(learnt.ranker), "graph": None, "graph_end": 0}
    store.change_settings(**settings | fresh | {"count": 0, "other_columns": []})
    _append(store, documents, features)


def put(store: Store, learnt: Learnt, documents: Sequence[Document]) -> Changes:
    """Add documents, in place of those with the same ids."""
    rows = store.rows_of(document.id for document in documents)
    before = dict(zip(rows, store.documents(list(rows.values())), strict=True))
    changed = [document for document in documents if before.get(document.id) != document]
    replaced = [rows[document.id] for document in changed if document.id in rows]
    delete(store, replaced)
    if changed and store.last_row() + len(changed) >= RELEARN_AT_GROWTH * learnt.featurizer.total:
        _relearn(store, learnt, changed)
    elif changed:
        _append(store, changed, learnt.features([document.text for document in changed]))
    return Changes(len(changed) - len(replaced), len(replaced), len(documents) - len(changed))


def numbered(store: Store, documents: Sequence[Document]) -> list[Document]:
    """Documents that have no ids are known by their texts. Each new one gets a number that is free."""
    held = [store.rows_with_text(document.text) for document in documents]
    largest = store.execute("SELECT max(CAST(id AS INTEGER)) FROM documents WHERE length(id) < 19").fetchone()[0]
    new = [document for document, rows in zip(documents, held, strict=True) if not len(rows)]
    return [replace(document, id=str(number)) for number, document in enumerate(new, max(largest or 0, 0) + 1)]


def delete(store: Store, rows: Sequence[int]) -> None:
    store.delete(rows)
    store.change_settings(count=store.settings()["count"] - len(rows))


def _append(store: Store, documents: Sequence[Document], features: Features) -> None:
    for start in tqdm(range(0, len(documents), BATCH_SIZE), "Storing", disable=None, leave=False, delay=2):
        batch = documents[start : start + BATCH_SIZE]
        store.insert(batch, features[start : start + BATCH_SIZE], (terms_of(document.text) for document in batch))
    settings = store.settings()
    columns = dict.fromkeys(
        [*settings["other_columns"], *(name for document in documents for name in document.columns)]
    )
    store.change_settings(count=settings["count"] + len(documents), other_columns=list(columns))
    if store.last_row() - settings["graph_end"] > neighbours.MOST_OUTSIDE_GRAPH:
        _extend_graph(store, settings["graph"], settings["graph_end"])


def _relearn(store: Store, learnt: Learnt, new: list[Document]) -> None:
    """Statistics from half of the documents are out of date. Learning at each doubling keeps the mean cost flat."""
    rows, settings = store.rows("SELECT row FROM documents ORDER BY row"), store.settings()
    documents = [*store.documents(rows), *new]
    if len(documents) > BATCH_SIZE:
        logger.info(f"Much of the index is new, so it learns again from all {len(documents):,} documents.")
    texts = [document.text for document in documents]
    featurizer, features = Featurizer.learn(
        learnt.featurizer.detail, texts, keep_boilerplate=settings["keep_boilerplate"]
    )
    if learnt.transformer:
        known = [store.features(rows).meanings] if len(rows) else []
        features = replace(features, meanings=np.vstack([*known, learnt.features(texts[len(rows) :]).meanings]))
    ranker = (
        learnt.ranker
        if settings["fitted_to"]
        else default_ranker(featurizer.detail.has_bodies, bool(learnt.transformer))
    )
    write_all(store, replace(learnt, featurizer=featurizer, ranker=ranker), documents, features, settings)


def _extend_graph(store: Store, name: str | None, end: int) -> None:
    rows, vectors = store.vectors("> ?", end)
    graph = neighbours.new_graph(vectors.shape[1])
    if name:
        graph = neighbours.open_graph(store.folder / PARTS_FOLDER / name, view=False)
    neighbours.add_to_graph(graph, rows, vectors)
    name = f"graph-{uuid4().hex[:12]}.usearch"
    with staged_file(store.folder / PARTS_FOLDER / name) as path:
        path.write_bytes(graph.save() or b"")  # Python's own write says why it failed
    store.change_settings(graph=name, graph_end=store.last_row())


def _remove_unused_parts(store: Store) -> None:
    settings = store.settings()
    for path in (store.folder / PARTS_FOLDER).glob("*"):
        is_ours = path.name.startswith(("graph-", "transformer-", ".partial-"))
        if is_ours and path.name not in (settings.get("graph"), settings.get("transformer")):
            with suppress(OSError):  # on Windows, a reader may still have it open
                rmtree(path) if path.is_dir() else path.unlink()
