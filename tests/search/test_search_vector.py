"""The index takes its vectors from the model, and a model that has none is given them."""

import numpy as np
import pytest

from keygen2vec import build_index, load_model
from keygen2vec.utils.linalg import unit

SHORT, LONG = np.array(["thorn", "loaf", "mower", "petal"]), np.array(["pointer", "engine", "yeast", "blade"])


def vectors(model, texts, words, folder):
    with build_index(model, texts, folder) as index, index.session.reading() as now:
        return unit(now.state.featurizer(list(words)).static)


def test_it_holds_the_models_search_vector_whatever_the_documents(trained_model, tmp_path):
    model = load_model(trained_model)
    own = vectors(model, [f"thorn {number}\npointer " * 6 for number in range(300)], SHORT, tmp_path / "index")
    assert (own * model.encode(list(SHORT), task="search")).sum(1) == pytest.approx(1, abs=2e-3)


def test_a_model_with_no_search_vector_is_given_one_by_the_documents(train_tiny, tmp_path):
    model, chance = load_model(train_tiny("paper")), np.random.default_rng(0)
    filler = sorted(word for word in model.tokenizer.get_vocab() if word.isalpha() and word not in (*SHORT, *LONG))
    texts = [f"{SHORT[n % 4]}\n{LONG[n % 4]} {' '.join(chance.choice(filler, 8))}" for n in range(400)]
    short, long = np.split(vectors(model, texts, [*SHORT, *LONG], tmp_path / "index"), 2)
    assert (short @ long.T).argmax(1).tolist() == [0, 1, 2, 3]
    assert not model.has_search_vector
