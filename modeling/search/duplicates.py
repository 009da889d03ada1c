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
from ..text.coverage import report_unread
from ..text.terms import terms_of
from ..utils.cache import encode_cached
from ..utils.protocols import Encoder
from . import pairs
from .cache import learn_cached
from .cleaning import plain
from .explanation import explain
from .features import Featurizer
from .ranking import LIKELY, default_ranker

logger = logging.getLogger(__name__)

HIGHEST_COSINE = 0.9999  # for texts that are not identical
REMOVED_COLUMN = "removed_duplicates"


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
    threshold: float | None = None,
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
        threshold: Instead, join every chain of pairs whose cosine by the model's own vectors is at least this.
        min_probability: The lowest probability that counts. 1 finds identical texts alone.
        keep_boilerplate: Whether the lines of forms, signatures and notices count.
        columns: Which columns to read.
        split: The split to read, or several, as in "train+test".
    """
    _check(threshold, min_probability)
    corpus = Corpus.of(documents, columns, split, model=model)
    dates = np.full(len(corpus.ids), "NaT", "datetime64[s]") if corpus.dates is None else corpus.dates
    rows, copies_of = corpus.rows_with_text(), defaultdict(list)
    for row in rows[np.argsort(dates[rows], kind="stable")].tolist():
        copies_of[plain(corpus.texts[row])].append(row)
    copies = list(copies_of.values())
    texts, dated = [corpus.texts[rows[0]] for rows in copies], ~np.isnat(dates[[rows[0] for rows in copies]])

    featurizer, features = learn_cached(model, texts, keep_boilerplate)
    texts = list(map(featurizer.cleaner.strip, texts))
    readable, ranker = _readable(model, texts, copies), default_ranker(featurizer.detail.has_bodies, False)
    if threshold is None:
        report_unread(model, texts, cuts=False)
        found = pairs.around_originals(features, ranker, dated, readable, min_probability or LIKELY)
    else:
        found = pairs.chains(features, ranker, dated, readable, _views(model, texts), threshold)

    linked = [text for group in found for text in group]
    vectors = dict(zip(linked, model.encode([texts[text] for text in linked]) if linked else [], strict=True))
    found += [{text: 1.0} for text, rows in enumerate(copies) if len(rows) > 1 and text not in vectors]
    groups = [_describe(group, corpus, texts, copies, vectors, featurizer) for group in found]
    return sorted(groups, key=lambda g: (-min(g.scores if threshold else g.probabilities), -len(g.ids), g.rows[0]))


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


def _check(threshold: float | None, min_probability: float | None) -> None:
    if threshold is not None and min_probability is not None:
        raise UserError(f"Give either {option('threshold')} or {option('min_probability')}, not both.")
    if threshold is not None and not 0 < threshold <= 1:
        raise UserError(f"The threshold is a cosine above 0 and up to 1, such as 0.96, not {threshold}.")
    if min_probability is not None and not 0 < min_probability <= 1:
        raise UserError(f"{option('min_probability')} must be above 0 and up to 1, not {min_probability}.")


def _views(model: Any, texts: list[str]) -> list[np.ndarray]:
    """A topic map draws a whole topic close together, so a pair must also be close before the map."""
    has_map = getattr(model, "has_topic_map", False)
    return [encode_cached(model, texts), *([model.encode_contexts(texts).cpu().numpy()] if has_map else [])]


def _readable(model: Encoder, texts: list[str], copies: list[list[int]]) -> np.ndarray:
    unreadable = np.array([not terms_of(text[:1000]) for text in texts])
    if hasattr(model, "unreadable"):
        unreadable |= model.unreadable(texts)
    if count := sum(len(copies[text]) for text in np.flatnonzero(unreadable)):
        logger.warning(
            f"{count:,} of {sum(map(len, copies)):,} texts are unreadable to the model, so only their exact copies "
            "are found. If they are in another script, train a model on them."
        )
    return np.flatnonzero(~unreadable)


def _describe(
    group: pairs.Group,
    corpus: Corpus,
    texts: list[str],
    copies: list[list[int]],
    vectors: dict[int, np.ndarray],
    featurizer: Featurizer,
) -> DuplicateGroup:
    """`group` numbers the distinct `texts`, and `copies` has the rows of each."""
    members, entries = list(group), []
    own = np.array([vectors[text] for text in members if text in vectors])
    for place, text in enumerate(members):
        score, words = 1.0, []
        if len(members) > 1:
            words = explain(featurizer, texts[text], [texts[members[0 if place else 1]]])[0].only_in_query
        if len(copies[text]) == 1:
            score = min(round(float(np.delete(own @ own[place], place).max()), 4), HIGHEST_COSINE)
        preview = featurizer.cleaner.preview(texts[text])
        for row in copies[text]:
            is_copy_of_original = not place and len(copies[text]) > 1
            entries.append((row, score, 1.0 if is_copy_of_original else round(float(group[text]), 4), words, preview))
    rows, scores, probabilities, differences, previews = map(list, zip(*sorted(entries), strict=True))
    ids, whole = [corpus.ids[row] for row in rows], [corpus.texts[row] for row in rows]
    original = corpus.ids[copies[members[0]][0]]
    return DuplicateGroup(ids, whole, scores, probabilities, differences, previews, rows, original, len(members) == 1)
