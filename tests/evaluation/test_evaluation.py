import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from keygen2vec import UserError
from keygen2vec.evaluation.clustering import score_clustering
from keygen2vec.evaluation.tagging import score_tagging


def test_separate_topics_score_one():
    scores = score_clustering(np.eye(3).repeat(5, axis=0), "aaaaabbbbbccccc", runs=2)
    assert scores == pytest.approx(
        {"purity": 1, "nmi": 1, "pair_f1": 1, "purity_std": 0, "nmi_std": 0, "pair_f1_std": 0}
    )


def test_clustering_follows_the_papers_protocol():
    vectors, topics = np.random.default_rng(0).normal(size=(120, 8)), np.arange(120) % 6
    runs = [KMeans(6, init="random", n_init=10, max_iter=50, random_state=seed).fit(vectors) for seed in range(3, 13)]
    expected = [normalized_mutual_info_score(topics, run.labels_) for run in runs]
    scores = score_clustering(vectors, topics, seed=3)
    assert (scores["nmi"], scores["nmi_std"]) == pytest.approx((np.mean(expected), np.std(expected)))
    assert scores["nmi_std"] > 0


@pytest.mark.parametrize(("topics", "message"), [("aaa", "two different topics"), ("ab", "3 vectors and 2 topics")])
def test_unusable_topics_are_refused(topics, message):
    with pytest.raises(UserError, match=message):
        score_clustering(np.eye(3), topics)


def test_precision_and_recall_at_k():
    suggested = [[("Python", 0.5), ("java", 0.3), ("c", 0.1)], [("tea", 0.4), ("milk", 0.2)], [("untagged", 0.9)]]
    scores = score_tagging(suggested, [["python", "C", "go", "rust"], ["milk"], []], ks=(1, 3))
    assert scores == pytest.approx(
        {"precision_at_1": 1 / 2, "recall_at_1": 1 / 8, "precision_at_3": 1 / 2, "recall_at_3": 3 / 4}
    )


def test_a_repeated_suggestion_is_right_once():
    assert score_tagging([[("tea", 0.5), ("Tea", 0.4)]], [["tea"]], ks=(2,)) == {
        "precision_at_2": 0.5,
        "recall_at_2": 1,
    }


def test_tagging_needs_some_tags():
    with pytest.raises(UserError, match="No document has tags"):
        score_tagging([[("tea", 0.5)]], [[]])
