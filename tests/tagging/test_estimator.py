import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from support import PRESET_CHANGES, make_documents

from keygen2vec import KeyGen2Vec


@pytest.mark.parametrize("form", ["lists", "dense", "sparse", "frame"])
def test_probabilities_line_up_with_the_binarizers_columns(form, tiny_backbone):
    rows, new = pd.DataFrame(make_documents(120)), pd.DataFrame(make_documents(30, seed=1))
    binarizer = MultiLabelBinarizer(sparse_output=True).fit(rows.keywords)
    marks, truth = binarizer.transform(rows.keywords), binarizer.transform(new.keywords).toarray()
    frame = pd.DataFrame(marks.toarray(), columns=binarizer.classes_).assign(unused=0)
    given = {"lists": rows.keywords, "dense": marks.toarray(), "sparse": marks, "frame": frame}[form]
    estimator = KeyGen2Vec("fast", backbone=tiny_backbone, config=PRESET_CHANGES["fast"], epochs=6).fit(
        rows.text, given
    )

    chances = estimator.predict_proba(new.text)
    assert f1_score(truth, chances[:, :9] >= 0.5, average="micro") > 0.9 and not chances[:, 9:].any()
    if form in ("lists", "frame"):
        assert list(estimator.classes_[:9]) == list(binarizer.classes_)
    else:
        np.testing.assert_array_equal(estimator.predict(new.text), chances >= 0.5)
        assert estimator.score(new.text, truth) > 0.9
