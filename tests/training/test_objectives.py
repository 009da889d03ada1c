"""What `fast` and `best` add to the paper: anchors, a sampled softmax and a kept start."""

import re

import numpy as np
import pytest
import torch
from support import TOPICS, make_documents, write_jsonl
from training_support import tiny
from transformers import AutoModel

from keygen2vec import KeyGen2VecConfig, KeyGen2VecModel, train
from keygen2vec.tagging.tag_matrix import label_matrix
from keygen2vec.training.anchors import topic_anchors, topicality

TOPIC_COUNT = 12
URGENT = 3 * TOPIC_COUNT


def topical_corpus():
    """Each topic has three tags of its own. Every other document is also urgent."""
    pairs = [(topic, a, b) for topic in range(TOPIC_COUNT) for a, b in [(0, 1), (1, 2), (0, 2)] for _ in range(6)]
    labels = [[3 * topic + a, 3 * topic + b] + [URGENT] * (n % 2) for n, (topic, a, b) in enumerate(pairs)]
    noise = np.random.default_rng(0).normal(0, 0.05, (len(pairs), TOPIC_COUNT))
    return label_matrix(labels, URGENT + 1), np.eye(TOPIC_COUNT)[[topic for topic, _, _ in pairs]] + noise


def test_a_tag_that_cuts_across_topics_has_no_weight():
    weights = topicality(*topical_corpus())
    assert weights[URGENT] < 0.01 and weights[:URGENT].min() > 0.9


def test_anchors_join_a_topics_tags_and_part_the_topics():
    tagged, vectors = topical_corpus()
    anchors = torch.from_numpy(topic_anchors(tagged, np.eye(URGENT + 1), topicality(tagged, vectors), steps=8))
    cosines = torch.cosine_similarity(anchors[:1], anchors)
    assert cosines[1] > 0.99 and cosines[3] < 0 and anchors[URGENT].norm() < anchors[0].norm() / 100


def test_walks_stop_before_they_leave_only_one_split():
    random = np.random.default_rng(0)
    tagged = label_matrix([sorted(10 * (n % 2) + random.choice(10, 4, replace=False)) for n in range(200)], 20)
    short, long = (topic_anchors(tagged, np.eye(20), np.ones(20), steps) for steps in (1, 8))
    np.testing.assert_array_equal(short, long)


def test_the_topic_pull_draws_together_documents_that_share_a_topic_but_no_tag(corpus, tiny_backbone, tmp_path):
    def closeness(pull):
        config = tiny("fast", keywords={"topic_pull": pull})
        model = train(corpus, tmp_path / str(pull), preset="fast", backbone=tiny_backbone, config=config)
        vectors = model.encode([words for tags in TOPICS.values() for words in tags.values()])
        cosines, same_topic = vectors @ vectors.T, np.kron(np.eye(3), np.ones((3, 3))) > 0
        return cosines[same_topic & ~np.eye(9, dtype=bool)].mean() - cosines[~same_topic].mean()

    assert closeness(10) > closeness(0) + 0.2


def test_there_is_no_pull_where_each_document_has_one_tag(tiny_backbone, tmp_path):
    rows = [row | {"keywords": row["keywords"][:1]} for row in make_documents(90)]

    def vectors(pull):
        config = tiny("fast", keywords={"topic_pull": pull})
        return train(rows, tmp_path / str(pull), preset="fast", backbone=tiny_backbone, config=config).encode("yeast")

    np.testing.assert_allclose(vectors(10), vectors(0), atol=1e-5)


def test_the_sampled_softmax_estimates_the_loss_and_touches_few_tags():
    torch.manual_seed(0)
    tags = list(map(str, range(3000)))
    config = KeyGen2VecConfig(
        encoder="static", head="softmax", tags=tags, vocab_size=9, hidden_size=32, logit_scale=4.0
    )
    model, batch = KeyGen2VecModel(config).eval(), {"input_ids": torch.tensor([[1, 2], [3, 4]])}
    batch["labels"] = torch.tensor([[5, 2999], [5, -100]])
    whole, sampled = model(**batch).loss, model(**batch, sampled_tags=300).loss
    assert sampled.item() == pytest.approx(whole.item(), abs=0.1)
    sampled.backward()
    assert model.head.output.linear.bias.grad.count_nonzero() == 300 + 64  # its own two are rounded up
    assert model(**batch, sampled_tags=2998).loss == whole


def test_the_backbone_moves_back_by_the_kept_share(tiny_backbone, tmp_path, caplog):
    corpus = tmp_path / "data"
    corpus.mkdir()
    write_jsonl(corpus / "train.jsonl", make_documents())
    write_jsonl(corpus / "validation.jsonl", make_documents(24, seed=1))  # so that no second run follows

    def moved(keep_start):
        config = tiny("best", keywords={"keep_start": keep_start}, training={"max_steps": 5})
        model = train(corpus, tmp_path / str(keep_start), preset="best", backbone=tiny_backbone, config=config)
        return model.encoder.backbone.encoder.layer[-1].output.dense.weight - start

    start = AutoModel.from_pretrained(tiny_backbone).encoder.layer[-1].output.dense.weight
    with caplog.at_level("INFO", "keygen2vec"):
        freely = moved(0)
    documents = int(re.search(r"Training on (\d+) documents", caplog.text)[1])
    assert freely.abs().max() > 1e-3
    torch.testing.assert_close(moved(3 * documents), freely / 4)
