"""An index on the disk: search it, match new documents against it, and change it."""

import logging
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from ..data.dates import parse_date
from ..data.document import Document, is_made_up
from ..errors import UserError, option
from ..text.titles import preview_of
from ..text.words import whole_characters
from . import refitting, writing
from .filters import Filter, When
from .fitting import FEWEST_LINKS
from .hits import Hit
from .links import Decision
from .matching import Match
from .query import Query
from .ranking import LIKELY
from .session import Session
from .store import as_stored
from .timeline import Filing
from .writing import Changes

if TYPE_CHECKING:
    from ..data import Columns
    from ..data.corpus import Corpus, Documents
    from ..models.modeling_multifacet import MultiFacetModel

logger = logging.getLogger(__name__)

REFIT_AT_GROWTH, REFIT_AT_LINKS = 2, 1.5


class Index:
    """An index that `build_index` made. Threads may share it, and each call sees what any process has written.

    Args:
        folder: The index. It needs no model.
        wait: How many seconds to wait for another writer, before `IndexBusy` is raised.
    """

    def __init__(self, folder: str | Path, *, wait: float = 60.0) -> None:
        self.folder = Path(folder).expanduser()
        self.session = Session(self.folder, wait)
        self._refit_lock, self._refitter = threading.Lock(), threading.Thread()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self.session.reading() as now:
            return now.settings["count"]

    def close(self) -> None:
        """Waits for a refit that is under way."""
        if self._refitter.is_alive():
            self._refitter.join()
        self.session.close()

    @property
    def likely(self) -> float:
        """The probability from which a match is called a duplicate."""
        return LIKELY

    @property
    def other_columns(self) -> list[str]:
        """The names of the columns that a `Filter` may name."""
        return list(self._setting("other_columns"))

    def get(self, id: str) -> Document | None:
        """The document with this id, if there is one."""
        with self.session.reading() as now:
            rows = now.store.rows_of([whole_characters(str(id))])
            return next(iter(now.store.documents(list(rows.values()))), None)

    def documents(self) -> list[Document]:
        """All of them."""
        with self.session.reading() as now:
            return now.store.documents(now.store.rows())

    def search(self, query: str, *, top_k: int = 10, only: Filter | None = None) -> list[Hit]:
        """The best documents for a query, best first.

        Args:
            query: Words, codes such as E0308, whose documents come first, and "quoted phrases", which must occur. Or
                a document's id.
            top_k: The most to return.
            only: Leave out the documents that do not pass it.
        """
        parsed = Query.parse(query)
        with self.session.reading() as now:
            return now.search(parsed, top_k, only)

    def match(
        self,
        documents: "Documents | Sequence[Document]",
        *,
        top_k: int = 10,
        only: Filter | None = None,
        columns: "Columns | None" = None,
        split: str | None = None,
    ) -> list[list[Hit]]:
        """For each document, the shortlist of those that it may duplicate, best first.

        A document sees the index as it stood at its date: never itself, a newer one, or a later closing or link.
        A blank one has no matches.

        Args:
            documents: Texts, `Document`s, or any source that `load_documents` takes. Their tags are not used.
            top_k: The most to return for each.
            only: Leave out the indexed documents that do not pass it.
            columns: Which columns to read, if not those that the index was built from.
            split: The split to read.
        """
        if columns or split:
            documents = self.read(cast("Documents", documents), columns, split)
        return list(self.iter_matches(documents, top_k=top_k, only=only))

    def iter_matches(
        self, documents: "Documents | Sequence[Document]", *, top_k: int = 10, only: Filter | None = None
    ) -> Iterator[list[Hit]]:
        """`match`, one document at a time."""
        filings = self._filings(documents)
        return self.session.map_candidates(partial(Match.hits, top_k=top_k), filings, top_k, only)

    def match_one(
        self,
        text: str,
        *,
        date: When | None = None,
        id: str | None = None,
        author: str | None = None,
        top_k: int = 10,
        only: Filter | None = None,
    ) -> list[Hit]:
        """`match` for one text. Its `date` and `author` make the verdict better.

        The `date` "now" is that of a ticket which is being filed, and so comes after all that the index holds.
        """
        filing = self._filing(Document("" if id is None else str(id), text, author=author), date)
        return next(self.session.map_candidates(partial(Match.hits, top_k=top_k), [filing], top_k, only))

    def add(
        self, documents: "Documents", *, columns: "Columns | None" = None, split: str | None = None, refit: bool = True
    ) -> Changes:
        """Add all of `documents` or none. A known id is updated, and what is not given stays.

        Without ids, a known text is passed over. If the index has doubled, or has half as many links again,
        a `refit` follows the write, unless that is turned off.
        """
        corpus = self.read(documents, columns, split)
        changes = self._write(writing.distinct_filings(corpus), corpus.given, numbered=not corpus.has_ids)
        if refit:
            self._refit_if_outgrown()
        return changes

    def put(
        self,
        id: str,
        text: str = "",
        *,
        keywords: Sequence[str] | None = None,
        date: When | None = None,
        columns: Mapping[str, Any] | None = None,
        author: str | None = None,
        closed: When | None = None,
    ) -> Changes:
        """Add or update one document. The arguments are the fields of `Document`, and one that is not given stays.

        `closed=""` reopens it. If the index has doubled, `refit` follows in a thread of its own.
        """
        if not str(id).strip():
            raise UserError("A document needs an id.")
        tags = [keywords] if isinstance(keywords, str) else list(keywords or ())
        closed_at = parse_date(closed, self._setting("date_order")).iso if closed else None
        text = text if text.strip() else ""
        filing = self._filing(Document(str(id), text, tags, None, dict(columns or {}), author, closed_at), date)
        given = [name for name, value in (("keywords", keywords), ("closed", closed)) if value is not None]
        changes = self._write([filing._replace(made_up=False)], given)
        self._refit_meanwhile()
        return changes

    def link(self, a: str, b: str, *, duplicate: bool = True) -> None:
        """Record a person's decision that the newer of two documents duplicates the older, or that it does not.

        It outlasts a rebuild, and overrules an earlier one. A pair that was refused is never matched again.
        """
        names = [whole_characters(str(name)) for name in (a, b)]
        if names[0] == names[1]:
            raise UserError(f"Both ids are {names[0]}. Give those of two documents.")
        with self.session.writing() as now:
            rows = now.store.rows_of(names)
            if unknown := [name for name in names if name not in rows]:
                raise UserError(f"{self.folder} has no document with the id {unknown[0]}. Add it first.")
            writing.decide(now.store, list(rows.values()), duplicate)
        self._refit_meanwhile()

    def unlink(self, a: str, b: str) -> bool:
        """Forget a person's decision on two documents, and say whether there was one."""
        with self.session.writing() as now:
            return writing.forget_decision(now.store, whole_characters(str(a)), whole_characters(str(b)))

    def decisions(self) -> list[Decision]:
        """What `link` has recorded, oldest first."""
        with self.session.reading() as now:
            return [Decision(a, b, bool(confirmed)) for a, b, confirmed, *_ in now.store.decisions()]

    def refit(self) -> None:
        """Fit the word statistics, the boilerplate and the ranking to the index as it is now. Other writers go on."""
        with self._refit_lock:
            refitting.refit(self.session)

    def remove(self, ids: str | Iterable[str], *, missing_ok: bool = False) -> int:
        """Erase documents, and say how many. If an id is unknown, none is removed, unless `missing_ok`."""
        names = [whole_characters(str(name)) for name in ([ids] if isinstance(ids, str) else ids)]
        with self.session.writing() as now:
            rows = now.store.rows_of(names)
            if not missing_ok and (unknown := [name for name in names if name not in rows]):
                raise UserError(
                    f"{self.folder} has no document with the id {', '.join(unknown[:5])}, so nothing was removed. "
                    f"{option('missing_ok', True)} removes the others."
                )
            if rows:
                writing.erase(now, list(rows.values()))
        return len(rows)

    def preview(self, text: str) -> str:
        """A text's title, without the boilerplate that the index knows."""
        with self.session.reading() as now:
            return preview_of(now.read(text))

    def compare(self, facets: "MultiFacetModel", text_a: str, text_b: str) -> dict[str, list]:
        """`facets.compare` on the titles of two texts. A body's steps and logs would crowd out what it is about."""
        return facets.compare(self.preview(text_a), self.preview(text_b))

    def read(self, documents: "Documents", columns: "Columns | None" = None, split: str | None = None) -> "Corpus":
        """Load documents, from the columns that the index was built from unless `columns` names others."""
        from ..data.columns import Columns
        from ..data.corpus import Corpus

        columns = replace(columns or Columns(), remembered=Columns(**self._setting("columns")))
        return Corpus.of(
            documents, replace(columns, date_order=columns.date_order or self._setting("date_order")), split
        )

    def _setting(self, name: str) -> Any:
        with self.session.reading() as now:
            return now.settings[name]

    def _filings(self, documents: "Documents | Sequence[Document]") -> list[Filing]:
        if isinstance(documents, Sequence) and documents and all(isinstance(each, Document) for each in documents):
            return [self._filing(document, document.date) for document in cast(Sequence[Document], documents)]
        return writing.filings_of(self.read(cast("Documents", documents)))

    def _filing(self, document: Document, date: When | None) -> Filing:
        made_up, is_latest = not document.id or is_made_up(document.id), date == "now"
        if date is None or date == "":
            return Filing(as_stored(document), made_up)
        moment = parse_date(datetime.now(UTC) if is_latest else date, self._setting("date_order"))
        return Filing(as_stored(replace(document, date=moment.iso)), made_up, moment.has_zone, is_latest)

    def _write(self, filings: list[Filing], given: Collection[str], numbered: bool = False) -> Changes:
        """The slow part comes first, so that other writers wait only for the storing."""
        with self.session.reading() as before:
            texts = writing.Plan(before.store, filings, given, numbered).texts
        prepared = writing.Prepared(before.state, texts)
        with self.session.writing() as now:
            plan = writing.Plan(now.store, filings, given, numbered)
            features = prepared.features(now.state, plan.texts)
            plan.refuse_unrelated(features)
            return plan.apply(features)

    def _is_outgrown(self) -> bool:
        """Statistics from half of the documents are out of date. A refit at each doubling keeps the mean cost flat."""
        with self.session.reading() as now:
            has_new_links = now.store.link_count() >= max(FEWEST_LINKS, REFIT_AT_LINKS * now.settings["fitted_links"])
            return has_new_links or now.size > REFIT_AT_GROWTH * now.state.featurizer.total

    def _refit_meanwhile(self) -> None:
        if self._is_outgrown() and not self._refitter.is_alive():
            self._refitter = threading.Thread(target=self._refit_if_outgrown, name="keygen2vec-refit")
            self._refitter.start()

    def _refit_if_outgrown(self) -> None:
        """The write before it has succeeded, so a failure here is only a warning."""
        with self._refit_lock:
            try:
                if self._is_outgrown():
                    refitting.refit(self.session)
            except UserError as error:
                logger.warning(f"The documents are stored, but the index was not fitted to them. {error}")
