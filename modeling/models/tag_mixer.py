"""An independent probability for each tag, from the model's own score, a word model, the tag's name and its use.

A plain sum of the signals picks a shortlist for each text. A small network, fitted on documents that the signals did
not learn from, then gives each listed tag its probability.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from .cpu_kernels import top_scores

SHORTLIST = 24
NAMED = 0.6  # the share of a name from which a title counts as naming the tag
PARTNERS, SOURCES = 4, 6  # each of a text's best few tags speaks for the few that it is most often used with
HIDDEN = 32
HALF_LIVES = (torch.inf, 2000.0, 300.0)  # in documents: all of a tag's use, its recent use, and its latest
LOWEST_SCORE = -14.0
# The mixer's inputs. `shortlist` and `Usage` say what each is, and benchmarks/tag_features.py what each earns.
FEATURES = (
    *("own", "words", "name", "title", "best_own", "best_words", "stand_in"),
    *("share", "latest_trend", "rareness", "silence", "implied", "naming_precision", "name_missing"),
)
# Those of a mixer whose config does not name them. Its weights are for these, in this order.
FORMAT_2_FEATURES = (
    *("own", "words", "name", "title", "gap_to_best", "own_chance", "words_chance", "whole_name", "whole_title"),
    *("best_own", "best_words", "best_name", "expected_tags", "rough_chance", "rank", "stand_in"),
    *("share", "recent_trend", "latest_trend", "rareness", "companions", "silence"),
    *("implied", "naming_precision", "name_missing", "naming_recall"),
)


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
        # The titles that name each tag, and those of them whose document has it.
        self.register_buffer("named", torch.zeros(2, tags, dtype=torch.int32))

    def forward(self) -> dict[str, torch.Tensor]:
        """The features that are the same for every text, each (tags,)."""
        uses, documents = self.uses.float(), self.documents.float()
        share = (uses[0] + 0.1) / (documents[0] + 1)
        # Half a use at the usual share keeps a rare tag that happened not to occur lately from looking dead.
        trends = ((uses[1:] + 0.5) / (documents[1:] * share + 0.5)).log()
        usual = (self.companions.sum() + 1) / (uses[0].sum() + 1)
        return {
            "share": share.log() / 4,
            "recent_trend": trends[0] / 2,
            "latest_trend": trends[1] / 2,
            "rareness": (uses[0] + 1).rsqrt(),
            "companions": ((self.companions + usual) / (uses[0] + 1)).log(),  # how many tags its documents have
            "silence": (self.quiet * share - 2).clamp(min=0).log1p(),  # the uses missed since the last, beyond chance
        }

    def share_logits(self) -> torch.Tensor:
        return ((self.uses[0].float() + 0.1) / (self.documents[0].float() + 1)).logit(1e-6)

    def naming(self, tags: torch.Tensor, is_named: torch.Tensor) -> dict[str, torch.Tensor]:
        """How often a title that names each tag has it, and how often one that has it names it."""
        titles, right = self.named[:, tags]
        precision, recall = (right + 0.6) / (titles + 2), (right + 0.5) / (self.uses[0, tags] + 1)
        return {
            "naming_precision": precision.logit(1e-3) * is_named,
            "name_missing": recall * ~is_named,
            "naming_recall": recall,
        }

    def implied(self, tags: torch.Tensor, strengths: torch.Tensor) -> torch.Tensor:
        """How strongly the first of each text's `tags` imply each of them, as `battery` does `hardware`."""
        sources = tags[:, :SOURCES]
        votes = strengths[:, :SOURCES, None] * self.together[sources] / (self.uses[0, sources, None] + 1)
        return ((tags[..., None] == self.partners[sources].flatten(1)[:, None]) * votes.flatten(1)[:, None]).amax(-1)


def shortlist(signals: Signals, usage: Usage, count: int, names: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """The likeliest `count` tags by a plain sum (texts, count), and their features (texts, count, names)."""
    of_tags = usage()
    rough = (
        (signals.own + (2 * of_tags["recent_trend"] - of_tags["silence"]))
        .add_(signals.words, alpha=0.5)
        .addcmul_(signals.name, signals.name, value=4)
    )
    rough, tags = top_scores(rough, min(count, rough.shape[1]))
    own, words, name, title = (signal.gather(1, tags) for signal in signals)
    own, words = own.clamp(min=LOWEST_SCORE), words.clamp(min=LOWEST_SCORE)
    features = {
        "own": own / 4,
        "words": words / 4,
        "name": name**2,
        "title": title**2,
        "best_own": _best(own) / 2,
        "best_words": _best(words) / 4,
        "stand_in": torch.zeros_like(own),  # 1 where cross-fitting's stand-in gave the own score
        "implied": usage.implied(tags, torch.maximum(own.exp(), words.sigmoid())) ** 2,
        **{feature: values[tags] for feature, values in of_tags.items()},
        **usage.naming(tags, title > NAMED),
    }
    if tuple(names) == FORMAT_2_FEATURES:
        features |= _format_2_features(Signals(own, words, name, title), rough)
    return tags, torch.stack([features[feature] for feature in names], -1)


def _best(signal: torch.Tensor) -> torch.Tensor:
    return signal[:, :SHORTLIST].amax(1, keepdim=True).expand_as(signal)


def _format_2_features(listed: Signals, rough: torch.Tensor) -> dict[str, torch.Tensor]:
    own, words, name, title = listed
    return {
        "gap_to_best": (rough - _best(rough)).clamp(min=LOWEST_SCORE) / 4,
        "own_chance": own.exp(),
        "words_chance": words.sigmoid(),
        "whole_name": name**8,
        "whole_title": title**8,
        "best_name": _best(name),
        "expected_tags": words[:, :SHORTLIST].sigmoid().sum(1, keepdim=True).log1p().expand_as(words),
        "rough_chance": (rough - rough[:, :SHORTLIST].logsumexp(1, keepdim=True)).exp(),
        "rank": torch.arange(1, own.shape[1] + 1, device=own.device).reciprocal().expand_as(own),
    }


def probabilities_of(logits: torch.Tensor, is_exclusive: bool) -> torch.Tensor:
    """Where a text has just one tag, the shortlist's share 1 with the chance that it is none of them."""
    if not is_exclusive:
        return logits.sigmoid()
    return (logits - F.pad(logits[:, :SHORTLIST], (0, 1)).logsumexp(1, keepdim=True)).exp()


class Mixer(nn.Module):
    """A logistic regression, and one hidden layer that corrects it as far as the evidence allows."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = list(names)  # of its features
        self.linear = nn.Linear(len(names), 1)
        self.hidden = nn.Linear(len(names), HIDDEN)
        self.correction = nn.Linear(HIDDEN, 1, bias=False)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = features.to(self.linear.weight.dtype)
        return (self.linear(features) + self.correction(F.silu(self.hidden(features)))).squeeze(-1).float()
