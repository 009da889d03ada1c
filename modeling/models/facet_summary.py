"""Extractive summaries: the few sentences whose facets best cover a document's words."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .word_space import Words

MAX_WORDS = 2048  # with this, a book's memory and time grow only in step with its length
_ROWS_AT_ONCE = 1024
# These three are ours, not from Chang et al. They were chosen on CNN's validation articles.
LOOSE_COVER = 0.3  # a facet at a lower cosine does not cover a word at all
LENGTH_OFFSET = 20  # keeps the discount for length from favouring fragments
LATE_POSITION = 30  # from here on, all positions are alike


def document_words(sentences: Sequence[Words]) -> tuple[Tensor, Tensor]:
    """The unit vectors of a document's heaviest distinct words, and their weights: count times rarity."""
    counts = Counter[str]()
    found: dict[str, tuple[Words, int]] = {}
    for words in sentences:
        for place, spelling in enumerate(map(str.lower, words.spellings)):
            counts[spelling] += 1
            found.setdefault(spelling, (words, place))
    weights = {word: counts[word] * float(words.rarity[place]) for word, (words, place) in found.items()}
    kept = sorted(weights, key=lambda word: (-weights[word], word))[:MAX_WORDS]
    rows = [words.vectors[place] for words, place in map(found.__getitem__, kept)]
    vectors = torch.stack(rows) if rows else sentences[0].vectors
    return functional.normalize(vectors, dim=-1), vectors.new_tensor([weights[word] for word in kept])


def sentence_worth(sentences: Sequence[Words], positions: Sequence[int] | None) -> Tensor:
    """Coverage alone favours long sentences, so gains are divided by the root of the length, and of the position."""
    lengths = torch.tensor([sum(word[0].isalnum() for word in words.spellings) for words in sentences])
    lateness = 1 if positions is None else 1 + torch.tensor(positions).clamp_max(LATE_POSITION)
    return ((lengths + LENGTH_OFFSET) * lateness).rsqrt()


def choose_by_coverage(
    cover: Tensor, weights: Tensor, count: int, worth: Tensor | None = None, floor: float = -1.0
) -> list[int]:
    """Greedily, the rows that most raise the weighted sum of each word's best cover.

    `cover` is (sentences, words). Each sentence's gain is multiplied by its `worth`, if that is given, and each
    word's cover starts at `floor`. The defaults give the objective of Chang et al.
    """
    best = torch.full_like(weights, floor)
    chosen: list[int] = []
    for _ in range(min(count, len(cover))):
        gains = torch.cat([(rows - best).relu() @ weights for rows in cover.split(_ROWS_AT_ONCE)])
        gains = gains if worth is None else gains * worth.to(gains.device)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        best = torch.maximum(best, cover[chosen[-1]])
    return chosen
