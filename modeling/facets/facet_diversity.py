"""How many different things a text's facets say."""

from collections.abc import Sequence
from typing import Any

import torch

SAME_MEANING = 0.7  # the cosine above which two facets count as one, as "hospital" and "hospitals" do
READABLE = 0.4  # the cosine with its nearest word below which a facet means nothing that can be read


def distinct_meanings(model: Any, texts: Sequence[str]) -> float:
    """The mean number of a text's facets that are readable and repeat no earlier readable facet.

    A repeat is a facet close to an earlier one, or with the same nearest word. Noise would be distinct too, which is
    why a facet must also lie near some word.
    """
    facets = torch.from_numpy(model.encode_facets(texts)).to(model.device)  # (texts, K, dim)
    candidates = model.word_space.unit_vectors(model.word_space.is_content.nonzero()[:, 0])
    nearest = [(rows @ candidates.T).max(1) for rows in facets.flatten(0, 1).split(256)]
    cosines, words = (torch.cat(column).view(facets.shape[:2]) for column in zip(*nearest, strict=True))
    readable = cosines >= READABLE
    same = (facets @ facets.mT > SAME_MEANING) | (words[:, :, None] == words[:, None, :])
    repeats = (same & readable[:, :, None]).triu(1).any(1)
    return float((readable & ~repeats).sum(1).float().mean())
