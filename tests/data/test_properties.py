"""Seeded property and fuzz tests for saving, and for the parsers of prose, word vectors and settings."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from keygen2vec import UserError, load_model, split_sentences
from keygen2vec.facets.word_vectors import read_word_vectors
from keygen2vec.training.choices import keygen_settings
from keygen2vec.training.recipes import new_model

seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join)


@settings(seeded, max_examples=12)
@given(
    st.lists(st.text(min_size=1, max_size=8), min_size=2, max_size=5, unique_by=str.casefold),
    st.lists(st.text(max_size=20), min_size=1, max_size=4),
    st.sampled_from(["decoder", "softmax"]),
)
def test_any_tags_and_words_survive_saving(tmp_path_factory, tags, texts, head):
    torch.manual_seed(0)
    sizes = keygen_settings("paper", {"model": {"hidden_size": 8, "decoder_size": 8, "head": head}}).model
    model, folder = (
        new_model(sizes, tags, [f"{text} {copy}" for text in texts for copy in range(9)]),
        tmp_path_factory.mktemp("saved"),
    )
    model.save_pretrained(folder)
    loaded = load_model(folder)
    assert loaded.config.tags == tags and loaded.generate_keywords(texts) == model.generate_keywords(texts)
    np.testing.assert_array_equal(loaded.encode(texts), model.encode(texts))


@seeded
@given(soup(*"aB7 .!?\n\r\t\"')。…\x00\x85", "Dr.", "U.S. ", "No. ", "- ", "\n\n", "word " * 9))
def test_splitting_keeps_every_letter_in_order(text):
    sentences = split_sentences(text)
    assert list(filter(str.isalnum, "".join(sentences))) == list(filter(str.isalnum, text))
    assert all(sentence == " ".join(sentence.split()) for sentence in sentences)


@seeded
@given(
    soup("cat ", "dog ", "1 ", "-0.5 ", "2", "\n", "\r\n", "\t", "nan ", "1e99 ", "\x00", "\ufeff", "é"), st.booleans()
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_damaged_vector_file_is_read_or_refused(tmp_path_factory, content, misnamed):
    path = tmp_path_factory.getbasetemp() / ("vectors.gz" if misnamed else "vectors.txt")
    path.write_text(content, encoding="utf-8")
    try:
        words, vectors = read_word_vectors(path, Counter(cat=2), True, 10)
    except UserError as error:
        assert path.name in str(error)
    else:
        assert len(words) == len(vectors) and vectors.isfinite().all()


@seeded
@given(
    st.sampled_from(["training.epochs", "training.adam_betas", "training.trackers", "model.head", "model", "x"]),
    soup(*"[]{}:,- \n'&*!1.", "true", "null", "1e999", ".nan", "2020-13-45", "a"),
)
def test_any_config_is_taken_or_refused(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "config.yaml"
    path.write_text(f"{key}: {value}")
    with suppress(UserError):
        found, usual = keygen_settings("paper", path).sections(), keygen_settings("paper").sections()
        assert all(type(found[part][name]) is type(usual[part][name]) for part in usual for name in usual[part])
