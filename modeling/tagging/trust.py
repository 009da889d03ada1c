"""The one rule of trust: a tag or a field is applied unattended only if its record proves the promised precision."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import UserError, option
from ..migrations.uncalibrated_models import describe_score, lowest_score
from ..models.field_router import FieldRecord
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import Evidence
from .record import CONFIDENCE, Records, bounds

logger = logging.getLogger(__name__)

DEFAULT_PRECISION = 0.8
ENOUGH_SUGGESTIONS, ENOUGH_TICKETS = 10, 100  # to judge a tag by itself, and to turn a field down
MOST_DOUBT = 0.2  # how far under the promised precision a threshold may lie
FEWEST_ROUTED = 0.1  # of tickets. A field that is proven for fewer owes it to a batch or two
DRIFT = 0.15  # of the mistakes that a promise allows, kept in hand because habits change
SELDOM = 0.2  # of a tag's documents: to find no more of them may be luck
PROOF = 1.64  # standard deviations. The best of many thresholds is chosen, so its bound must be firmer than one's
NO_RECORD = "The model has not been tried on documents that it had not learnt"


@dataclass(frozen=True)
class TagTrust:
    """One tag's verdict, and its figures on documents that the model did not learn from.

    Args:
        tag: its name.
        support: the documents that had it.
        threshold: the probability from which it is applied. None unless it is safe.
        suggested: how often it reached that threshold, or 0.5 if it has none.
        right: how many of those were right.
        precision: `right / suggested`, or None if it was never suggested.
        lowest, highest: the precision's confidence bounds, each of which holds nine times of ten.
        recall: `right / support`, or None if no document had it.
        safe: "yes", and only then is it applied; "no"; or "unsure" where there is too little evidence.
        reason: why, in a sentence.
    """

    tag: str
    support: int
    threshold: float | None
    suggested: int
    right: int
    precision: float | None
    lowest: float
    highest: float
    recall: float | None
    safe: str
    reason: str = ""


@dataclass(frozen=True)
class FieldTrust:
    """One field's verdict, and its figures on tickets that the model did not learn from. With none, those are None.

    Args:
        field: its name.
        documents: how many tickets those were.
        accuracy: the share whose likeliest value was right.
        commonest: the share for which the commonest value lately was.
        threshold: the probability from which a value is applied. None unless the field is safe.
        covered: the share of tickets that reached it.
        precision: the share of those that were right.
        safe, reason: as for `TagTrust`.
    """

    field: str
    documents: int
    accuracy: float | None
    commonest: float | None
    threshold: float | None
    covered: float
    precision: float | None
    safe: str
    reason: str

    def accuracy_in_words(self) -> str:
        if self.accuracy is None:
            return f"{NO_RECORD}."
        return (
            f"Right for {self.accuracy:.0%} of {self.documents:,} held-out tickets, "
            f"and the commonest value lately for {self.commonest:.0%}."
        )


@dataclass(frozen=True)
class Trust:
    """What can be left to a model at a promised precision.

    Args:
        documents: the most that the record holds for the tags or for a field. With 0, it knows nothing.
        tags: those that the record says anything of, the commonest first.
        fields: each of the model's.
    """

    documents: int
    tags: list[TagTrust]
    fields: list[FieldTrust]

    @property
    def tag_thresholds(self) -> dict[str, float]:
        return {row.tag: row.threshold for row in self.tags if row.threshold is not None}

    @property
    def field_thresholds(self) -> dict[str, float]:
        return {row.field: row.threshold for row in self.fields if row.threshold is not None}


@dataclass(frozen=True)
class TagRecord:
    """`Evidence` as arrays: one suggestion an entry of `numbers`, `ranks`, `probabilities` and `right`."""

    tags: list[str]
    numbers: np.ndarray
    ranks: np.ndarray
    probabilities: np.ndarray
    right: np.ndarray
    support: np.ndarray  # for each tag
    documents: int
    uses: int  # of all tags, known or not

    @classmethod
    def of(cls, tags: list[str], evidence: Evidence | None, top_k: int = 5) -> "TagRecord":
        """Each document's first `top_k` suggestions."""
        saved = {name: tensor.cpu().numpy() for name, tensor in (evidence or Evidence(len(tags), 0)).named_buffers()}
        numbers, ranks, permilles, right = (
            saved[name][saved["ranks"] < min(top_k, 255)] for name in Evidence.SUGGESTIONS
        )
        return cls(tags, numbers, ranks, permilles / 1000, right, saved["support"], *saved["totals"].tolist())

    def applied(self, thresholds: float | np.ndarray | Mapping[str, float]) -> np.ndarray:
        if isinstance(thresholds, Mapping):
            thresholds = np.array([thresholds.get(tag, np.inf) for tag in self.tags])
        return self.probabilities >= np.broadcast_to(thresholds, len(self.tags))[self.numbers]

    def counts(self, thresholds: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many of each tag's suggestions reach its threshold, and how many of those are right."""
        kept = self.applied(thresholds)
        suggested = np.bincount(self.numbers[kept], minlength=len(self.tags))
        return suggested, np.bincount(self.numbers[kept & self.right], minlength=len(self.tags))

    def totals(self, thresholds: float | Mapping[str, float]) -> tuple[float | None, float]:
        """Precision and recall."""
        right = self.right[self.applied(thresholds)]
        return float(right.mean()) if len(right) else None, int(right.sum()) / max(1, self.uses)


def judge(model: KeyGen2VecModel, precision: float = DEFAULT_PRECISION, *, top_k: int = 5) -> Trust:
    """Each tag's and each field's verdict, by the model's record. What is applied is what has a "yes".

    Args:
        model: a model from `train`.
        precision: the share of what is applied that must be right.
        top_k: the most tags that a text will get.
    """
    records = Records.of(model)
    return judge_records(model.config.tags, records, records, precision, top_k)


def judge_records(tags: list[str], records: Records, shown: Records, precision: float, top_k: int) -> Trust:
    """Verdicts by `records`, with the figures of `shown`."""
    if not 0 <= precision <= 1:
        raise UserError(f"The precision must lie between 0 and 1, not {precision}.")
    record, figures = (TagRecord.of(tags, own.tags, top_k) for own in (records, shown))
    fields = [judge_field(name, own, precision, shown.fields[name]) for name, own in records.fields.items()]
    documents = max([record.documents, *(len(own.right) for own in records.fields.values())])
    return Trust(documents, judge_tags(record, precision, figures), fields)


def judge_tags(record: TagRecord, precision: float, shown: TagRecord | None = None) -> list[TagTrust]:
    """A tag is proven by its own record or, if that is too short but has no fault, by those of all such tags."""
    own, shared, pool = _tag_thresholds(record, precision)
    thresholds = np.where(np.isfinite(own), own, shared)
    cut = np.where(np.isfinite(thresholds), thresholds, max(0.5, precision - MOST_DOUBT))
    suggested, right = record.counts(cut)
    shown = shown or record
    shown_suggested, shown_right = shown.counts(np.where(np.isfinite(thresholds), thresholds, 0.5))
    lowest, highest = bounds(shown_right, shown_suggested)

    def verdict(tag: int) -> tuple[str, str]:
        score = f"From a probability of {cut[tag]:.2f} it was right {_times(right[tag], suggested[tag])}"
        if np.isfinite(own[tag]):
            return "yes", f"{score}."
        if np.isfinite(shared[tag]):
            return "yes", f"{score}, and all tags with so short a record {_times(pool.sum(), len(pool))}."
        if bounds(right[tag], suggested[tag])[1] < precision and suggested[tag] >= ENOUGH_SUGGESTIONS / 2:
            return "no", f"It is too often wrong. {score}."
        if suggested[tag] < ENOUGH_SUGGESTIONS <= record.support[tag] and right[tag] <= SELDOM * record.support[tag]:
            found = f"{right[tag]:,} of the {record.support[tag]:,} documents that had it"
            return "no", f"The model seldom finds it: it was sure of {found}."
        if suggested[tag]:
            return "unsure", f"{score}, which does not prove {precision:.0%}."
        return "unsure", "It is too rare to judge: the model was never sure of it."

    return [
        TagTrust(
            record.tags[tag],
            int(shown.support[tag]),
            float(thresholds[tag]) if np.isfinite(thresholds[tag]) else None,
            int(shown_suggested[tag]),
            int(shown_right[tag]),
            _share(shown_right[tag], shown_suggested[tag]),
            round(float(lowest[tag]), 3),
            round(float(highest[tag]), 3),
            _share(shown_right[tag], shown.support[tag]),
            *verdict(tag),
        )
        for tag in np.argsort(-shown.support, kind="stable")
        if shown.support[tag] or shown_suggested[tag] or np.isfinite(thresholds[tag])
    ]


def _tag_thresholds(record: TagRecord, precision: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each tag's own threshold and the shared one, or infinity, and whether each suggestion behind that was right."""
    own = np.full(len(record.tags), np.inf)
    likely = record.applied(precision - MOST_DOUBT)
    numbers, chances, right = record.numbers[likely], record.probabilities[likely], record.right[likely]
    is_short = np.bincount(numbers, minlength=len(own)) < 3 * ENOUGH_SUGGESTIONS
    for tag in np.flatnonzero(np.bincount(numbers[right], minlength=len(own)) >= ENOUGH_SUGGESTIONS):
        own[tag] = _lowest_threshold(chances[numbers == tag], right[numbers == tag], precision)
    # Those that went wrong stay in the pool, or it would prove only that the others were lucky.
    pooled = is_short[numbers]
    shared = _lowest_threshold(chances[pooled], right[pooled], precision)
    suggested, hits = record.counts(shared)
    has_no_fault = is_short & (hits >= precision * suggested) & (hits > SELDOM * record.support)
    return own, np.where(has_no_fault, shared, np.inf), right[pooled & (chances >= shared)]


def judge_field(
    name: str, record: FieldRecord, precision: float = DEFAULT_PRECISION, shown: FieldRecord | None = None
) -> FieldTrust:
    chances, right, commonest = _as_arrays(record)
    wins, losses = int((right & ~commonest).sum()), int((commonest & ~right).sum())
    threshold, doubt = _lowest_threshold(chances, right, precision), "no" if len(right) >= ENOUGH_TICKETS else "unsure"
    if not len(right):
        safe, reason = "unsure", f"{NO_RECORD}."
    elif wins - losses <= CONFIDENCE * (wins + losses) ** 0.5:  # a sign test
        shares = f"{right.mean():.0%} of {len(right):,} tickets, against {commonest.mean():.0%}"
        safe, reason = doubt, f"It is no better than the commonest value lately: right for {shares}."
    elif (chances >= threshold).mean() < FEWEST_ROUTED:
        surest = right[np.argsort(-chances)[: max(ENOUGH_SUGGESTIONS, int(FEWEST_ROUTED * len(right)))]]
        score = _times(surest.sum(), len(surest))
        safe, reason = (
            doubt,
            f"Even for its surest tenth of tickets it was right {score}, which does not prove {precision:.0%}.",
        )
    else:
        applied = right[chances >= threshold]
        safe, reason = (
            "yes",
            f"From a probability of {threshold:.2f} it was right {_times(applied.sum(), len(applied))}.",
        )
    chances, right, commonest = _as_arrays(shown or record)
    applied = right[(chances >= threshold) & (safe == "yes")]
    return FieldTrust(
        name,
        len(right),
        _share(right.sum(), len(right)),
        _share(commonest.sum(), len(right)),
        threshold if safe == "yes" else None,
        _share(len(applied), len(right)) or 0.0,
        _share(applied.sum(), len(applied)),
        safe,
        reason,
    )


def _as_arrays(record: FieldRecord) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return record.permilles.cpu().numpy() / 1000, record.right.cpu().numpy(), record.commonest_right.cpu().numpy()


def _lowest_threshold(probabilities: np.ndarray, right: np.ndarray, precision: float) -> float:
    order = np.argsort(-probabilities)
    falling = probabilities[order]
    proven = bounds(right[order].cumsum(), np.arange(1, len(order) + 1), PROOF)[0] >= precision + DRIFT * (
        1 - precision
    )
    # A doubtful suggestion only hides among better ones, and there may be fewer of those in later documents.
    allowed = (falling >= precision - MOST_DOUBT) & (falling > 0) & (np.diff(falling, append=-1) < 0)
    lowest = falling[proven & allowed].min(initial=np.inf)
    # Down to the next one that was met, a probability that keeps the promise by itself will do as well.
    gap = max(precision, round(falling[falling < lowest].max(initial=0) + 0.001, 3))
    return float(min(lowest, gap) if np.isfinite(lowest) else lowest)


def _times(right: int, total: int) -> str:
    return f"{right:,} time{'s' * bool(right != 1)} of {total:,}"


def _share(part: int, whole: int) -> float | None:
    return round(float(part / whole), 3) if whole else None


def tag_thresholds(model: KeyGen2VecModel, precision: float, *, top_k: int = 5) -> dict[str, float]:
    """The probability from which each tag can be applied, so that at least `precision` of those applied are right.

    A tag for which no threshold keeps that promise is left out. Pass the result to `tag_texts` as `threshold`.

    Args:
        model: a model from `train`.
        precision: a share from 0 to 1.
        top_k: the most tags that a text will get.
    """
    if has_only_scores(model):
        return dict.fromkeys(model.config.tags, lowest_score(model.config.tag_thresholds, precision))
    trust = judge(model, precision, top_k=top_k)
    if not trust.documents:
        raise UserError(f"{NO_RECORD}. Give it newer ones with `keygen2vec tag MODEL DATA --report --update`.")
    if not trust.tag_thresholds and not trust.field_thresholds:
        lower = (judge(model, share / 20, top_k=top_k) for share in range(int(20 * precision), 0, -1))
        shares = zip(range(int(20 * precision), 0, -1), lower, strict=True)
        best = next((share / 20 for share, found in shares if found.tag_thresholds or found.field_thresholds), None)
        raise UserError(
            f"No threshold reached a precision of {precision} with confidence, "
            f"on {trust.documents:,} held-out documents. "
            + (f"The best is {best:.2f}." if best else f"Train on more documents, or use {option('threshold')}.")
        )
    if model.config.added_tags:
        logger.warning("Added tags have no record yet, so a promised precision leaves them out.")
    return trust.tag_thresholds


def has_only_scores(model: KeyGen2VecModel) -> bool:
    return not model.config.suggester and not model.config.fields


def describe_precision(model: KeyGen2VecModel, precision: float, top_k: int = 5) -> Iterator[str]:
    """What is applied at this precision, and how that did. Raises if nothing is."""
    thresholds = tag_thresholds(model, precision, top_k=top_k)
    for row in judge(model, precision, top_k=top_k).fields:
        applied = f"is set for about {row.covered:.0%} of tickets" if row.safe == "yes" else "is never set"
        yield f"{row.field} {applied}. {row.reason}"
    if model.config.tags:
        yield describe_threshold(model, thresholds, top_k)


def describe_threshold(model: KeyGen2VecModel, threshold: float | Mapping[str, float], top_k: int = 5) -> str:
    """What held-out documents showed at exactly this threshold, or these."""
    if has_only_scores(model):
        score = min(threshold.values()) if isinstance(threshold, Mapping) else threshold
        return describe_score(model.config.tag_thresholds, score)
    record = TagRecord.of(model.config.tags, Records.of(model).tags, top_k)
    if not record.documents:
        return f"{NO_RECORD}."
    which = (
        "that reached their thresholds"
        if isinstance(threshold, Mapping)
        else f"with a probability of {threshold:g} or more"
    )
    return f"On {record.documents:,} held-out documents, {outcome(*record.totals(threshold), f'the tags {which}')}."


def outcome(precision: float | None, recall: float, which: str) -> str:
    if precision is None:
        return f"there were none of {which}"
    return f"{precision:.0%} of {which} were right, and they were {recall:.0%} of the tags that people gave"
