"""Groups of documents that say the same thing."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Columns, iter_documents
from ..data.corpus import Corpus, Documents
from ..data.sources import Source
from ..data.writers import claim_table, with_user_columns, write_table
from ..errors import UserError, option
from ..models.text_model import TextModel
from ..text.coverage import report_unread
from ..text.terms import terms_of
from ..text.titles import preview_of
from ..utils.progress import progress_bar
from ..utils.protocols import Encoder
from . import ranking
from .building import index_in_memory
from .features import Features
from .hits import explain
from .neighbours import nearest_pairs
from .retrieval import Snapshot
from .store import plain
from .writing import filings_of

logger = logging.getLogger(__name__)

HIGHEST_COSINE = 0.9999  # for texts that are not identical
REMOVED_COLUMN = "removed_duplicates"
NEIGHBOURS = 15
PAIRS_AT_ONCE = 10_000

Group = dict[int, float]  # each distinct text, numbered from the oldest, with the probability of its link


@dataclass(frozen=True)
class DuplicateGroup:
    """Documents in input order, with one value for each in every list.

    Args:
        ids: Their ids.
        texts: Their whole texts.
        scores: The cosine of the model's vectors to the closest other member. It is 1 only for an identical text.
        probabilities: That it duplicates the member that it was linked to. It is 1 only for an identical text.
        differences: Its rarest words that the original lacks or has elsewhere. The original's are against the next.
        previews: Its title, without boilerplate.
        rows: Their places in the input, from 0.
        original: The id of the oldest, or else of the first.
        identical: Whether all differ only in case and spacing.
    """

    ids: list[str]
    texts: list[str]
    scores: list[float]
    probabilities: list[float] = field(default_factory=list)
    differences: list[list[str]] = field(default_factory=list)
    previews: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    original: str = ""
    identical: bool = False


def find_duplicates(
    model: Encoder,
    documents: Documents,
    *,
    min_probability: float | None = None,
    keep_boilerplate: bool = False,
    columns: Columns | None = None,
    split: str | None = None,
) -> list[DuplicateGroup]:
    """Groups of likely duplicates, the surest first. Texts that differ only in case and spacing always count.

    Each member is a likely duplicate of the group's original itself, so a group does not drift across a topic.

    Args:
        model: A trained model, or any object with `encode` and `fingerprint`.
        documents: Texts, or any source that `load_documents` takes.
        min_probability: The lowest probability that counts. 1 finds identical texts alone.
        keep_boilerplate: Whether the lines of forms, signatures and notices count.
        columns: Which columns to read.
        split: The split to read, or several, as in "train+test".
    """
    if min_probability is not None and not 0 < min_probability <= 1:
        raise UserError(f"{option('min_probability')} must be above 0 and up to 1, not {min_probability}.")
    corpus = Corpus.of(documents, columns, split, model=model)
    dates = np.full(len(corpus.ids), "NaT", "datetime64[s]") if corpus.dates is None else corpus.dates
    rows, copies_of = corpus.rows_with_text(), defaultdict(list)
    for row in rows[np.argsort(dates[rows], kind="stable")].tolist():
        copies_of[plain(corpus.texts[row])].append(row)
    copies = list(copies_of.values())
    firsts = corpus.select(rows[0] for rows in copies)
    now = index_in_memory(model, filings_of(firsts), keep_boilerplate)

    texts, dated = list(map(now.read, firsts.texts)), ~np.isnat(dates[[rows[0] for rows in copies]])
    report_unread(model, texts, cuts=False)
    features, readable = now.store.features(now.store.rows()), _readable(model, texts, copies)
    found = around_originals(features, now.state.ranker, dated, readable, min_probability or ranking.LIKELY)

    linked = [text for group in found for text in group]
    vectors = dict(zip(linked, model.encode([texts[text] for text in linked]) if linked else [], strict=True))
    found += [{text: 1.0} for text, rows in enumerate(copies) if len(rows) > 1 and text not in vectors]
    groups = [_describe(group, corpus, texts, copies, vectors, now) for group in found]
    return sorted(groups, key=lambda group: (-min(group.probabilities), -len(group.ids), group.rows[0]))


def write_without_duplicates(
    source: Source,
    groups: Sequence[DuplicateGroup],
    out: str | Path,
    *,
    columns: Columns | None = None,
    split: str | None = None,
) -> int:
    """Write a source's rows with all their columns, keeping only the original of each group. Returns their number.

    Args:
        source: What `find_duplicates` read.
        groups: What it found, or those that you agree with.
        out: A .csv, .xlsx or .parquet file. Its column `removed_duplicates` has the ids that each row stands for.
        columns: The columns that were read.
        split: The split that was read.
    """
    out = Path(out).expanduser()
    removed, dropped = {}, set()
    for group in groups:
        kept = group.ids.index(group.original)
        removed[group.rows[kept]] = group.ids[:kept] + group.ids[kept + 1 :]
        dropped |= set(group.rows) - {group.rows[kept]}

    def batches() -> Iterator[dict[str, Sequence]]:
        start = 0
        for batch in iter_documents(source, columns or Columns(), split=split, keywords="ignored", other_columns="all"):
            whole_rows: Any = batch["columns"]
            places = [place for place in range(len(batch["id"])) if start + place not in dropped]
            cells = {name: [column[place] for place in places] for name, column in whole_rows.items()}
            table = with_user_columns({REMOVED_COLUMN: [removed.get(start + place, []) for place in places]}, cells)
            table[REMOVED_COLUMN] = table.pop(REMOVED_COLUMN)  # last, so that the user's columns keep their places
            yield table
            start += len(batch["id"])

    with claim_table(out, "without duplicates", inputs=[source]):
        return write_table(out, batches())


class Pairs:
    """Each of the texts `among` with its nearest, and the probability that they are duplicates."""

    def __init__(self, features: Features, ranker: ranking.Ranker, dated: np.ndarray, among: np.ndarray) -> None:
        self._features, self._ranker, self._dated = features, ranker, dated
        self.later, self.earlier = (among[side] for side in nearest_pairs(features.static[among], NEIGHBOURS))
        self.signals = self._compare(self.later, self.earlier)
        self._densities = np.zeros(len(features))
        similarities = self._ranker.similarities(self.signals)
        ends, similarities = np.concatenate([self.later, self.earlier]), np.tile(similarities, 2)
        order = np.argsort(ends, kind="stable")
        texts, starts = np.unique(ends[order], return_index=True)
        self._densities[texts] = [ranking.neighbour_density(own) for own in np.split(similarities[order], starts)[1:]]
        self.probabilities = self._probabilities(self.later, self.signals)

    def probabilities_with(self, later: list[int], earlier: int) -> np.ndarray:
        pairs = np.array(later), np.full(len(later), earlier)
        return self._probabilities(pairs[0], self._compare(*pairs))

    def _compare(self, later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        parts = [np.zeros((0, len(ranking.SIGNALS)))]
        starts = range(0, len(later), PAIRS_AT_ONCE)
        for start in progress_bar(starts, "Comparing") if len(starts) > 1 else starts:
            own, others = later[start : start + PAIRS_AT_ONCE], earlier[start : start + PAIRS_AT_ONCE]
            queries, query_rows = np.unique(own, return_inverse=True)
            gaps = np.where(self._dated[own], own - others - 1, ranking.FAR_IN_TIME)
            parts.append(ranking.compare(self._features[queries], query_rows, self._features[others], gaps))
        return np.vstack(parts)

    def _probabilities(self, later: np.ndarray, signals: np.ndarray) -> np.ndarray:
        evidence = self._ranker.evidence(signals, self._densities[later], self._dated[later])
        return self._ranker.probabilities(signals, evidence)


def around_originals(
    features: Features, ranker: ranking.Ranker, dated: np.ndarray, among: np.ndarray, lowest: float
) -> list[Group]:
    """Two groups join only if each text of the newer duplicates the very oldest of the other, so nothing chains."""
    pairs = Pairs(features, ranker, dated, among)
    likely = np.flatnonzero(pairs.probabilities >= lowest)
    original_of: dict[int, int] = {}
    groups: dict[int, Group] = {}
    refused = set()
    for pair in likely[np.argsort(-pairs.probabilities[likely], kind="stable")]:
        ends = int(pairs.earlier[pair]), int(pairs.later[pair])
        older, newer = sorted(original_of.get(text, text) for text in ends)
        if older == newer or (older, newer) in refused:
            continue
        joining = list(groups.get(newer, [newer]))
        is_known = (older, *joining) == ends
        probabilities = pairs.probabilities[[pair]] if is_known else pairs.probabilities_with(joining, older)
        if probabilities.min() < lowest:
            refused.add((older, newer))
            continue
        groups.pop(newer, None)
        group = groups.setdefault(older, {older: probabilities.max()})
        group |= zip(joining, probabilities, strict=True)
        original_of |= dict.fromkeys(joining, older)
    return [dict(sorted(group.items())) for group in groups.values()]


def _readable(model: Encoder, texts: list[str], copies: list[list[int]]) -> np.ndarray:
    unreadable = np.array([not terms_of(text[:1000]) for text in texts])
    if isinstance(model, TextModel):
        unreadable |= model.unreadable(texts)
    if count := sum(len(copies[text]) for text in np.flatnonzero(unreadable)):
        logger.warning(
            f"{count:,} of {sum(map(len, copies)):,} texts are unreadable to the model, so only their exact copies "
            "are found. If they are in another script, train a model on them."
        )
    return np.flatnonzero(~unreadable)


def _describe(
    group: Group,
    corpus: Corpus,
    texts: list[str],
    copies: list[list[int]],
    vectors: dict[int, np.ndarray],
    now: Snapshot,
) -> DuplicateGroup:
    """`group` numbers the distinct `texts`, and `copies` has the rows of each."""
    members, entries = list(group), []
    own = np.array([vectors[text] for text in members if text in vectors])
    for place, text in enumerate(members):
        score, words = 1.0, []
        if len(members) > 1:
            words = explain(now.state.featurizer, texts[text], [texts[members[0 if place else 1]]])[0].only_in_query
        if len(copies[text]) == 1:
            score = min(round(float(np.delete(own @ own[place], place).max()), 4), HIGHEST_COSINE)
        preview = preview_of(texts[text])
        for row in copies[text]:
            is_copy_of_original = not place and len(copies[text]) > 1
            entries.append((row, score, 1.0 if is_copy_of_original else round(float(group[text]), 4), words, preview))
    rows, scores, probabilities, differences, previews = map(list, zip(*sorted(entries), strict=True))
    ids, whole = [corpus.ids[row] for row in rows], [corpus.texts[row] for row in rows]
    original = corpus.ids[copies[members[0]][0]]
    return DuplicateGroup(ids, whole, scores, probabilities, differences, previews, rows, original, len(members) == 1)
