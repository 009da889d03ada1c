"""Extractive summaries: the few sentences whose facets best cover a document's words."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from .word_space import Words

MAX_WORDS = 2048  # with this, a book's memory and time grow only in step with its length
_ROWS_AT_ONCE = 1024
# These are ours, not from Chang et al. They were chosen on CNN's validation articles.
LOOSE_COVER = 0.3  # a facet at a lower cosine does not cover a word at all
LENGTH_OFFSET = 20  # keeps the discount for length from favouring fragments
LATE_POSITION = 30  # from here on, all positions are alike
REPEAT_CREDIT = 0.5  # for covering a word that is covered already: a good summary stays on the main subject
QUOTE_WORTH = 0.7
_QUOTE_MARKS = frozenset('"“”„«»「」')


def document_words(sentences: Sequence[Words], *, by_spread: bool = False) -> tuple[Tensor, Tensor]:
    """The unit vectors of a document's heaviest distinct words, and their weights.

    A weight is the count times the SIF weight, as in Chang et al. `by_spread` favours words of many sentences.
    """
    counts = Counter[str]()
    found: dict[str, tuple[Words, int]] = {}
    for words in sentences:
        spellings = list(map(str.lower, words.spellings))
        counts.update(set(spellings) if by_spread else spellings)
        for place, spelling in enumerate(spellings):
            found.setdefault(spelling, (words, place))
    sif_of = {word: float(words.sif[place]) for word, (words, place) in found.items()}
    weights = {
        word: math.log(counts[word] + 0.1) * sif**0.5 if by_spread else counts[word] * sif
        for word, sif in sif_of.items()
    }
    kept = sorted(weights, key=lambda word: (-weights[word], word))[:MAX_WORDS]
    rows = [words.vectors[place] for words, place in map(found.__getitem__, kept)]
    vectors = torch.stack(rows) if rows else sentences[0].vectors
    return functional.normalize(vectors, dim=-1), vectors.new_tensor([weights[word] for word in kept])


def sentence_worth(sentences: Sequence[Words], positions: Sequence[int] | None) -> Tensor:
    """Coverage alone favours long sentences, so gains are divided by the root of the length, and of the position."""
    lengths = torch.tensor([sum(word[0].isalnum() for word in words.spellings) for words in sentences])
    lateness = 1 if positions is None else 1 + torch.tensor(positions).clamp_max(LATE_POSITION)
    return ((lengths + LENGTH_OFFSET) * lateness).rsqrt()


def centrality(sentences: Sequence[Words]) -> Tensor:
    """Higher for a sentence whose word pairs recur in others, as key phrases do, and lower for a quotation."""
    pairs = list(map(_word_pairs, sentences))
    uses = Counter(pair for own in pairs for pair in own)
    recurring = [sum(math.log(uses[pair]) * sif for pair, sif in own.items()) for own in pairs]
    plainness = [1.0 if _QUOTE_MARKS.isdisjoint(words.spellings) else QUOTE_WORTH for words in sentences]
    return (1 + torch.tensor(recurring)) ** 0.2 * torch.tensor(plainness)


def _word_pairs(words: Words) -> dict[tuple[str, str], float]:
    """Each pair of neighbouring words, with the SIF weight of the rarer."""
    pairs = pairwise(zip(map(str.lower, words.spellings), words.sif.tolist(), strict=True))
    return {(a, b): max(first, second) for (a, first), (b, second) in pairs if a[0].isalnum() and b[0].isalnum()}


def choose_by_coverage(
    cover: Tensor,
    weights: Tensor,
    count: int,
    worth: Tensor | None = None,
    floor: float = -1.0,
    repeat_credit: float = 0.0,
) -> list[int]:
    """Greedily, the rows that most raise the weighted sum of each word's best cover.

    `cover` is (sentences, words). Each sentence's gain is multiplied by its `worth`, if that is given, and each
    word's cover starts at `floor`. The defaults give the objective of Chang et al.
    """
    best = torch.full_like(weights, floor)

    def raised() -> Tensor:
        return torch.cat([(rows - best).relu() @ weights for rows in cover.split(_ROWS_AT_ONCE)])

    chosen: list[int] = []
    alone = raised()
    for _ in range(min(count, len(cover))):
        gains = raised() ** (1 - repeat_credit) * alone**repeat_credit  # a mere repeat gains nothing
        gains = gains if worth is None else gains * worth.to(gains.device)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        best = torch.maximum(best, cover[chosen[-1]])
    return chosen
