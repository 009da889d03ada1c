"""Groups of documents that say the same thing."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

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
from .building import index_in_memory
from .hits import explain
from .matching import Match, verdict
from .neighbours import nearest_pairs
from .ranking import compare
from .relations import COPIED_AFTER
from .retrieval import Snapshot
from .values import plain
from .writing import filings_of

logger = logging.getLogger(__name__)

HIGHEST_COSINE = 0.9999  # for texts that are not identical
REMOVED_COLUMN = "removed_duplicates"
NEIGHBOURS = 15
PAIRS_AT_ONCE = 10_000
MOST_DRIFT = 0.15  # by which a text may be less like an original than like the member that it is closest to
WORTH_WEIGHING = 0.45  # the similarity of the texts, under which no pair is likely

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
    """Groups of likely duplicates, the surest first.

    The verdict is that of `Index.match`, so siblings and recurring chores are left out. Texts that differ only in
    case and spacing count, unless their author filed one again on a later day.

    Args:
        model: A trained model, or any object with `encode` and `fingerprint`.
        documents: Texts, or any source that `load_documents` takes.
        min_probability: The lowest probability that counts, in place of the verdict. 1 finds identical texts alone.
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
    copies = [rows if min_probability else _not_on_purpose(rows, corpus, dates) for rows in copies_of.values()]
    firsts = corpus.select(rows[0] for rows in copies)
    now = index_in_memory(model, filings_of(firsts), keep_boilerplate)

    texts = list(map(now.read, firsts.texts))
    report_unread(model, texts, cuts=False)
    readable = _readable(model, texts, copies)
    found = [] if min_probability == 1 else around_originals(now, readable, min_probability)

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


def around_originals(now: Snapshot, among: np.ndarray, lowest: float | None) -> list[Group]:
    """Each text, from the oldest on, joins the original that it likeliest duplicates. So nothing chains."""
    groups: dict[int, Group] = {}
    original_of = np.arange(now.size - 1)
    nearest = _nearest_older(now, among, WORTH_WEIGHING if lowest is None else min(WORTH_WEIGHING, 2 * lowest))
    for text, others in progress_bar(nearest.items(), "Weighing"):
        found = Match.of_row(now, text + 1).weigh(np.union1d(others, original_of[others]) + 1)
        # The members of a group count toward its original, and do not compete with it.
        found = replace(found, originals=original_of[found.rows - 1] + 1)
        places, _, evidence = now.state.ranker.shortlist(found)
        place, probability = places[0], float(now.state.ranker.probabilities(evidence)[0])
        original = int(found.originals[place]) - 1
        similarities = now.state.ranker.similarities(found.signals)
        has_drifted = similarities[found.rows == original + 1][0] < similarities[place] - MOST_DRIFT
        is_duplicate = probability >= lowest if lowest else verdict(found, place, probability)[0] == "duplicate"
        if is_duplicate and not has_drifted:
            original_of[text] = original
            groups.setdefault(original, {original: 0.0})[text] = probability
    return [group | {original: max(group.values())} for original, group in groups.items()]


def _not_on_purpose(copies: list[int], corpus: Corpus, dates: np.ndarray) -> list[int]:
    """Of the rows of one text, all but those that the first one's author filed again on a later day."""
    first, authors = copies[0], corpus.authors
    if not (authors and authors[first]):
        return copies
    later = dates[first] + np.timedelta64(COPIED_AFTER, "s")
    return [row for row in copies if not (authors[row] == authors[first] and dates[row] > later)]


def _nearest_older(now: Snapshot, among: np.ndarray, least: float) -> dict[int, np.ndarray]:
    """For each of the texts `among` that is at `least` this similar to another, the older ones near to it.

    In a crowd of near copies, few have the oldest among their nearest. So it is added for all.
    """
    features = now.store.features(now.store.rows())
    later, earlier = (among[side] for side in nearest_pairs(features.static[among], NEIGHBOURS))
    is_close, starts = np.zeros(len(later), bool), range(0, len(later), PAIRS_AT_ONCE)
    for start in progress_bar(starts, "Comparing") if len(starts) > 1 else starts:
        batch = slice(start, start + PAIRS_AT_ONCE)
        queries, query_rows = np.unique(later[batch], return_inverse=True)
        signals = compare(features[queries], query_rows, features[earlier[batch]])
        is_close[batch] = now.state.ranker.similarities(signals) >= least
    graph = sparse.coo_array((np.ones(is_close.sum()), (later[is_close], earlier[is_close])), (len(features),) * 2)
    crowds = connected_components(graph, directed=False)[1]
    oldest = np.unique(crowds, return_index=True)[1][crowds]
    bounds = np.searchsorted(later, np.arange(len(features) + 1))
    texts = np.flatnonzero(oldest != np.arange(len(features))).tolist()
    return {text: np.append(earlier[bounds[text] : bounds[text + 1]], oldest[text]) for text in texts}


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
