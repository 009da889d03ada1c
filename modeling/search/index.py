"""An index on the disk: search it, match new documents against it, and change it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..data.document import Document
from ..errors import UserError, option
from ..text.terms import Query
from . import writing
from .cleaning import whole_characters
from .explanation import explain
from .filters import Filter
from .ranking import LIKELY
from .records import Changes, Hit, When, documents_of, new_document
from .retrieval import Candidates, Snapshot
from .session import Session, check_top_k

if TYPE_CHECKING:
    from ..data import Columns
    from ..data.corpus import Corpus, Documents
    from ..models.modeling_multifacet import MultiFacetModel

logger = logging.getLogger(__name__)


class Index:
    """An index that `build_index` made. Threads may share it, and each call sees what any process has written.

    Args:
        folder: The index. It needs no model.
        wait: How many seconds to wait for another writer, before `IndexBusy` is raised.
    """

    def __init__(self, folder: str | Path, *, wait: float = 60.0) -> None:
        self.folder = Path(folder).expanduser()
        self.session = Session(self.folder, wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self.session.reading() as now:
            return now.settings["count"]

    def close(self) -> None:
        self.session.close()

    @property
    def likely(self) -> float:
        """The probability from which a match is worth a look."""
        return LIKELY

    def get(self, id: str) -> Document | None:
        """The document with this id, if there is one."""
        with self.session.reading() as now:
            rows = now.store.rows_of([whole_characters(str(id))])
            return next(iter(now.store.documents(list(rows.values()))), None)

    def search(self, query: str, *, top_k: int = 10, only: Filter | None = None) -> list[Hit]:
        """The best documents for a query, best first.

        Args:
            query: Words, codes such as E0308, whose documents come first, and "quoted phrases", which must occur.
            top_k: The most to return.
            only: Leave out the documents that do not pass it.
        """
        check_top_k(top_k)
        parsed = Query.parse(whole_characters(query))
        with self.session.reading() as now:
            rows, scores = now.search(parsed, top_k, now.allowed(only))
            return _hits(now, parsed.text, rows, scores, None, top_k)

    def match(
        self,
        documents: "Documents",
        *,
        top_k: int = 10,
        only: Filter | None = None,
        columns: "Columns | None" = None,
        split: str | None = None,
    ) -> list[list[Hit]]:
        """For each document, those of the index that it may duplicate, best first.

        A document is never matched with itself, nor with a newer one. A blank one has no matches.

        Args:
            documents: Texts, or any source that `load_documents` takes. Their tags are not used.
            top_k: The most to return for each.
            only: Leave out the indexed documents that do not pass it.
            columns: Which columns to read, if not those that the index was built from.
            split: The split to read.
        """
        return list(self.iter_matches(self.read(documents, columns, split), top_k=top_k, only=only))

    def iter_matches(
        self, documents: "Documents", *, top_k: int = 10, only: Filter | None = None
    ) -> Iterator[list[Hit]]:
        """`match`, one document at a time."""
        corpus = self.read(documents)
        return self.session.map_candidates(
            partial(_matches, top_k=top_k), documents_of(corpus), corpus.has_ids, top_k, only
        )

    def match_one(
        self, text: str, *, date: When | None = None, id: str | None = None, top_k: int = 10, only: Filter | None = None
    ) -> list[Hit]:
        """`match` for one text. Give a new ticket its `date`, as recent documents are likelier duplicates."""
        query = new_document("" if id is None else id, text, [], date, {})
        return next(self.session.map_candidates(partial(_matches, top_k=top_k), [query], id is not None, top_k, only))

    def add(self, documents: "Documents", *, columns: "Columns | None" = None, split: str | None = None) -> Changes:
        """Add all of `documents` or none. A known id is replaced. Without ids, a known text is passed over."""
        corpus = self.read(documents, columns, split)
        new = distinct_documents(corpus)
        with self.session.writing() as (store, now):
            chosen = new if corpus.has_ids else writing.numbered(store, new)
            changes = writing.put(store, now.learnt, chosen)
        return Changes(changes.added, changes.replaced, changes.unchanged + len(new) - len(chosen))

    def put(
        self,
        id: str,
        text: str,
        *,
        keywords: Sequence[str] = (),
        date: When | None = None,
        columns: Mapping[str, Any] | None = None,
    ) -> Changes:
        """Add or replace one document. The arguments are the fields of `Document`."""
        if not text.strip() or not str(id).strip():
            raise UserError("A document needs an id and some text.")
        tags = [keywords] if isinstance(keywords, str) else list(keywords)
        document = new_document(id, text, tags, date, dict(columns or {}))
        with self.session.writing() as (store, now):
            return writing.put(store, now.learnt, [document])

    def remove(self, ids: str | Iterable[str], *, missing_ok: bool = False) -> int:
        """Remove documents, and say how many. If an id is unknown, none is removed, unless `missing_ok`."""
        names = [whole_characters(str(name)) for name in ([ids] if isinstance(ids, str) else ids)]
        with self.session.writing() as (store, _):
            rows = store.rows_of(names)
            if not missing_ok and (unknown := [name for name in names if name not in rows]):
                raise UserError(
                    f"{self.folder} has no document with the id {', '.join(unknown[:5])}, so nothing was removed. "
                    f"{option('missing_ok', True)} removes the others."
                )
            writing.delete(store, list(rows.values()))
        return len(rows)

    def preview(self, text: str) -> str:
        """A text's title, without the boilerplate that the index knows."""
        with self.session.reading() as now:
            return now.learnt.featurizer.cleaner.preview(text)

    def compare(self, facets: "MultiFacetModel", text_a: str, text_b: str) -> dict[str, list]:
        """`facets.compare` on the titles of two texts. A body's steps and logs would crowd out what it is about."""
        return facets.compare(self.preview(text_a), self.preview(text_b))

    def read(self, documents: "Documents", columns: "Columns | None" = None, split: str | None = None) -> "Corpus":
        """Load documents, from the columns that the index was built from unless `columns` names others."""
        from ..data.columns import Columns
        from ..data.corpus import Corpus

        with self.session.reading() as now:
            columns = replace(columns or Columns(), remembered=Columns(**now.settings["columns"]))
            columns = replace(columns, date_order=columns.date_order or now.settings.get("date_order"))
        return Corpus.of(documents, columns, split)


def distinct_documents(corpus: "Corpus") -> list[Document]:
    """Those with text. Of several with one id, only the last can be kept."""
    documents = documents_of(corpus.select(corpus.rows_with_text()))
    by_id = {document.id: document for document in documents}
    if len(by_id) < len(documents):
        example = Counter(document.id for document in documents).most_common(1)[0][0]
        logger.warning(
            f'Left out {len(documents) - len(by_id):,} rows whose id comes again later, such as "{example}". '
            f"If they are other documents, name the column of distinct ids with {option('id')}."
        )
    return list(by_id.values())


def _matches(now: Snapshot, query: Document, found: Candidates, top_k: int) -> list[Hit]:
    ranker = now.learnt.ranker
    return _hits(now, query.text, found.rows, found.scores(ranker), found.probabilities(ranker), top_k)


def _hits(
    now: Snapshot, text: str, rows: np.ndarray, scores: np.ndarray, probabilities: np.ndarray | None, top_k: int
) -> list[Hit]:
    places = np.argsort(-scores, kind="stable")[:top_k]
    featurizer, documents = now.learnt.featurizer, now.store.documents(rows[places])
    reasons = explain(featurizer, text, [document.text for document in documents])
    return [
        Hit(
            **vars(document),
            score=round(float(scores[place]), 4),
            probability=None if probabilities is None else round(float(probabilities[place]), 4),
            preview=featurizer.cleaner.preview(document.text),
            **why._asdict(),
        )
        for place, document, why in zip(places, documents, reasons, strict=True)
    ]
