"""Adding, updating and erasing documents, and the rule for when two are the same document."""

import json
import logging
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np

from ..data.document import Document, made_up_id
from ..errors import UserError, option
from ..models.boilerplate import NOTICE_START, Boilerplate, cut_after_full_stops, hash_line, opening_lines
from ..utils.linalg import unit
from ..utils.outputs import staged_file
from ..utils.progress import progress_bar
from . import neighbours
from .bags import overlaps
from .features import BATCH_SIZE, Features, landmark_rows
from .ranking import OVERLAPS
from .retrieval import IndexState, Snapshot
from .store import ANY_OF, PARTS_FOLDER, Origin, Store, as_list, as_stored
from .timeline import Filing
from .values import digest, plain

if TYPE_CHECKING:
    from ..data.corpus import Corpus

logger = logging.getLogger(__name__)

RELATED_SHARE = 0.25  # of either text's words, by weight, that an edit leaves in place
FEWEST_UNRELATED, MOST_UNRELATED = 3, 20


@dataclass(frozen=True)
class Changes:
    """How many documents a write `added`, `replaced`, and found `unchanged`."""

    added: int
    replaced: int
    unchanged: int


def filings_of(corpus: "Corpus") -> list[Filing]:
    pairs = zip(corpus, corpus.made_up, strict=True)
    return [Filing(as_stored(document), made_up, corpus.has_zones) for document, made_up in pairs]


def distinct_filings(corpus: "Corpus") -> list[Filing]:
    """Those with text, each under an id of its own.

    Rows with one id, title and date are versions of one document. Of others that share an id, the last keeps it.
    """
    by_id: dict[str, Filing] = {}
    versions, others = [], []
    for row, filing in enumerate(filings_of(corpus.select(corpus.rows_with_text()))):
        new = filing.document
        if earlier := by_id.get(new.id):
            old = earlier.document
            if plain(old.title) == plain(new.title) and (old.date == new.date or not (old.date and new.date)):
                filing = filing._replace(document=old.updated_by(new, corpus.given))
                versions.append(new.id)
            else:
                name = made_up_id(row, old.text)
                by_id[name] = by_id.pop(new.id)._replace(document=replace(old, id=name), made_up=True)
                others.append(f'"{new.id}", now "{name}"')
        by_id[new.id] = filing
    if versions:
        logger.warning(
            f'{len(versions):,} rows update an earlier row with their id and title, such as "{versions[0]}".'
        )
    if others:
        logger.warning(
            f"{len(others):,} rows have the id of a later, different row, and are kept under new ids, such as "
            f"{others[0]}. To tell them apart yourself, join two columns, as in {option('id', 'project,id')}."
        )
    return list(by_id.values())


class Prepared:
    """The features of some texts, made before the index is locked."""

    def __init__(self, state: IndexState, texts: Sequence[str] = ()) -> None:
        self._name, self._rows = state.name, {text: row for row, text in enumerate(texts)}
        self._features = state.features(list(map(state.featurizer.read, texts))) if texts else None

    def features(self, state: IndexState, texts: Sequence[str]) -> Features | None:
        """They are made anew if another writer has changed the index meanwhile."""
        if not texts:
            return None
        if self._features is not None and state.name == self._name and all(text in self._rows for text in texts):
            return self._features[np.array([self._rows[text] for text in texts])]
        return state.features(list(map(state.featurizer.read, texts)))


class Plan:
    """What writing some documents would change.

    A real id finds the document with that id. Where either has no real id, their texts must be identical, and their
    dates must not differ.

    Args:
        store: The index.
        filings: The documents, with distinct ids.
        given: The fields that their source has.
        numbered: Whether their ids are row numbers, so that each new one needs a number that is free.
    """

    def __init__(self, store: Store, filings: Sequence[Filing], given: Collection[str], numbered: bool = False) -> None:
        self.store, self.documents, self.origins = store, list[Document](), list[Origin]()
        self.outdated: dict[int, int] = {}  # by place in `documents`, the row that it replaces
        self.unchanged: list[int] = []
        self.displaced = 0
        self._stamp, self._found = time.time_ns(), set[int]()
        rows = [self._find(filing) for filing in filings]
        largest = "SELECT max(CAST(id AS INTEGER)) FROM documents WHERE length(id) < 19"
        number = max(store.execute(largest).fetchone()[0] or 0, 0) if numbered else 0
        for arrival, (filing, row) in enumerate(zip(filings, rows, strict=True), store.last_row() + 1):
            if row is not None:
                self._update(row, filing, given)
                continue
            new, number = filing.document, number + 1
            if not new.text.strip():
                raise UserError("A new document needs some text.")
            if numbered:
                new = replace(new, id=str(number))
            elif filing.made_up and store.rows_of([new.id]):  # the same row and text, on another date
                new = replace(new, id=made_up_id(arrival, f"{new.date} {new.text}"))
            self._keep(new, Origin(arrival, filing.made_up, filing.has_zone))
        self._step_aside([filing.document.id for filing in filings if not filing.made_up])

    @property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents]

    def apply(self, features: Features | None) -> Changes:
        """Make the changes, given the features of `texts`."""
        if features is not None:
            delete(self.store, list(self.outdated.values()))
            append(self.store, self.documents, self.origins, features)
            extend_graph(self.store)
        self.store.execute(f"UPDATE states SET written = ? WHERE row {ANY_OF}", [self._stamp, as_list(self.unchanged)])
        if self.displaced:
            logger.warning(
                f"{self.displaced:,} documents with no id had numbers that real ids need. They got new ones."
            )
        replaced = len(self.outdated) - self.displaced
        return Changes(len(self.documents) - len(self.outdated), replaced, len(self.unchanged))

    def _find(self, filing: Filing) -> int | None:
        store, new = self.store, filing.document
        row = None if filing.made_up else store.rows_of([new.id]).get(new.id)
        if row is not None and not (new.text and store.origins([row])[0].made_up):
            self._found.add(row)
            return row
        rows = store.rows_with_text(new.text).tolist()
        for row in (row for row in rows if row not in self._found):
            (old,), (origin,) = store.documents([row]), store.origins([row])
            has_same_date = old.date == new.date or not (old.date and new.date)
            if (filing.made_up or origin.made_up) and has_same_date:
                self._found.add(row)
                return row
        return None

    def _update(self, row: int, filing: Filing, given: Collection[str]) -> None:
        (old,), (origin,) = self.store.documents([row]), self.store.origins([row])
        new = filing.document
        updated = replace(old.updated_by(new, given), id=old.id if filing.made_up else new.id)
        if filing.made_up:
            updated = replace(updated, text=old.text) if origin.made_up else old
        if updated == old and (filing.made_up or not origin.made_up):
            self.unchanged.append(row)
        else:
            has_zone = origin.has_zone if updated.date == old.date else filing.has_zone
            self._keep(updated, Origin(origin.arrival, origin.made_up and filing.made_up, has_zone), row)

    def _step_aside(self, real_ids: list[str]) -> None:
        """A document with a made-up id gets another when a real document brings that id."""
        places = {row: place for place, row in self.outdated.items()}
        for name, row in self.store.rows_of(real_ids).items():
            place = places.get(row)
            origin = self.store.origins([row])[0] if place is None else self.origins[place]
            if origin.made_up:
                old = self.store.documents([row])[0] if place is None else self.documents[place]
                renamed = replace(old, id=made_up_id(origin.arrival, name + old.text))
                if place is None:
                    self._keep(renamed, origin, row)
                    self.displaced += 1
                else:
                    self.documents[place] = renamed

    def _keep(self, document: Document, origin: Origin, outdated: int | None = None) -> None:
        if outdated is not None:
            self.outdated[len(self.documents)] = outdated
        self.documents.append(document)
        self.origins.append(origin._replace(written=self._stamp))

    def refuse_unrelated(self, features: Features | None) -> None:
        """Many ids whose texts all change beyond recognition are the ids of another project."""
        if features is None or len(self.outdated) < FEWEST_UNRELATED:
            return
        places, rows = np.array(list(self.outdated)), list(self.outdated.values())
        old, new, pairs = self.store.features(rows).bags, features.bags[places], np.arange(len(rows))
        shared = np.maximum(overlaps(old, pairs, new), overlaps(new, pairs, old))[:, OVERLAPS.index("query covered")]
        far = np.flatnonzero(shared < RELATED_SHARE)
        versions = zip(self.store.documents(np.array(rows)[far]), (self.documents[n] for n in places[far]), strict=True)
        unrelated = [(before, after) for before, after in versions if before.text != after.text]
        known = len(self.outdated) + len(self.unchanged)
        if len(unrelated) >= min(MOST_UNRELATED, max(FEWEST_UNRELATED, known / 4)):
            before, after = unrelated[0]
            raise UserError(
                f"This would replace {len(unrelated):,} documents by unrelated texts, so nothing was added: "
                f'{before.id} is "{before.title[:60]}", and would be "{after.title[:60]}". If they are other '
                f"documents, give them ids of their own, as with {option('id', 'project,id')}. "
                "To replace them, remove those ids first."
            )


def append(store: Store, documents: Sequence[Document], origins: Sequence[Origin], features: Features) -> None:
    starts = range(0, len(documents), BATCH_SIZE)
    for start in progress_bar(starts, "Storing") if len(starts) > 1 else starts:
        batch = slice(start, start + BATCH_SIZE)
        store.insert(documents[batch], origins[batch], features[batch])
    settings = store.settings()
    columns = dict.fromkeys([*settings["other_columns"], *(name for each in documents for name in each.columns)])
    store.change_settings(count=settings["count"] + len(documents), other_columns=list(columns))


def delete(store: Store, rows: Sequence[int]) -> None:
    store.delete(rows)
    store.change_settings(count=store.settings()["count"] - len(rows))


def decide(store: Store, rows: Sequence[int], confirmed: bool) -> None:
    """Record a person's word on two rows. It is dated by the tracker's own clock: just before whatever comes next."""
    pair = sorted(zip(store.documents(rows), store.origins(rows), strict=True), key=lambda each: each[1].arrival)
    if all(document.date for document, _ in pair):
        pair.sort(key=lambda each: each[0].date or "")
    names = [document.id for document, _ in reversed(pair)]
    digests = [digest(document.text) if origin.made_up else None for document, origin in reversed(pair)]
    made = store.execute("SELECT coalesce(max(date), 0) FROM documents WHERE date IS NOT NULL").fetchone()[0]
    forget_decision(store, *names)
    store.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)", [*names, confirmed, made - 1, *digests])


def forget_decision(store: Store, a: str, b: str) -> bool:
    forget = "DELETE FROM decisions WHERE duplicate IN (?1, ?2) AND original IN (?1, ?2)"
    return store.execute(forget, [a, b]).rowcount > 0


def erase(now: Snapshot, rows: Sequence[int]) -> None:
    """Delete documents, with the decisions on them and all other traces."""
    names = json.dumps(now.store.ids(rows))
    now.store.execute(f"DELETE FROM decisions WHERE duplicate {ANY_OF} OR original {ANY_OF}", [names, names])
    delete(now.store, rows)
    erase_traces(now)


def save_state(store: Store, state: IndexState) -> IndexState:
    """Store it under a new name, by which readers know to load it."""
    state = replace(state, name=uuid4().hex)
    store.execute("DELETE FROM featurizer")
    store.execute("INSERT INTO featurizer VALUES (?)", [state.featurizer.to_bytes()])
    store.change_settings(learnt=state.name, ranker=asdict(state.ranker))
    return state


def erase_traces(now: Snapshot) -> None:
    """Take what is left of deleted documents out of the full-text index, the statistics and the graph."""
    store, featurizer, settings = now.store, now.state.featurizer, now.store.settings()
    rows, columns = store.rows(), b"".join(keys for (keys,) in store.execute("SELECT keys FROM features"))
    store.execute("INSERT INTO words (words) VALUES ('optimize')")  # until its segments merge, deleted terms stay

    keys, counts = np.unique(np.frombuffer(columns, "<i4"), return_counts=True)
    keys, counts = keys[counts > 1], counts[counts > 1]
    sample = rows[landmark_rows(len(rows))] if len(featurizer.landmarks) else []
    texts = (text for (text,) in store.execute("SELECT text FROM documents"))
    featurizer = replace(
        featurizer.with_frequencies(keys, np.minimum(counts, featurizer.frequency(keys))),
        landmarks=unit(store.vectors(ANY_OF, as_list(sample))[1]),
        boilerplate=_still_held(featurizer.boilerplate, texts),
    )
    save_state(store, replace(now.state, featurizer=featurizer))
    if settings["graph"]:
        graph = neighbours.open_graph(store.folder / PARTS_FOLDER / settings["graph"], view=False)
        neighbours.erase_from_graph(graph, rows)
        save_graph(store, graph, settings["graph_end"])
    store.change_settings(fitted_to=list(store.rows_of(settings["fitted_to"])), holds_removed=True)


def _still_held(boilerplate: Boilerplate, texts: Iterable[str]) -> Boilerplate:
    """Without the hashes of lines that no text has any more, such as a removed sender's signature."""
    unseen = {*boilerplate.hashes, *boilerplate.notices}
    for text in texts:
        if not unseen:
            break
        text = opening_lines(text) if boilerplate.markup else text
        lines = [text[:NOTICE_START], *text.split("\n")]
        if boilerplate.within_lines:
            lines += [sentence for line in lines for sentence in cut_after_full_stops(line)]
        unseen.difference_update(map(hash_line, lines))
    notices = {start: notice for start, notice in boilerplate.notices.items() if start not in unseen}
    return replace(boilerplate, hashes=boilerplate.hashes - unseen, notices=notices)


def grown_graph(store: Store) -> neighbours.Graph | None:
    """The graph with all vectors in it, if too many lie outside it."""
    settings = store.settings()
    if store.last_row() - settings["graph_end"] <= neighbours.MOST_OUTSIDE_GRAPH:
        return None
    rows, vectors = store.vectors("> ?", settings["graph_end"])
    graph = neighbours.new_graph(vectors.shape[1])
    if settings["graph"]:
        graph = neighbours.open_graph(store.folder / PARTS_FOLDER / settings["graph"], view=False)
    neighbours.add_to_graph(graph, rows, vectors)
    return graph


def extend_graph(store: Store) -> None:
    if (graph := grown_graph(store)) is not None:
        save_graph(store, graph, store.last_row())


def save_graph(store: Store, graph: neighbours.Graph, end: int) -> None:
    name = f"graph-{uuid4().hex[:12]}.usearch"
    with staged_file(store.folder / PARTS_FOLDER / name) as path:
        path.write_bytes(graph.save() or b"")  # Python's own write says why it failed
    store.change_settings(graph=name, graph_end=end)
