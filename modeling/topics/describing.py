"""Each group's name, examples, summary and share over time, and the rising topics."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..data.corpus import Corpus
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.modeling_multifacet import MultiFacetModel
from ..text.sentences import split_sentences
from ..text.titles import title_of
from ..utils.cache import cache_folder, cached_vectors
from ..utils.protocols import Encoder
from .named_tree import NamedTree
from .naming import coverage, describe, unique_name
from .periods import Periods, find_periods, usable_days
from .pockets import find_spaces
from .records import Cluster, RisingTopic, Subcluster
from .rising import Scan
from .terms import TermTable, find_terms
from .tree import Placement

ROWS_TO_NAME_FROM = 30_000
ROWS_OF_EACH_SUBGROUP = 30  # read besides, so that a small one gets a name too
ROWS_TO_SCAN = 30_000  # the latest
EXAMPLES = 5
LONGEST_EXAMPLE = 300
SUMMARY_SENTENCES = 3
DOCUMENTS_TO_SUMMARIZE = 300  # of one group
FITTING_BYTES = range(20, 250)  # of a sentence that can stand alone in a list. Bytes put Chinese on a par with English


class Describer:
    """Says what placed documents hold. They come without boilerplate, and in an order that is fit to sample by."""

    def __init__(self, documents: Corpus, placement: Placement, exclude: Sequence[str]) -> None:
        self.documents, self.placement, self.exclude = documents, placement, exclude
        self.sampled = np.arange(len(documents)) < ROWS_TO_NAME_FROM
        for subgroup in np.unique(placement.subgroups):
            self.sampled[np.flatnonzero(placement.subgroups == subgroup)[:ROWS_OF_EACH_SUBGROUP]] = True
        self.terms = self._terms_of(np.flatnonzero(self.sampled))
        self.days = None if documents.dates is None else usable_days(documents.dates)
        self.periods: Periods | None = None if self.days is None else find_periods(self.days)

    def clusters(self, named: NamedTree) -> list[Cluster]:
        """Every group that was ever numbered. Those that `named` has a name for keep it."""
        tree, placement = named.tree, self.placement
        taken, subs_taken = set(named.names.values()), set(named.subnames.values())
        clusters = []
        for group, centre in enumerate(tree.group_centres):
            family = placement.groups == group
            own = self._fields(group, named.names.get(group), taken, family, None, placement.similarities)
            children, subclusters = tree.children(group).tolist(), []
            for sub in children:
                name = named.subnames.get(sub) or (own["name"] if len(children) == 1 else None)
                fields = self._fields(sub, name, subs_taken, placement.subgroups == sub, family, placement.fits)
                fields["examples"] = fields["examples"][:2]
                subclusters.append(Subcluster(**fields, centre=_short(tree.centres[sub])))
            subclusters.sort(key=lambda sub: -sub.size)
            known: dict[str, Any] = {"merged_into": named.merged_into.get(group), "seed": named.seeds.get(group, {})}
            clusters.append(Cluster(**own, centre=_short(centre), subclusters=subclusters, **known))
        return clusters

    def summary(self, facets: MultiFacetModel, group: int) -> list[dict[str, str]]:
        """The `id` and `text` of a few sentences that cover a group."""
        # A document's first sentence says what it is about. Later ones are often steps, logs and code.
        owners = {
            sentence: self.documents.ids[member]
            for member in np.flatnonzero(self.placement.groups == group)[:DOCUMENTS_TO_SUMMARIZE]
            for sentence in split_sentences(title_of(self.documents.texts[member]))[:1]
        }
        fitting = [text for text in owners if len(text.encode(errors="replace")) in FITTING_BYTES]
        sentences = fitting if len(fitting) >= SUMMARY_SENTENCES else list(owners)
        chosen = facets.summarize(sentences, SUMMARY_SENTENCES, use_position=False, varied=True)
        return [{"id": owners[text], "text": text} for text in chosen]

    def rising(
        self, model: Encoder, clusters: list[Cluster], vectors: np.ndarray, recent_days: int | None
    ) -> list[RisingTopic]:
        """Each topic's `rows` are those of `documents`."""
        if self.days is None or self.periods is None:
            return []
        dated, placement = np.flatnonzero(~np.isnat(self.days)), self.placement
        rows = np.sort(dated[np.argsort(self.days[dated], kind="stable")[-ROWS_TO_SCAN:]])
        days, documents = self.days[rows], self.documents.select(rows)
        scan = Scan(
            days,
            np.array(documents.authors or [""] * len(rows), dtype=object),
            self.terms.select(rows) if self.sampled.all() else self._terms_of(rows),
            {"group": placement.groups[rows], "subgroup": placement.subgroups[rows]},
            find_spaces(vectors[rows], _search_vectors(model, documents.texts, vectors[rows]), placement.fits[rows]),
        )
        names = {("group", group.id): group.name for group in clusters}
        names |= {("subgroup", sub.id): sub.name for group in clusters for sub in group.subclusters}
        topics: list[RisingTopic] = []
        for rise in scan.rises(recent_days):
            recent = scan.recent(rise)
            earlier = len(rise.members) - len(recent)
            name = names.get((rise.kind, rise.number)) or describe(scan.terms, recent).name
            topic = RisingTopic(
                name=unique_name(name, len(topics) + 1, [other.name for other in topics]),
                ids=[documents.ids[row] for row in recent[np.argsort(days[recent], kind="stable")[::-1]]],
                kind=rise.kind,
                cluster=int(np.bincount(scan.levels["group"][recent]).argmax()),
                since=str(rise.since),
                recent=len(recent),
                earlier=earlier,
                expected=round(float(earlier * np.sum(days >= rise.since) / np.sum(days < rise.since)), 1),
                evidence=round(scan.evidence(rise), 1),
                one_author=scan.one_author(rise),
                rows=rows[rise.members].tolist(),
            )
            topics.append(topic)
        return topics

    def _terms_of(self, rows: np.ndarray) -> TermTable:
        texts, tags = self.documents.texts, self.documents.tags
        return find_terms([texts[row] for row in rows], [tags[row] for row in rows], self.exclude)

    def _fields(
        self,
        number: int,
        name: str | None,
        taken: set[str],
        is_member: np.ndarray,
        is_family: np.ndarray | None,
        cosines: np.ndarray,
    ) -> dict[str, Any]:
        """What a group and a sub-group have in common. A new name is added to `taken`."""
        members, read = np.flatnonzero(is_member), np.flatnonzero(is_member[self.sampled])
        found = describe(self.terms, read, None if is_family is None else np.flatnonzero(is_family[self.sampled]))
        name = name or unique_name(found.name, number, taken)
        taken.add(name)
        shares = []
        if self.periods and self.days is not None:
            shares = (self.periods.count(self.days[members]) / np.maximum(self.periods.totals, 1)).round(4).tolist()
        return {
            "id": number,
            "name": name,
            "size": len(members),
            "tags": found.tags,
            "words": found.words,
            "examples": list(islice(self._examples(members[np.argsort(-cosines[members], kind="stable")]), EXAMPLES)),
            "coverage": coverage(self.terms, read, name),
            "shares": shares,
        }

    def _examples(self, most_typical_first: np.ndarray) -> Iterator[dict[str, str]]:
        seen = set()
        for member in most_typical_first:
            text = self.documents.texts[member]
            excerpt = text if len(text) <= LONGEST_EXAMPLE else text[:LONGEST_EXAMPLE] + "…"
            if excerpt.casefold() not in seen:
                seen.add(excerpt.casefold())
                yield {"id": self.documents.ids[member], "text": excerpt}


def _search_vectors(model: Encoder, texts: list[str], topic_vectors: np.ndarray) -> np.ndarray:
    """The topic vectors stand in if the model has no others."""
    if not (isinstance(model, KeyGen2VecModel) and model.has_search_vector):
        return topic_vectors
    folder, width = cache_folder("search-vectors-1", model.fingerprint()), topic_vectors.shape[1]
    return cached_vectors(folder, texts, width, lambda rows: model.encode([texts[row] for row in rows], task="search"))


def _short(centre: np.ndarray) -> list[float]:
    """The fewest digits that give the same float32."""
    return [float(str(value)) for value in centre]
