"""Our pipelines take what stock ones take, and answer in their shapes."""

import numpy as np
import pandas as pd
import pytest
import transformers
from datasets import Dataset
from transformers import AutoModel, AutoModelForSequenceClassification, pipeline
from transformers.pipelines.pt_utils import KeyDataset

from keygen2vec import load_model

TEXTS = ["why thorn", "dough yeast", "my spy bot"]
TABLE = Dataset.from_dict({"text": TEXTS})
COLLECTIONS = {
    "list": lambda: TEXTS,
    "tuple": lambda: tuple(TEXTS),
    "array": lambda: np.array(TEXTS),
    "series": lambda: pd.Series(TEXTS, index=[7, 3, 5]),
    "column": lambda: TABLE["text"],
    "key-dataset": lambda: KeyDataset(TABLE, "text"),
    "generator": lambda: (text for text in TEXTS),
    "iterator": lambda: iter(TEXTS),
    "dicts": lambda: [{"text": text} for text in TEXTS],
}


def piped(task, folder, **settings):
    return pipeline(task, model=str(folder), trust_remote_code=True, **settings)


def approximately(rows, key="label"):
    return [[{key: tag, "score": pytest.approx(score, abs=1e-5)} for tag, score in row] for row in rows]


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("kind", COLLECTIONS)
def test_any_collection_gives_a_result_for_each_text(trained_model, kind, batch_size):
    model, texts, settings = load_model(trained_model), COLLECTIONS[kind], {"top_k": 2, "batch_size": batch_size}
    found = piped("text-classification", trained_model)(texts(), truncation=True, **settings)
    assert list(found) == approximately(model.suggest_tags(TEXTS, 2))
    found = piped("keyword-generation", trained_model)(texts(), **settings)
    assert list(found) == approximately(model.generate_keywords(TEXTS, 2), "tag")


def test_the_shapes_are_the_stock_pipelines(trained_model, tiny_backbone):
    def shape(found):
        return [*map(shape, found)] if isinstance(found, list) else sorted(found)

    for settings in ({}, {"top_k": 2}):
        ours = piped("text-classification", trained_model, **settings)
        stock = pipeline("text-classification", model=tiny_backbone, **settings)
        assert type(stock) is transformers.TextClassificationPipeline
        for inputs in (TEXTS[0], TEXTS, {"text": "dough"}, {"text": "dough", "text_pair": "loaf"}):
            for call in ({}, {"top_k": 1}, {"top_k": 2}):
                assert shape(ours(inputs, **call)) == shape(stock(inputs, **call))


def test_a_dict_is_its_text_and_a_table_is_refused(trained_model):
    tagger = piped("keyword-generation", trained_model)
    assert tagger({"text": "thorn", "text_pair": "loaf"}) == tagger("thorn\nloaf") and tagger([]) == []
    assert len(tagger("thorn", top_k=None)) == 9
    for inputs in (TABLE, TABLE.to_pandas(), {"title": "thorn"}, {"text": TEXTS}):
        with pytest.raises(ValueError, match="text"):
            tagger(inputs)


@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForSequenceClassification])
def test_a_loaded_model_keeps_its_calibration(trained_model, auto_class):
    model = auto_class.from_pretrained(trained_model, trust_remote_code=True)
    tagger = pipeline("text-classification", model=model, tokenizer=model.tokenizer)
    assert tagger(TEXTS, top_k=3) == approximately(model.suggest_tags(TEXTS, 3))
    found = pipeline("keyword-generation", model=model)(TEXTS)
    assert found == approximately(model.generate_keywords(TEXTS), "tag")
