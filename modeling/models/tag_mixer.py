"""An independent probability for each tag, from the model's own score, a word model, the tag's name and its use.

A plain sum of the signals picks a shortlist for each text. A small network, fitted on documents that the signals did
not learn from, then gives each listed tag its probability.
"""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from .top_scores import top_scores

SHORTLIST = 24
FEATURES = 26
NAMED = 0.6  # the share of a name from which a title counts as naming the tag
PARTNERS, SOURCES = 4, 6  # each of a text's best few tags speaks for the few that it is most often used with
STAND_IN = 15  # the feature that is 1 where a stand-in gave the own score, which happens in training only
HIDDEN = 32
HALF_LIVES = (torch.inf, 2000.0, 300.0)  # in documents: all of a tag's use, its recent use, and its latest
LOWEST_SCORE = -14.0


class Signals(NamedTuple):
    """What is known of each (text, tag) pair, all (texts, tags)."""

    own: torch.Tensor  # the log of the model's own score
    words: torch.Tensor  # the word model's logit
    name: torch.Tensor  # the share of the tag's name that is in the text
    title: torch.Tensor  # and in its first line


class Usage(nn.Module):
    """How many documents had each tag, counted once for each of HALF_LIVES, and how many tags those documents had."""

    uses: torch.Tensor
    documents: torch.Tensor
    companions: torch.Tensor
    quiet: torch.Tensor
    partners: torch.Tensor
    together: torch.Tensor
    named: torch.Tensor

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.register_buffer("uses", torch.zeros(len(HALF_LIVES), tags))
        self.register_buffer("documents", torch.zeros(len(HALF_LIVES), 1))
        self.register_buffer("companions", torch.zeros(tags))
        self.register_buffer("quiet", torch.zeros(tags))  # the documents since its last use
        self.register_buffer("partners", torch.zeros(tags, PARTNERS, dtype=torch.int32))
        self.register_buffer("together", torch.zeros(tags, PARTNERS, dtype=torch.int32))  # documents with both
        self.register_buffer(
            "named", torch.zeros(2, tags, dtype=torch.int32)
        )  # titles that name it; those that have it

    def forward(self) -> torch.Tensor:
        """(tags, 6): the log share of documents, its two recent changes, thinness, companions, and silence."""
        uses, documents = self.uses.float(), self.documents.float()
        share = (uses[0] + 0.1) / (documents[0] + 1)
        # Half a use at the usual share keeps a rare tag that happened not to occur lately from looking dead.
        trends = ((uses[1:] + 0.5) / (documents[1:] * share + 0.5)).log()
        usual = (self.companions.sum() + 1) / (uses[0].sum() + 1)
        companions = ((self.companions + usual) / (uses[0] + 1)).log()
        silence = (self.quiet * share - 2).clamp(min=0).log1p()  # the uses missed since the last, beyond chance
        return torch.stack([share.log() / 4, *trends / 2, (uses[0] + 1).rsqrt(), companions, silence], 1)

    def share_logits(self) -> torch.Tensor:
        return ((self.uses[0].float() + 0.1) / (self.documents[0].float() + 1)).logit(1e-6)

    def naming(self, tags: torch.Tensor, is_named: torch.Tensor) -> list[torch.Tensor]:
        """How often a title that names each tag has it, and how often one that has it names it."""
        titles, right = self.named[:, tags]
        precision, recall = (right + 0.6) / (titles + 2), (right + 0.5) / (self.uses[0, tags] + 1)
        return [precision.logit(1e-3) * is_named, recall * ~is_named, recall]

    def implied(self, tags: torch.Tensor, strengths: torch.Tensor) -> torch.Tensor:
        """How strongly the first of each text's `tags` imply each of them, as `battery` does `hardware`."""
        sources = tags[:, :SOURCES]
        votes = strengths[:, :SOURCES, None] * self.together[sources] / (self.uses[0, sources, None] + 1)
        return ((tags[..., None] == self.partners[sources].flatten(1)[:, None]) * votes.flatten(1)[:, None]).amax(-1)


def shortlist(signals: Signals, usage: Usage, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The likeliest `count` tags by a plain sum (texts, count), and their features (texts, count, FEATURES)."""
    of_tags = usage()
    rough = (
        (signals.own + (2 * of_tags[:, 1] - of_tags[:, 5]))
        .add_(signals.words, alpha=0.5)
        .addcmul_(signals.name, signals.name, value=4)
    )
    rough, tags = top_scores(rough, min(count, rough.shape[1]))
    own, words, name, title = (signal.gather(1, tags) for signal in signals)
    own, words = own.clamp(min=LOWEST_SCORE), words.clamp(min=LOWEST_SCORE)

    def best(signal: torch.Tensor) -> torch.Tensor:
        return signal[:, :SHORTLIST].amax(1, keepdim=True).expand_as(signal)

    expected = words[:, :SHORTLIST].sigmoid().sum(1, keepdim=True).expand_as(words)
    features = [
        *(own / 4, words / 4, name**2, title**2, (rough - best(rough)).clamp(min=LOWEST_SCORE) / 4),
        *(own.exp(), words.sigmoid(), name**8, title**8),
        *(best(own) / 2, best(words) / 4, best(name), expected.log1p()),
        (rough - rough[:, :SHORTLIST].logsumexp(1, keepdim=True)).exp(),
        torch.arange(1, tags.shape[1] + 1, device=tags.device).reciprocal().expand_as(own),
        torch.zeros_like(own),  # STAND_IN
    ]
    implied = usage.implied(tags, torch.maximum(own.exp(), words.sigmoid()))
    last = [implied**2, *usage.naming(tags, title > NAMED)]
    return tags, torch.cat([torch.stack(features, -1), of_tags[tags], torch.stack(last, -1)], -1)


class Mixer(nn.Module):
    """A logistic regression, and one hidden layer that corrects it as far as the evidence allows."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(FEATURES, 1)
        self.hidden = nn.Linear(FEATURES, HIDDEN)
        self.correction = nn.Linear(HIDDEN, 1, bias=False)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = features.to(self.linear.weight.dtype)
        return (self.linear(features) + self.correction(F.silu(self.hidden(features)))).squeeze(-1).float()
