"""What a new document may duplicate: its candidates, all that is known of each pair, and the verdict."""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from ..text.titles import split_title
from .features import Features
from .hits import Hit
from .links import resolution_of
from .ranking import FAR_IN_TIME, LIKELY, NEAR_COPY, SIMILARITIES, Candidates, Signals, closeness_in_time, compare
from .relations import COPIED_AFTER, KINDS, NEAR_TITLE, Pair, Pattern, Relation, patterns
from .retrieval import Snapshot
from .timeline import Filing
from .values import digest, title_digest

RECENT_DOCUMENTS = 1000
STOCK_TITLE = 2  # other documents with a query's title, from which only the bodies can tell them apart


class Match:
    """One query, against an index as it stood when the query was filed.

    Args:
        now: The index.
        filing: The query.
        text: Its own words.
        features: Theirs.
    """

    def __init__(self, now: Snapshot, filing: Filing, text: str, features: Features) -> None:
        self.now, self.filing, self.text, self.features = now, filing, text, features
        self.row = now.row_of(filing)
        self.newer = now.timeline.newer(filing, self.row)
        self.offered = np.ones(now.size, bool) if self.newer is None else ~self.newer
        if self.row is not None:
            self.offered[self.row] = False
        self.tracker = now.history.as_it_stood(filing, self.offered)
        self.originals = now.history.originals(self.tracker.known)
        self._copies = now.store.rows_with_text(filing.document.text)

    @classmethod
    def of_row(cls, now: Snapshot, row: int) -> "Match":
        """For a document that the index holds."""
        (document,), (origin,) = now.store.documents([row]), now.store.origins([row])
        filing = Filing(document, bool(origin.made_up), bool(origin.has_zone))
        return cls(now, filing, now.read(document.text), now.store.features([row]))

    def candidates(self, wanted: int = 1, allowed: np.ndarray | None = None) -> Candidates:
        """Enough for a shortlist of `wanted`, among the rows in the mask `allowed`."""
        now, count = self.now, self.now.candidate_count(wanted)
        allowed = (self.offered if allowed is None else self.offered & allowed) & bool(self.text.strip())
        offers = [*now.offers(self.text, self.features, count, allowed), self._copies[allowed[self._copies]][:count]]
        if self._place is not None:
            recent = now.mask(now.timeline.order[max(0, self._place - RECENT_DOCUMENTS) : self._place]) & allowed
            offers.append(now.neighbours.nearest(self.features.static[0], count // 2, recent))
        found = self.weigh(np.unique(np.concatenate(offers)))
        return replace(found, originals=np.where(allowed[found.originals], found.originals, found.rows))

    def weigh(self, rows: np.ndarray) -> Candidates:
        """These rows as candidates."""
        others = self.now.store.features(rows) if len(rows) else self.features[:0]
        gaps = np.full(len(rows), FAR_IN_TIME) if self._place is None else self.now.timeline.gaps(self._place, rows)
        signals = compare(self.features, np.zeros(len(rows), np.int64), others) | {
            "closeness in time": closeness_in_time(gaps),
            "low hubness": 1 - others.hubness,
            "identical": np.isin(rows, self._copies),
        }
        signals |= self.tracker.signals(rows, self.originals)
        signals["same author, by vectors"] = signals["same author"] * signals["static vectors"]
        near = np.flatnonzero((signals["title letters"] >= NEAR_TITLE) | (signals["same author, minutes apart"] > 0.1))
        texts = dict(zip(near.tolist(), self.now.store.texts(rows[near]), strict=True))
        self._discount_stock_title(signals, rows, texts)
        found = self._patterns(signals, rows, texts)
        kinds = np.array([pattern.kind for pattern in found], str)
        signals |= {kind: kinds == kind for kind in KINDS}
        on_purpose = signals["recurring"] | (signals["same author"] & (self.tracker.seconds_apart(rows) > COPIED_AFTER))
        signals["same text"] = signals["identical"] & ~on_purpose
        facts = self.tracker.facts() | {"dated": self._place is not None}
        return Candidates(rows, self.originals[rows], signals, found, facts)

    def hits(self, found: Candidates, top_k: int) -> list[Hit]:
        """The shortlist. A person's decision on the query itself drops a match or marks it, but moves no score."""
        ranker, history = self.now.state.ranker, self.now.history
        shortlist = ranker.shortlist(found)
        groups = self.originals[found.rows[shortlist.places]]
        refused, confirmed = (self.originals[history.decided_with(self.row, verdict)] for verdict in (False, True))
        kept = np.flatnonzero(~np.isin(groups, refused))[:top_k]
        places, probabilities = shortlist.places[kept], ranker.probabilities(shortlist.evidence)[kept]
        members, rows = found.rows[places], found.originals[places]
        hits = self.now.hits(self.text, rows, shortlist.scores[kept])
        names = self.now.store.ids(members)
        for rank, (hit, place) in enumerate(zip(hits, places, strict=True)):
            probability, is_open = round(float(probabilities[rank]), 4), self.tracker.was_open(rows[rank], hit)
            relation, reason = verdict(found, place, probability)
            if groups[kept[rank]] in confirmed:
                relation, reason = "duplicate", "a person linked them"
            hits[rank] = replace(
                hit,
                probability=probability,
                relation=relation,
                reason=reason,
                open=is_open,
                resolution=None if is_open else resolution_of(hit),
                via=names[rank] if members[rank] != rows[rank] else None,
            )
        marked = next((hit for hit in hits if hit.relation == "duplicate"), None)
        return [replace(hit, likely=True) if hit is marked else hit for hit in hits]

    @cached_property
    def _place(self) -> int | None:
        return None if self.newer is None else self.now.timeline.place(self.filing, self.newer)

    def _discount_stock_title(self, signals: Signals, rows: np.ndarray, texts: dict[int, str]) -> None:
        """A title that many share, as a machine writes it, is no evidence. Such pairs are compared by their bodies."""
        state, body = self.now.state, split_title(self.text)[1]
        holders = self.now.store.labelled([title_digest(self.filing.document.text)])
        # Like the word statistics, the count includes all that the index was fitted to.
        holders = holders[(self.offered[holders] | (holders <= state.featurizer.total)) & (holders != self.row)]
        if len(holders) < STOCK_TITLE or not body.strip():
            return
        places = np.flatnonzero(np.isin(rows, holders)).tolist()
        bodies = {place: split_title(self.now.read(texts[place]))[1] for place in places if place in texts}
        if bodies := {place: own for place, own in bodies.items() if own.strip()}:
            features = state.features([body, *bodies.values()])
            by_body = compare(features, np.zeros(len(bodies), np.int64), features[1:])
            for name in SIMILARITIES:
                signals[name][list(bodies)] = by_body[name]

    def _patterns(self, signals: Signals, rows: np.ndarray, texts: dict[int, str]) -> list[Pattern]:
        @cache
        def is_tag(word: str) -> bool:
            return bool(self.offered[self.now.store.labelled([digest(word)], most=1)].any())

        columns = (
            self.tracker.seconds_apart(rows),
            signals["same author"],
            self.tracker.by_other_author(rows),
            self.tracker.was_closed(self.originals[rows]),
            signals["open"],
            signals["duplicates drawn"] > 0,
            signals["words"],
            signals["copied"],
        )
        pairs = [Pair(text, *(column[place] for column in columns)) for place, text in texts.items()]
        found = dict(zip(texts, patterns(self.filing.document.text, pairs, is_tag), strict=True))
        return [found.get(place, Pattern()) for place in range(len(rows))]


def verdict(found: Candidates, place: int, probability: float) -> tuple[Relation, str | None]:
    """One candidate's relation to the query, and the reason."""
    kind, reason = found.patterns[place]
    if kind in ("sent twice", "swapped word", "recurring"):
        return KINDS[kind], reason
    if found.signals["same text"][place]:
        return "duplicate", "the same text"
    if found.signals["copied"][place] >= NEAR_COPY and not (kind or found.facts["dated"]):
        return "duplicate", "nearly the same text"  # outside a tracker, nothing suggests a copy made on purpose
    if probability >= LIKELY:
        return "duplicate", None
    if found.signals["identical"][place] and not kind:
        return "sibling", "a copy by the same author"
    return KINDS.get(kind, "similar"), reason
