"""Scores that need no labels: whether facets predict what is said nearby, and whether they differ from each other."""

from collections.abc import Sequence

import torch
from datasets import Dataset
from sklearn.metrics import roc_auc_score

from ..models.modeling_multifacet import MultiFacetModel
from ..models.text_model import pad

SAME_MEANING = 0.7  # the cosine above which two facets count as one, as "hospital" and "hospitals" do
READABLE = 0.4  # the cosine with its nearest word below which a facet means nothing that can be read


@torch.no_grad()
def foresight(model: MultiFacetModel, examples: Dataset) -> dict[str, float]:
    """The chance that a word of a text's context lies closer than a word of another text's context (the AUC).

    It is given for the text's facets, and for its own words in their place. Words of the text itself are left out.
    """
    rows, space = examples[:], model.word_space
    others = rows["context_ids"][len(examples) // 2 :] + rows["context_ids"][: len(examples) // 2]
    facets = torch.cat(
        [
            model(*(part.to(model.device) for part in pad(batch["input_ids"], model.config.pad_token_id))).facets
            for batch in examples.iter(128)
        ]
    )
    is_nearby: list[bool] = []
    closeness: dict[str, list[float]] = {"foresight": [], "foresight_of_own_words": []}
    for own_facets, own, *contexts in zip(facets, rows["own_ids"], rows["context_ids"], others, strict=True):
        nearby, elsewhere = ([word for word in context if word not in own] for context in contexts)
        is_nearby += [True] * len(nearby) + [False] * len(elsewhere)
        words, own_words = (
            space.unit_vectors(torch.tensor(ids, dtype=torch.long, device=model.device))
            for ids in (nearby + elsewhere, own)
        )
        for found, vectors in zip(closeness.values(), (own_facets, own_words), strict=True):
            found += (words @ vectors.T).amax(1).tolist()
    if len(set(is_nearby)) < 2:
        return {}
    return {name: float(roc_auc_score(is_nearby, found)) for name, found in closeness.items()}


def distinct_meanings(model: MultiFacetModel, texts: Sequence[str]) -> float:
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
