"""The installed package's tokenizer gives exactly the ids that remote code gets."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keygen2vec import KeyGen2VecModel, load_model
from keygen2vec.models.text_reader import MANY_TEXTS
from keygen2vec.models.word_tokens import reads_word_by_word
from keygen2vec.text import quick_reader

PIECES = [
    *map(chr, range(256)),
    "’",
    "…",
    "dough",
    "Yeast",
    "[CLS]",
    "[UNK]",
    "##",
    "é",
    "中",
    "\u200b",
    "a" * 60,
    "oven " * 20,
]


@pytest.fixture(scope="module")
def pair(trained_model):
    quick = load_model(trained_model)
    quick.tokenize(["x" * quick_reader.WORTH_LOADING])
    assert quick.reader._quick is not None
    return quick, KeyGen2VecModel.from_pretrained(trained_model)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=8))
def test_any_texts_get_the_same_ids(pair, texts):
    quick, plain = pair
    assert quick.tokenize(texts) == plain.tokenize(texts)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.sampled_from([*PIECES, " " * 70, " \u0301"]), max_size=12).map("".join), min_size=1))
def test_many_texts_get_by_their_words_the_ids_that_each_gets_alone(pair, texts):
    reader = pair[1].reader
    assert reads_word_by_word(reader.backend)
    assert reader.token_ids(texts * MANY_TEXTS)[: len(texts)] == [reader.token_ids([text])[0] for text in texts]


def test_the_vectors_are_the_same_and_the_model_still_pickles(pair):
    quick, plain = pair
    texts = ["dough yeast", "", "thorn é petal", "oven " * 99, "\x7f"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(quick)).encode(texts), plain.encode(texts))


def test_another_kind_of_tokenizer_keeps_the_plain_path(train_tiny):
    model = load_model(train_tiny("paper"))
    assert len(model.tokenize(["dough " * quick_reader.WORTH_LOADING])[0]) == 32 and model.reader._quick is None
