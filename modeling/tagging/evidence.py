"""The record of held-out suggestions that a model keeps, from which thresholds are chosen."""

import logging

import torch
from torch.nn import functional as F

from ..models.tag_suggester import Evidence, TagSuggester
from .examples import Examples
from .sketch import has_sketched

logger = logging.getLogger(__name__)

EVIDENCE_KEPT = 6000  # documents, when models go on from one another


def record_evidence(
    evidence: Evidence,
    tags: torch.Tensor,
    chances: torch.Tensor,
    right: torch.Tensor,
    judged: Examples,
    names: list[str],
) -> None:
    ranks = torch.arange(tags.shape[1]).expand_as(tags)
    permilles, kept = (1000 * chances).floor(), chances > 0
    order = (tags * 1001 + permilles.long())[kept].argsort(stable=True)  # which undoes the grouping by document
    for name, values in {"tags": tags, "ranks": ranks, "permilles": permilles, "right": right}.items():
        setattr(evidence, name, values[kept][order].to(getattr(evidence, name).dtype))
    evidence.support.copy_(torch.from_numpy(judged.tagged(names).sum(0)))
    evidence.totals.copy_(torch.tensor([len(judged), sum(map(len, judged.keywords))]))


def carry_forward(suggester: TagSuggester, earlier: TagSuggester, dev: Examples) -> None:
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
