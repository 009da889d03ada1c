"""Whether facets foresee what is said nearby, or only copy their text."""

from typing import Any

import torch
from datasets import Dataset
from sklearn.metrics import roc_auc_score

from ..models.text_model import pad


@torch.no_grad()
def foresight(model: Any, examples: Dataset) -> dict[str, float]:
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
