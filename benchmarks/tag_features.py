"""What each of the tag mixer's features earns: it is fitted without each in turn, and judged on later documents.

python benchmarks/tag_features.py DATA... [--without FEATURE...]

Only train splits are read. The last documents of one with dates, or else a random part, stand for the later ones.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import torch
from torch.nn import functional as F

from keygen2vec import Corpus, train
from keygen2vec.data.selection import usable_for_training
from keygen2vec.models.tag_mixer import FEATURES, SHORTLIST
from keygen2vec.models.tag_suggester import TagSuggester
from keygen2vec.tagging import fitting
from keygen2vec.tagging.mixer import Shortlists, first_mixer, fit_mixer

LEARNT, LATER = 8000, 1000


def shortlists(data: Path) -> tuple[Shortlists, Shortlists]:
    """Those that training fitted the mixer to, and those of the later documents."""
    corpus = usable_for_training(Corpus.of(data, split="train"))
    rows = np.arange(len(corpus)) if corpus.authors else np.random.default_rng(0).permutation(len(corpus))
    later = corpus.select(rows[-min(LATER, len(rows) // 4) :])
    with (
        TemporaryDirectory() as folder,
        mock.patch.object(fitting, "fit_mixer", wraps=fit_mixer) as fit,
    ):
        model = train(corpus.select(rows[: -len(later)][-LEARNT:]), folder, preset="fast")
    assert isinstance(model.suggester, TagSuggester)
    with torch.no_grad():
        parts = [
            fitting.shortlists_of(model, model.suggester, later.select(batch), own)
            for batch, _, _, own in model.own_scores(later.texts, SHORTLIST, 256)
        ]
    return fit.call_args.args[1], Shortlists(*map(torch.cat, zip(*parts, strict=True)))


def scores(fitted: Shortlists, later: Shortlists, names: list[str]) -> tuple[float, float]:
    """The share of right first tags, and the log loss of a document."""
    columns = [FEATURES.index(name) for name in names]
    mixer = fit_mixer(first_mixer(names), fitted._replace(features=fitted.features[..., columns]), is_exclusive=False)
    logits, right = mixer(later.features[..., columns]).detach(), later.right.float()
    loss = F.binary_cross_entropy_with_logits(logits, right, reduction="sum") / len(right)
    return float(right.gather(1, logits.argmax(1, keepdim=True)).mean()), float(loss)


def compare(corpora: list[tuple[Shortlists, Shortlists]], trials: list[list[str]]) -> None:
    whole = np.array([scores(*lists, list(FEATURES)) for lists in corpora])
    print(f"all features: first tag right {whole[:, 0].round(3)}")
    for left_out in trials:
        found = np.array([scores(*lists, [name for name in FEATURES if name not in left_out]) for lists in corpora])
        right, loss = found[:, 0] - whole[:, 0], 100 * (found[:, 1] / whole[:, 1] - 1)
        print(
            f"without {' '.join(left_out)}: first tag {right.mean():+.4f}, log loss {loss.mean():+.2f}% {loss.round(1)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--without", nargs="+", choices=FEATURES, help="leave out these together")
    args = parser.parse_args()
    compare(list(map(shortlists, args.data)), [args.without] if args.without else [[name] for name in FEATURES])


if __name__ == "__main__":
    main()
