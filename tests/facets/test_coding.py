import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch.nn.functional import normalize

from keygen2vec.models.facet_scores import sparse_coding_score, weigh_facets
from keygen2vec.models.facet_summary import choose_by_coverage, sentence_worth
from keygen2vec.models.sparse_coding import TRAINING_STEPS, rebuilding_errors, redundancy, solve_coefficients
from keygen2vec.models.word_space import Words

X, Y, Z = torch.eye(3)


def batch(*vectors):
    return torch.stack(vectors)[None]


@pytest.mark.parametrize(("steps", "tolerance"), [(TRAINING_STEPS, 5e-3), (300, 1e-5)])
@pytest.mark.parametrize("length", [0.4, 1.0, 3.0])
def test_the_solver_reaches_scipys_optimum(steps, tolerance, length):
    torch.manual_seed(0)
    shared = torch.randn(3, 1, 12)
    facets = length * normalize(shared + torch.randn(3, 6, 12), dim=-1).double()
    facets[0, 1], facets[1, 2] = facets[0, 0], 0  # a repeated facet and a dead one
    words = normalize(shared + torch.randn(3, 4, 12), dim=-1).double()
    solved = solve_coefficients(facets @ facets.mT, facets @ words.mT, steps=steps)
    assert solved.min() >= 0 and 0 < solved.max() <= 1
    for text, word in np.ndindex(3, 4):

        def objective(m, f=facets[text].numpy(), w=words[text, word].numpy()):  # noqa: B008
            return np.square(m @ f - w).sum() + 0.4 * m.sum()

        optimum = minimize(objective, np.zeros(6), bounds=[(0, 1)] * 6, tol=1e-12).fun
        assert objective(solved[text, :, word].numpy()) == pytest.approx(optimum, abs=tolerance)


def test_sparse_coding_mixes_facets_and_kmeans_takes_one():
    words = batch(X, (X + Y) / 2**0.5, Z, -X, 0 * X)
    assert rebuilding_errors(batch(X, Y), words)[0].tolist() == pytest.approx([0.04, 0.08, 1, 1, 0], abs=1e-5)
    assert rebuilding_errors(batch(X, Y), words, loss="kmeans")[0].tolist() == pytest.approx(
        [0, 0.5, 1, 1, 0], abs=1e-5
    )


def test_the_gradient_holds_the_coefficients_constant():
    facets = batch(X).requires_grad_()
    rebuilding_errors(facets, batch(0.6 * X + 0.8 * Y)).sum().backward()
    assert facets.grad[0, 0].tolist() == pytest.approx([2 * 0.4 * (0.4 - 0.6), 2 * 0.4 * -0.8, 0], abs=1e-5)


def test_only_close_facets_are_redundant():
    assert redundancy(torch.cat([batch(X, Y), batch(X, X)])).tolist() == pytest.approx([0, 0.7**2 / 2])


def test_a_spare_facet_gets_no_weight_and_so_does_not_count_in_sc():
    weights = weigh_facets(batch(X, Y), X[None])
    assert weights[0].tolist() == pytest.approx([1, 0], abs=1e-3)
    alike = torch.full((1, 2), 0.5)
    assert sparse_coding_score(batch(X, Y), batch(X, Z), alike, alike).item() == pytest.approx(0.48)
    assert sparse_coding_score(batch(X, Y), batch(X, Z), weights, weights).item() == pytest.approx(0.96, abs=1e-3)


def test_coverage_takes_what_is_still_uncovered():
    cover = torch.tensor([[1.0, 1, 0], [1, 0.9, 0], [0, 0, 1]])
    assert choose_by_coverage(cover, torch.ones(3), 2) == [0, 2]
    assert choose_by_coverage(cover, torch.ones(3), 9, torch.tensor([1.0, 2, 1])) == [1, 2, 0]


def test_a_facet_far_from_every_word_gets_a_gradient_only_under_a_low_sparsity():
    for sparsity, moves in ((0.4, False), (0.02, True)):
        facets = batch(X).requires_grad_()
        rebuilding_errors(facets, batch(0.1 * X + Y), sparsity=sparsity).sum().backward()
        assert bool(facets.grad.any()) == moves


@pytest.mark.parametrize(("short_cover", "chosen"), [(0.7, 1), (0.95, 0)])
def test_a_fragment_beats_a_full_sentence_only_by_covering_nearly_as_much(short_cover, chosen):
    sentences = [Words(["word"] * n, torch.ones(n, 3), torch.ones(n), torch.zeros(n, dtype=bool)) for n in (3, 20)]
    cover = torch.tensor([[short_cover], [1.0]])
    assert choose_by_coverage(cover, torch.ones(1), 1, sentence_worth(sentences, None), floor=0.0) == [chosen]
