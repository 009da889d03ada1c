"""A replay's answers beside what people did, and what that says about turning each part on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from scipy.cluster.hierarchy import DisjointSet

from ..data.corpus import Corpus
from ..data.document import Document
from ..data.fields import families_as_columns, field_values
from ..data.hidden_tag_changes import apply_tag_changes
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..search.links import ids_in, link_texts
from ..tagging.trust import ENOUGH_SUGGESTIONS, judge
from .answer import SHORTLIST, Triage

EXAMPLES = 5
COMMENT_PRECISION = 0.5  # a comment only asks, and trackers record far from all duplicates
CHANCE_MISTAKES = 2  # so few say nothing against one rare tag among many
T = TypeVar("T")


@dataclass(frozen=True)
class ReplayExample:
    """One answer of a replay.

    Args:
        id, title: The ticket's.
        answer: The value or tag that it would have got, or the id and title of the ticket that was marked.
        probability: That of the answer.
        truth: What people gave it. Empty for a ticket that they did not link.
    """

    id: str
    title: str
    answer: str
    probability: float
    truth: str


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one part of triage would have done: a field, a tag, or the comments.

    Args:
        name: The field or the tag.
        tickets: Those for which people gave the field a value, gave this tag, or recorded a duplicate.
        applied: How often it would have acted, where that can be checked.
        right: How often that agrees with people.
        turn_on: Whether the replay speaks for it.
        reason: Why, in a sentence.
        rights, wrongs: Examples from across the period.
    """

    name: str
    tickets: int
    applied: int
    right: int
    turn_on: bool
    reason: str
    rights: list[ReplayExample] = field(repr=False)
    wrongs: list[ReplayExample] = field(repr=False)

    @property
    def coverage(self) -> float | None:
        return share(self.applied, self.tickets)

    @property
    def precision(self) -> float | None:
        return share(self.right, self.applied)


@dataclass(frozen=True, kw_only=True)
class FieldOutcome(Outcome):
    """An `Outcome` for a field.

    Args:
        accuracy: The share of `tickets` whose best value was right, sure or not.
        commonest: The value that was commonest lately, when the replay began.
        commonest_accuracy: The share that had it.
    """

    accuracy: float | None
    commonest: str
    commonest_accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class DuplicateOutcome(Outcome):
    """An `Outcome` for the comments, which are only on marks whose original was open, and all the marks too.

    Args:
        first, shortlisted: How many recorded duplicates had their original first, and on the shortlist.
        found: How many of those were marked as likely.
        false_alarms: The other marks. Some are duplicates that nobody recorded.
    """

    first: int
    shortlisted: int
    found: int
    false_alarms: int


@dataclass(frozen=True)
class Replay:
    """What `replay_triage` found.

    Args:
        learnt: How many tickets the model learnt from.
        tickets: How many later ones it answered.
        start, end: The days of the first and the last of those.
        precision: The share of actions that had to be right.
        fields: Each field.
        tags: Each tag that would have been added, the commonest first.
        tagged: How many of the tickets people tagged. Only these can show whether a tag is right.
        tag_uses: How many tags they gave those.
        unchecked_tags: How many tags would have gone to the others.
        duplicates: The duplicates.
        answers: Each ticket's answer, oldest first.
    """

    learnt: int
    tickets: int
    start: str
    end: str
    precision: float
    fields: list[FieldOutcome]
    tags: list[Outcome]
    tagged: int
    tag_uses: int
    unchecked_tags: int
    duplicates: DuplicateOutcome
    answers: list[Triage] = field(repr=False)

    @property
    def settings(self) -> dict[str, object]:
        """What to turn on, as the lines of triage.yaml."""
        fields, tags = ([part.name for part in parts if part.turn_on] for parts in (self.fields, self.tags))
        if any(tag.turn_on and tag.applied < ENOUGH_SUGGESTIONS for tag in self.tags):  # so new tags are welcome too
            tags = ["*", *(f"!{tag.name}" for tag in self.tags if not tag.turn_on)]
        return {"precision": self.precision, "fields": fields, "tags": tags, "comment": self.duplicates.turn_on}


def score_replay(model: KeyGen2VecModel, precision: float, tickets: list[Document], answers: list[Triage]) -> Replay:
    """`tickets` are all of them, oldest first, and `answers` are for the last of those."""
    learnt = len(tickets) - len(answers)
    replayed, fields = Corpus.from_documents(tickets[learnt:]), list(model.config.fields)
    replayed = replace(replayed, tags=apply_tag_changes(model, replayed.tags))
    reasons = {each.field: each.reason for each in judge(model, precision).fields if each.safe != "yes"}
    given = families_as_columns(replayed, fields).tags
    added = [[action for action in answer.actions if action.kind == "tag"] for answer in answers]
    return Replay(
        learnt=learnt,
        tickets=len(answers),
        start=str(tickets[learnt].date)[:10],
        end=str(tickets[-1].date)[:10],
        precision=precision,
        fields=[
            _field(model, name, field_values(replayed, name), answers, precision, reasons.get(name)) for name in fields
        ],
        tags=sorted(_tags(given, answers, precision), key=lambda tag: -tag.applied),
        tagged=sum(map(bool, given)),
        tag_uses=sum(map(len, given)),
        unchecked_tags=sum(len(actions) for actions, tags in zip(added, given, strict=True) if not tags),
        duplicates=_duplicates(tickets, answers),
        answers=answers,
    )


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def _field(
    model: KeyGen2VecModel, name: str, values: list[str], answers: list[Triage], precision: float, unproven: str | None
) -> FieldOutcome:
    rights, wrongs, best_right = list[ReplayExample](), list[ReplayExample](), 0
    known = [(value, answer) for value, answer in zip(values, answers, strict=True) if value]
    for value, answer in known:
        best = answer.fields[name]
        is_right = best["value"].casefold() == value.casefold()
        best_right += is_right
        if best["safe"]:
            example = ReplayExample(answer.id, answer.title, best["value"], best["probability"], value)
            (rights if is_right else wrongs).append(example)
    own = dict(model.router.items() if model.router else [])[name]
    commonest = own.values[own.commonest_lately()]
    commonest_right = sum(value.casefold() == commonest.casefold() for value, _ in known)
    turn_on, reason = _verdict(len(rights), len(wrongs), precision)
    if unproven:
        reason = f"The earlier tickets did not prove it. {unproven}"
    elif turn_on and best_right <= commonest_right:
        turn_on, reason = False, f"Always choosing {commonest} would have done as well."
    return FieldOutcome(
        name=name,
        tickets=len(known),
        applied=len(rights) + len(wrongs),
        right=len(rights),
        turn_on=turn_on,
        reason=reason,
        rights=_spread(rights),
        wrongs=_spread(wrongs),
        accuracy=share(best_right, len(known)),
        commonest=commonest,
        commonest_accuracy=share(commonest_right, len(known)),
    )


def _tags(given: list[list[str]], answers: list[Triage], precision: float) -> Iterator[Outcome]:
    uses = Counter(tag.casefold() for tags in given for tag in tags)
    examples = defaultdict[str, dict[bool, list[ReplayExample]]](lambda: {True: [], False: []})
    for tags, answer in zip(given, answers, strict=True):
        for action in (action for action in answer.actions if tags and action.kind == "tag"):
            example = ReplayExample(answer.id, answer.title, action.value, action.probability, ", ".join(tags))
            examples[action.value][action.value.casefold() in map(str.casefold, tags)].append(example)
    rare = {tag: own for tag, own in examples.items() if sum(map(len, own.values())) < ENOUGH_SUGGESTIONS}
    rare_right, rare_wrong = (sum(len(own[right]) for own in rare.values()) for right in (True, False))
    rare_on, together = _verdict(rare_right, rare_wrong, precision)
    for tag, own in examples.items():
        rights, wrongs = own[True], own[False]
        turn_on, reason = _verdict(len(rights), len(wrongs), precision)
        if tag in rare and rare_on and len(wrongs) <= max(len(rights), CHANCE_MISTAKES):
            turn_on, reason = True, f"It is too rare to judge alone. All such tags together: {together.lower()}"
        yield Outcome(
            name=tag,
            tickets=uses[tag.casefold()],
            applied=len(rights) + len(wrongs),
            right=len(rights),
            turn_on=turn_on,
            reason=reason,
            rights=_spread(rights),
            wrongs=_spread(wrongs),
        )


def _duplicates(tickets: list[Document], answers: list[Triage]) -> DuplicateOutcome:
    """A match is right if it is an older ticket of the group that people's links join."""
    places, groups = {ticket.id: place for place, ticket in enumerate(tickets)}, _linked_groups(tickets)
    ranks, rights, wrongs, comments = list[int](), list[ReplayExample](), list[ReplayExample](), Counter[bool]()
    for answer in answers:
        older = sorted(filter(places[answer.id].__gt__, map(places.__getitem__, groups.subset(answer.id))))
        is_right = [places[hit.id] in older for hit in answer.shortlist or ()]
        if older:
            ranks.append(is_right.index(True) if any(is_right) else SHORTLIST)
        truth = f"{tickets[older[0]].id} {tickets[older[0]].title}" if older else ""
        for hit, right in zip(answer.shortlist or (), is_right, strict=True):
            if hit.likely:
                example = ReplayExample(answer.id, answer.title, f"{hit.id} {hit.title}", hit.probability or 0.0, truth)
                (rights if right else wrongs).append(example)
                comments[right] += any(action.kind == "duplicate" for action in answer.actions)
    turn_on, reason = _verdict(comments[True], comments[False], COMMENT_PRECISION)
    if not ranks:
        turn_on, reason = False, "No duplicate is recorded in this period, so only you can judge the marks."
    return DuplicateOutcome(
        name="comment",
        tickets=len(ranks),
        applied=comments.total(),
        right=comments[True],
        turn_on=turn_on,
        reason=reason,
        rights=_spread(rights),
        wrongs=_spread(wrongs),
        first=ranks.count(0),
        shortlisted=sum(rank < SHORTLIST for rank in ranks),
        found=len(rights),
        false_alarms=len(wrongs),
    )


def _linked_groups(tickets: list[Document]) -> DisjointSet:
    groups = DisjointSet(ticket.id for ticket in tickets)
    for ticket in tickets:
        for target in (name for text in link_texts(ticket, None) for name in ids_in(text, groups) if name in groups):
            groups.merge(ticket.id, target)
    return groups


def _verdict(right: int, wrong: int, precision: float) -> tuple[bool, str]:
    total = right + wrong
    if not total:
        return False, "It was never sure enough to act."
    score = f"Right {right:,} time{'s' * (right != 1)} of {total:,}"
    if total < ENOUGH_SUGGESTIONS:
        return False, f"{score}, which is too few to tell."
    if right < precision * total:
        return False, f"{score}, which is under {precision:.0%}."
    return True, f"{score}."


def _spread(examples: Sequence[T]) -> list[T]:
    """Evenly through the period, so that they are not chosen for their looks."""
    count = min(EXAMPLES, len(examples))
    return [examples[(2 * place + 1) * len(examples) // (2 * count)] for place in range(count)]
