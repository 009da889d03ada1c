"""One value for each field of a ticket, such as its component, from its words, its author and recent habit."""

import hashlib
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from .configuration_keygen2vec import KeyGen2VecConfig
from .tag_terms import HashedTexts, NameMatcher, TitledWordModel, log_share

# In tickets: the half-lives of a value's usual, recent and latest use, and of what an author tends to file.
HALF_LIVES, AUTHOR_HALF_LIFE = (4000.0, 300.0, 100.0), 500.0
SIGNALS = ("words", "meaning", "name", "usual_share", "recent_share", "latest_share", "author", "is_author")
AUTHOR_SIGNALS = 2  # the last ones
MEANING_SCALE = 5.0  # from a ridge regression's scores to about log odds
AUTHOR_PRIOR = 3.0  # tickets, of the usual kind, that each author is credited with


class Tickets(NamedTuple):
    """All that is read of some tickets. An unknown author is ""."""

    texts: HashedTexts
    authors: list[str]
    vectors: torch.Tensor | None  # for search, where a field reads them


def person_keys(names: list[str]) -> torch.Tensor:
    """A hash of each name, or 0 for none."""
    digests = (hashlib.sha256(name.strip().casefold().encode(errors="replace")).digest() for name in names)
    keys = [int.from_bytes(digest[:3], "big") + 1 if name else 0 for name, digest in zip(names, digests, strict=True)]
    return torch.tensor(keys, dtype=torch.long)


class FieldRecord(nn.Module):
    """For tickets that were judged before they were learnt, oldest first: the best value's probability, and more."""

    permilles: torch.Tensor
    right: torch.Tensor
    commonest_right: torch.Tensor

    def __init__(self, tickets: int = 0) -> None:
        super().__init__()
        self.register_buffer("permilles", torch.zeros(tickets, dtype=torch.int16))
        self.register_buffer("right", torch.zeros(tickets, dtype=torch.bool))
        self.register_buffer("commonest_right", torch.zeros(tickets, dtype=torch.bool))


class FieldModel(nn.Module):
    """A softmax over a field's values, of a weighted sum of SIGNALS."""

    meaning: torch.Tensor
    uses: torch.Tensor
    quiet: torch.Tensor
    authors: torch.Tensor
    filed: torch.Tensor
    weights: torch.Tensor
    known_share: torch.Tensor

    def __init__(self, values: list[str], sizes: dict[str, int]) -> None:
        super().__init__()
        self.values, width, authors = values, len(values), sizes.get("authors", 0)
        self.words = TitledWordModel(width, sizes)
        self.record = FieldRecord(sizes.get("judged", 0))
        # A linear model on the search vector, for a tracker too small for its words to be known. Else it has no rows.
        self.register_buffer("meaning", torch.zeros(sizes.get("vector", 0), width))
        self.register_buffer("uses", torch.zeros(len(HALF_LIVES), width))
        self.register_buffer("quiet", torch.zeros(width, dtype=torch.int32))  # the tickets since each value's last use
        self.register_buffer("authors", torch.zeros(authors, dtype=torch.long))  # the regular ones' keys, sorted
        self.register_buffer("filed", torch.zeros(authors + 1, width))  # by each of those, and last by all others
        self.register_buffer("weights", torch.zeros(2, len(SIGNALS)))  # for a ticket with no author, and with one
        self.register_buffer("known_share", torch.ones(()))  # of tickets, whose value is none that is new
        self._names: dict[torch.device, NameMatcher] = {}

    def sizes(self) -> dict[str, int]:
        own = {"vector": len(self.meaning), "authors": len(self.authors), "judged": len(self.record.right)}
        return self.words.sizes() | own

    def commonest_lately(self) -> int:
        return int(self.uses[1].argmax())

    def author_rows(self, keys: torch.Tensor) -> torch.Tensor:
        places = torch.searchsorted(self.authors, keys)
        return places.where(F.pad(self.authors, (0, 1))[places] == keys, len(self.authors))

    def signals(self, tickets: Tickets) -> torch.Tensor:
        """(tickets, values, SIGNALS)."""
        device = self.authors.device
        if device not in self._names:
            self._names[device] = NameMatcher(self.values).to(device)
        keys, filed = person_keys(tickets.authors).to(device), self.filed.float()
        usual, own = _shares(filed.sum(0)), filed[self.author_rows(keys)]
        signals = [
            log_share(self.words(tickets.texts)),
            self._by_meaning(tickets.vectors),
            self._names[device].shares(tickets.texts) ** 2,
            *_shares(self.uses.float()).log(),
            ((own / usual + AUTHOR_PRIOR) / (own.sum(1, keepdim=True) + AUTHOR_PRIOR)).log(),
            (keys[:, None] == person_keys(self.values).to(device)).float(),
        ]
        return torch.stack(torch.broadcast_tensors(*signals), -1)

    def _by_meaning(self, vectors: torch.Tensor | None) -> torch.Tensor:
        if vectors is None or not len(self.meaning):
            return torch.zeros(len(self.values), device=self.meaning.device)
        return MEANING_SCALE * vectors.to(self.meaning.device) @ self.meaning.float()

    def mix(self, signals: torch.Tensor, authors: list[str]) -> torch.Tensor:
        weights = self.weights.float()[[int(bool(author)) for author in authors]]
        return (signals * weights[:, None]).sum(-1).softmax(1) * self.known_share.float()

    def forward(self, tickets: Tickets) -> torch.Tensor:
        """Probabilities (tickets, values). A ticket's add up to at most 1, and to 0 if it has no words."""
        has_words = torch.from_numpy(tickets.texts.has_words()).to(self.authors.device)
        return self.mix(self.signals(tickets), tickets.authors) * has_words[:, None]


def _shares(uses: torch.Tensor) -> torch.Tensor:
    return F.normalize(uses + 0.1, p=1, dim=-1)


class FieldRouter(nn.Module):
    """A `FieldModel` for each of `config.fields`. `config.router` gives the sizes of their tables."""

    sketch: torch.Tensor

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        sizes, self.names = config.router, sorted(config.fields)  # as config.json has them
        self.models = nn.ModuleList(FieldModel(config.fields[name], sizes["fields"][name]) for name in self.names)
        self.register_buffer("sketch", torch.zeros(sizes["cells"], dtype=torch.int32))  # of the texts learnt

    def items(self) -> list[tuple[str, FieldModel]]:
        return list(zip(self.names, self.models.children(), strict=True))  # type: ignore[arg-type]
