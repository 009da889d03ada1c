"""Times the sparse-coding solver against the 60 RMSprop steps that the method was published with.

    python benchmarks/facet_solver.py [MODEL TEXT_FILE]

With a multi-facet model and an article, the problems are real: each sentence's facets against its neighbours' words.
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from keygen2vec import load_model
from keygen2vec.models.modeling_multifacet import read_words
from keygen2vec.models.sparse_coding import SPARSITY, TRAINING_STEPS, solve_coefficients
from keygen2vec.text.sentences import split_sentences

BATCH, FACETS, WORDS, DIM = 200, 10, 30, 300


def rmsprop(shape: tuple[int, ...], gradient: Callable[[Tensor], Tensor]) -> Tensor:
    """With the gradient written out, which is faster than autograd and so kinder to this side."""
    coefficients, mean_square = torch.randn(shape), torch.zeros(shape)
    for _ in range(60):
        slope = gradient(coefficients)
        mean_square.mul_(0.99).addcmul_(slope, slope, value=0.01)
        coefficients.addcdiv_(slope, mean_square.sqrt().add_(1e-8), value=-0.05).clamp_(0, 1)
    return coefficients


def published(facets: Tensor, words: Tensor) -> Tensor:
    shape = (*facets.shape[:2], words.shape[1])
    return rmsprop(shape, lambda m: (facets @ (m.mT @ facets - words).mT).add_(SPARSITY / 2))


def published_on_gram(facets: Tensor, words: Tensor) -> Tensor:
    gram, pull = facets @ facets.mT, SPARSITY / 2 - facets @ words.mT
    return rmsprop(pull.shape, lambda m: torch.baddbmm(pull, gram, m))


def ours(facets: Tensor, words: Tensor) -> Tensor:
    return solve_coefficients(facets @ facets.mT, facets @ words.mT, steps=TRAINING_STEPS)


def objective(coefficients: Tensor, facets: Tensor, words: Tensor) -> float:
    errors = (coefficients.mT @ facets - words).square().sum(2) + SPARSITY * coefficients.sum(1)
    return float(errors.mean())


def synthetic_problems() -> tuple[Tensor, Tensor]:
    """Facets and words scattered around five shared centres, so that the facets are correlated."""
    centres = torch.randn(BATCH, 5, DIM)
    facets, words = (centres[:, torch.randint(5, (n,))] + torch.randn(BATCH, n, DIM) for n in (FACETS, WORDS))
    return normalize(facets, dim=-1), normalize(words, dim=-1)


def real_problems(model_name: str, article: str) -> tuple[Tensor, Tensor]:
    model = load_model(model_name, "multifacet").cpu()
    sentences = split_sentences(Path(article).read_text(encoding="utf-8"))[: BATCH + 2]
    content = [words.unit_vectors[~words.is_stop] for words in read_words(model, sentences)]
    contexts = [torch.cat(pair)[:WORDS] for pair in zip(content, content[2:], strict=False)]
    return torch.from_numpy(model.encode_facets(sentences[1:-1])), torch.nn.utils.rnn.pad_sequence(contexts, True)


def main() -> None:
    torch.manual_seed(0)
    facets, words = real_problems(*sys.argv[1:]) if sys.argv[1:] else synthetic_problems()
    solvers = {"60 RMSprop steps": published, "the same on the Gram matrix": published_on_gram, "ours": ours}
    seconds = {name: min(timeit.repeat(partial(s, facets, words), number=1, repeat=9)) for name, s in solvers.items()}
    print(f"{'solver':28} {'ms':>7} {'x ours':>7} {'objective':>10}")
    for name, solver in solvers.items():
        reached = objective(solver(facets, words), facets, words)
        print(f"{name:28} {1000 * seconds[name]:7.1f} {seconds[name] / seconds['ours']:7.1f} {reached:10.5f}")


if __name__ == "__main__":
    main()
