"""Going on from an earlier model without harm: telling corrections from a fair sample, and comparing old with new."""

import logging
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_heads import TagSoftmax
from .record import Trial, falls_short
from .seen import unseen_rows

logger = logging.getLogger(__name__)

TAGS = "tags"
SURE = 0.8
MOST_OF_THEM = 0.8  # of an earlier model's documents: with as many given again, nothing can be forgotten
FAIR_SHARE = 0.6  # of the right answers that a model expects, under which a sample was chosen for its mistakes


@dataclass(frozen=True)
class Comparison:
    """Two models, on documents that neither has learnt.

    Args:
        part: "tags", or a field.
        documents: how many those were.
        earlier, new: for each model, the share whose first tag or whose value was right.
    """

    part: str
    documents: int
    earlier: float
    new: float

    @property
    def is_worse(self) -> bool:
        return self.new < self.earlier

    def __str__(self) -> str:
        what = "the first tag" if self.part == TAGS else self.part
        return (
            f"On {self.documents:,} documents that neither model had learnt, {what} was right for {self.new:.1%} "
            f"with the new model, and for {self.earlier:.1%} with the earlier one."
        )


def compare_models(earlier: KeyGen2VecModel, new: KeyGen2VecModel, corpus: Corpus) -> list[Comparison]:
    """How two models do on the tags, and on each field that both have.

    Args:
        earlier, new: models from `train`.
        corpus: labelled documents. Those that either model has learnt are left out.
    """
    corpus = corpus.select(np.intersect1d(unseen_rows(earlier, corpus), unseen_rows(new, corpus)))
    before, after = Trial.of(earlier, corpus), Trial.of(new, corpus)
    parts = {TAGS: [trial.right[after.is_tagged(), :1].any(1) for trial in (before, after)]}
    for name in sorted(before.fields.keys() & after.fields.keys()):
        parts[name] = [trial.fields[name].right[after.fields[name].given != ""] for trial in (before, after)]
    return [
        Comparison(part, old.size, float(old.mean()), float(own.mean()))
        for part, (old, own) in parts.items()
        if old.size
    ]


def note_comparison(model: KeyGen2VecModel, comparison: Comparison) -> None:
    """Say how the models compare, and keep that in the new one's config."""
    kept = "earlier" if comparison.is_worse else "new"
    model.config.renewal = [*model.config.renewal, asdict(comparison) | {"kept": kept}]
    logger.info(f"{comparison}{' So the earlier one stays for that.' * comparison.is_worse}")


@torch.no_grad()
def restrain_new_tags(model: KeyGen2VecModel, new: torch.Tensor, contexts: torch.Tensor, fair: torch.Tensor) -> None:
    """A new tag lies right on its few documents, far nearer than trained tags do, and would win their whole topic.

    So lower its bias until its scores for the `contexts` of earlier documents add up to at most its `fair` amount.
    """
    if not isinstance(head := model.head, TagSoftmax):
        return
    logits = head.output(contexts.to(model.device)).float().cpu()
    odds, allowed = logits[:, new] - logits[:, ~new].logsumexp(1, keepdim=True), fair[new].log()
    shift = torch.zeros_like(allowed)
    for _ in range(10):
        shift = (shift + allowed - F.logsigmoid(odds + shift).logsumexp(0)).clamp(max=0)
    head.output.linear.bias[new] += shift.to(head.output.linear.bias)


def are_corrections(part: str, probabilities: np.ndarray, right: np.ndarray) -> bool:
    """Whether new documents were chosen for the earlier model's mistakes, by its first answer for each.

    So they are, too, where it was left to apply what it was sure of, and people labelled only the rest and its errors.
    """
    samples = (np.ones_like(right), probabilities >= SURE)
    is_unfair = any(falls_short(right[own].sum(), own.sum(), probabilities[own].sum(), FAIR_SHARE) for own in samples)
    if not (is_unfair or (len(right) and not right.any())):
        return False
    logger.info(
        f"{part}: the earlier model gets {(~right).sum():,} of {len(right):,} new documents wrong, so they are taken "
        "as corrections. Those are no fair test, and the record of trust stays as it was."
    )
    return True
