"""The one answer for a ticket, which the commands, the server and the bot all give."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from math import inf
from typing import Any

from ..data.document import Document
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import TextModel
from ..search.hits import Hit
from ..search.index import Index
from ..search.links import is_open_by_status
from ..tagging.explanations import add_precedents
from ..tagging.suggestions import Tagger
from ..tagging.trust import Trust, judge
from ..topics.pipeline import ClusterAssigner
from ..topics.records import ClusterAssignment
from .actions import Action, Policy

SHORTLIST = 5
DEFAULT_POLICY = Policy()


@dataclass(frozen=True)
class Triage:
    """The answer for one ticket. A part is None if there was no model, index or topics for it.

    Args:
        id: The ticket's id, or "" for a bare text.
        title: Its title.
        fields: For each field, its best `value`, that one's `probability`, and whether it is `safe` to set.
        tags: Best first, each with its `tag`, `score` and `probability`, and whether it is `safe` to add.
        shortlist: The older tickets that it may duplicate, best first.
        topic: Its group among the topics.
        actions: What is safe, allowed, and not on the ticket yet. A closed ticket has none.
    """

    id: str
    title: str
    fields: dict[str, dict[str, Any]]
    tags: list[dict[str, Any]] | None
    shortlist: list[Hit] | None
    topic: ClusterAssignment | None
    actions: list[Action]

    @property
    def duplicates(self) -> list[Hit] | None:
        """The one of the shortlist that it likely duplicates, or none."""
        return None if self.shortlist is None else [hit for hit in self.shortlist if hit.likely]

    def to_dict(self) -> dict[str, Any]:
        """For JSON. The shortlist goes without its whole texts and columns."""
        answer = asdict(self)
        for hit in answer["shortlist"] or ():
            del hit["text"], hit["columns"]
        return answer


class Triager:
    """Answers tickets: call it with a list of texts or of `Document`s. Threads may share one.

    Args:
        model: A trained model.
        index: The other tickets.
        topics: A saved clustering that `model` made.
        policy: Which answers may become actions, and at what precision.
        top_k: The most tags for a ticket.
        threshold: The lowest probability of a tag that is listed.
        explain: Add the `words` that speak for each tag and field, and `similar` tickets that have it.
    """

    def __init__(
        self,
        model: TextModel,
        *,
        index: Index | None = None,
        topics: ClusterAssigner | None = None,
        policy: Policy = DEFAULT_POLICY,
        top_k: int = 5,
        threshold: float = 0.0,
        explain: bool = False,
    ) -> None:
        self.model, self.index, self.topics, self.policy = model, index, topics, policy
        self._threshold, self._explain = threshold, explain
        self.trust: Trust | None = None
        self._tagger: Tagger | None = None
        self._can_tag = isinstance(model, KeyGen2VecModel) and bool(model.config.tags)
        if isinstance(model, KeyGen2VecModel) and (model.config.tags or model.config.fields):
            self._tagger = Tagger(model, top_k=top_k, explain=explain)
            self.trust = judge(model, policy.precision, top_k=top_k)
        self._tag_thresholds = self.trust.tag_thresholds if self.trust else {}
        self._field_thresholds = self.trust.field_thresholds if self.trust else {}

    def __call__(self, tickets: Iterable[str | Document]) -> list[Triage]:
        """A ticket with a date meets the index as it stood then. One without is being filed now."""
        given = [tickets] if isinstance(tickets, str | Document) else tickets
        documents = [Document("", each) if isinstance(each, str) else each for each in given]
        suggested = self._tagger.documents(documents) if self._tagger else [{}] * len(documents)
        topics = self.topics.assign([each.text for each in documents]) if self.topics else [None] * len(documents)
        return list(map(self._answer, documents, suggested, self._shortlists(documents), topics))

    def _shortlists(self, tickets: list[Document]) -> Iterator[list[Hit] | None]:
        if self.index is None:
            yield from [None] * len(tickets)
            return
        dated = [ticket for ticket in tickets if ticket.date]
        matches = self.index.iter_matches(dated, top_k=SHORTLIST) if dated else iter(())
        places = {ticket.id: place for place, ticket in enumerate(tickets)}
        for place, ticket in enumerate(tickets):
            if ticket.date:
                yield next(matches)
            else:  # only their order says which came first, and two tickets must not point at each other
                hits = self.index.match_one(ticket.text, date="now", id=ticket.id, author=ticket.author)
                yield [hit for hit in hits if places.get(hit.id, -1) < place][:SHORTLIST]

    def _answer(
        self, ticket: Document, suggested: dict[str, Any], shortlist: list[Hit] | None, topic: ClusterAssignment | None
    ) -> Triage:
        if self._explain and suggested and shortlist is not None:
            add_precedents(suggested, shortlist)
        fields = {
            name: _marked(best, name, self._field_thresholds) for name, best in suggested.get("fields", {}).items()
        }
        tags = [
            _marked(tag, tag["tag"], self._tag_thresholds)
            for tag in suggested.get("tags", ())
            if tag["probability"] >= self._threshold
        ]
        safe = [
            *(
                Action("field", best["value"], best["probability"], name)
                for name, best in fields.items()
                if best["safe"]
            ),
            *(Action("tag", tag["tag"], tag["probability"]) for tag in tags if tag["safe"]),
            *(
                Action("duplicate", hit.id, hit.probability or 0.0)
                for hit in shortlist or ()
                if hit.likely and hit.open is not False
            ),
        ]
        actions = [each for each in safe if is_open(ticket) and self.policy.allows(each) and each.is_needed(ticket)]
        return Triage(ticket.id, ticket.title, fields, tags if self._can_tag else None, shortlist, topic, actions)


def is_open(ticket: Document) -> bool:
    """True unless its date of closing or its status says otherwise."""
    return not ticket.closed and is_open_by_status(ticket) is not False


def _marked(suggestion: dict[str, Any], name: str, thresholds: Mapping[str, float]) -> dict[str, Any]:
    return suggestion | {"safe": suggestion["probability"] >= thresholds.get(name, inf)}
