"""Other libraries, the real ones, using our models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import PRESET_CHANGES, make_documents

from keygen2vec import KeyGen2Vec, load_model
from keygen2vec.scripts.cli import main

TEXTS = ["Why is my dough flat?", "i do my " * 9 + "is spy " * 200, "unheard zebra 如何"]


@pytest.mark.parametrize("variant", ["paper", "fast", "best"])
def test_sentence_transformers_gives_the_same_vectors(train_tiny, variant):
    from sentence_transformers import SentenceTransformer

    folder = train_tiny(variant)
    theirs = SentenceTransformer(str(folder), trust_remote_code=True)
    np.testing.assert_allclose(theirs.encode([*TEXTS, ""]), load_model(folder).encode([*TEXTS, ""]), atol=1e-5)
    assert theirs.get_embedding_dimension() == 32


def test_only_fast_models_export(train_tiny, tmp_path, capsys):
    assert main(["export", str(train_tiny("best")), "--out", str(tmp_path / "out")]) == 2
    assert "--preset fast" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_the_estimator_in_a_grid_search_and_a_pipeline(tiny_backbone):
    table = pd.DataFrame(make_documents(120))
    estimator = KeyGen2Vec("fast", backbone=tiny_backbone, config=PRESET_CHANGES["fast"], top_k=1)
    with pytest.raises(NotFittedError):
        estimator.transform(["dough"])
    search = GridSearchCV(estimator, {"epochs": [1, 8]}, cv=2, error_score="raise").fit(table.text, table.keywords)
    assert search.best_score_ > 0.8
    assert pickle.loads(pickle.dumps(search.best_estimator_)).predict(["yeast loaf"]) == [["bread"]]
    pipeline = make_pipeline(clone(estimator), LogisticRegression()).fit(table.text, table.topic)
    assert list(pipeline.predict(["yeast loaf", "thorn petal"])) == ["cooking", "garden"]
