"""What a model keeps of its past: its suggestions for held-out documents, and a sketch of the texts that it learnt."""

import logging

import numpy as np
import torch
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..data.selection import text_key
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import Evidence, PassThrough, TagSuggester
from .tag_matrix import tag_matrix

logger = logging.getLogger(__name__)

EVIDENCE_KEPT = 6000  # documents, when models go on from one another
DOCUMENTS_PER_CELL = 5  # and at least half as many
FEWEST_CELLS = 32
LEARNT_SHARE = 0.1
DEVIATIONS = 2.5  # by which the estimate must pass what new documents would give


def record_evidence(
    evidence: Evidence,
    tags: torch.Tensor,
    chances: torch.Tensor,
    right: torch.Tensor,
    judged: Corpus,
    names: list[str],
) -> None:
    ranks = torch.arange(tags.shape[1]).expand_as(tags)
    permilles, kept = (1000 * chances).floor(), chances > 0
    order = (tags * 1001 + permilles.long())[kept].argsort(stable=True)  # which undoes the grouping by document
    for name, values in {"tags": tags, "ranks": ranks, "permilles": permilles, "right": right}.items():
        setattr(evidence, name, values[kept][order].to(getattr(evidence, name).dtype))
    evidence.support.copy_(torch.from_numpy(tag_matrix(judged.tags, names).sum(0)))
    evidence.totals.copy_(torch.tensor([len(judged), sum(map(len, judged.tags))]))


def carry_forward(suggester: TagSuggester, earlier: TagSuggester, dev: Corpus) -> None:
    """Add the earlier model's evidence to the new, or put it in the new one's place if that is no fair test."""
    new, old = suggester.evidence, earlier.evidence
    support = F.pad(old.support, (0, len(new.support) - len(old.support)))
    if has_sketched(earlier.sketch, dev.texts):
        logger.info("The earlier model has learnt from many of the held-out documents, so its calibration stays.")
        suggester.mixer, suggester.by_name, suggester.evidence = earlier.mixer, earlier.by_name, old
        suggester.familiarity.bounds, old.support = earlier.familiarity.bounds, support
        suggester.doubts = F.pad(earlier.doubts, (0, len(support) - len(earlier.doubts)))
        return
    share = min(1.0, (EVIDENCE_KEPT - int(new.totals[0])) / int(old.totals[0]))
    weight = share * old.totals[0] / (share * old.totals[0] + new.totals[0])
    suggester.familiarity.bounds.lerp_(earlier.familiarity.bounds, weight)
    suggester.by_name = earlier.by_name if weight > 0.5 else suggester.by_name
    kept = torch.rand(len(old.tags), generator=torch.Generator().manual_seed(0)) < share
    for name in ("tags", "ranks", "permilles", "right"):
        setattr(new, name, torch.cat([getattr(old, name)[kept], getattr(new, name)]))
    right = torch.bincount(new.tags[new.right], minlength=len(support))
    new.support = torch.maximum(new.support + (share * support).round(), right).int()
    new.totals += (share * old.totals).round().long()


def has_learnt(model: KeyGen2VecModel, texts: list[str]) -> bool:
    """Whether the model learnt from a good part of `texts`. One with no calibration is taken to have."""
    return isinstance(model.suggester, PassThrough) or has_sketched(model.suggester.sketch, texts)


def sketch_texts(texts: list[str], earlier: torch.Tensor | None = None) -> torch.Tensor:
    """A count sketch (Charikar et al., 2002): each text adds 1 or -1 to a cell that it shares with several others.

    One text's sign is lost among theirs, and the signs of many add up.
    """
    size = max(FEWEST_CELLS, 2 ** (len(texts) // DOCUMENTS_PER_CELL).bit_length())
    # Sizes are powers of two, so copies of an earlier sketch side by side are a larger sketch of the same documents.
    sketch = np.zeros(size, np.int32) if earlier is None else np.resize(earlier.numpy(), max(size, len(earlier)))
    np.add.at(sketch, *_cells_and_signs(texts, len(sketch)))
    return torch.from_numpy(sketch)


def has_sketched(sketch: torch.Tensor, texts: list[str]) -> bool:
    """Whether a good part of `texts` went into `sketch`. A few dozen texts are too few to tell."""
    values = sketch.cpu().double().numpy()
    cells, signs = _cells_and_signs(texts, len(values))
    noise = np.sqrt(np.square(values[cells]).sum())
    return bool(signs @ values[cells] > max(LEARNT_SHARE * len(cells), DEVIATIONS * noise))


def _cells_and_signs(texts: list[str], size: int) -> tuple[np.ndarray, np.ndarray]:
    keys = np.unique(np.fromiter((text_key(text, seed=1) for text in texts), np.uint64, len(texts)))
    return (keys % size).astype(np.int64), 2 * (keys >> 63).astype(np.int32) - 1
