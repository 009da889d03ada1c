"""Each of the four loss terms that we add improves what it is there for."""

import random

import pytest
import torch
from facet_support import THEME_OF, THEMES, glove_file, tiny

from keygen2vec import train_facets
from keygen2vec.models.sparse_coding import rebuilding_errors, redundancy

TERMS = ("own_words", "gist", "relevance", "diversity")
CHANCE = random.Random(0)
# Each sentence's neighbours are on the two other themes, so predicting them teaches nothing of its own words.
TEXTS = ["The {} is with the {} {}.".format(*CHANCE.sample(words, 3)) for words in list(THEMES.values()) * 40]


def faults(folder, **weights):
    """What each term is to lower, after training with `weights` alone."""
    sizes = {"point_at_words": False, "num_facets": 16}
    config = tiny(30, model=sizes, loss=dict.fromkeys(TERMS, 0) | weights, training={"learning_rate": 0.03})
    model = train_facets({"text": [" ".join(TEXTS)]}, folder, word_space=glove_file(), config=config)
    with torch.no_grad():
        output = model(**model.tokenizer(TEXTS, padding=True, return_tensors="pt"))

    def vectors(rows):
        return torch.stack([words.unit_vectors for words in model.word_space.read(list(map(" ".join, rows)))])

    own = [[word for word in text[:-1].split() if word in THEME_OF] for text in TEXTS]
    nearby = vectors([word for word in THEME_OF if THEME_OF[word] != THEME_OF[words[0]]] for words in own)
    return {
        "own_words": rebuilding_errors(output.facets, vectors(own)).mean(),
        "gist": rebuilding_errors(output.facets, output.gist[:, None], sparsity=0.0).mean(),
        "relevance": 1 - (output.facets @ nearby.mT).amax(2).mean(),
        "diversity": redundancy(output.facets).mean(),
    }


@pytest.fixture(scope="module")
def without_any(tmp_path_factory):
    return faults(tmp_path_factory.mktemp("plain"))


@pytest.mark.parametrize("term", TERMS)
def test_a_term_lowers_its_fault(term, without_any, tmp_path):
    assert faults(tmp_path, **{term: 10})[term] < 0.85 * without_any[term]
