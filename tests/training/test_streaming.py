"""Training on data that is read again each epoch, a window at a time."""

from collections import Counter
from itertools import islice

import pytest
from datasets import Dataset, IterableDataset
from facet_support import glove_file, make_articles
from facet_support import tiny as tiny_facets
from support import make_documents, write_jsonl
from training_support import Killed, assert_same_weights, kill, on_step, tiny

from keygen2vec import Corpus, UserError, evaluate_model, iter_documents, load_documents, train, train_facets
from keygen2vec.data import stream
from keygen2vec.facets.task import FacetTask


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(stream, "WINDOW_SIZE", 16_000)  # about 70 of the test documents


def batches(texts):
    return lambda: (Corpus([text], [text], [["tag"]]) for text in texts)


def test_the_sample_is_bounded_and_spread_and_windows_hold_each_row_once(small_windows):
    texts = [f"{number:04}" for number in range(2000)]
    survey = stream.Stream(batches(texts))
    assert survey.rows == 2000 and len(survey.sample) == 16_000 // 204
    assert min(Counter(int(text) // 500 for text in survey.sample.texts).values()) > 10
    windows = [window.texts for window in islice(survey.windows_from(0, ["0007"]), 2 * len(survey.digests))]
    assert sum(windows, []) == [text for text in texts if text != "0007"] * 2
    assert next(survey.windows_from(len(survey.digests) + 3, [])).texts == windows[3]


@pytest.mark.parametrize("change", [list.pop, list.reverse, lambda texts: texts.extend("x" * 200)])
def test_data_that_changes_under_a_run_is_refused(change, small_windows):
    texts = list(map(str, range(200)))
    survey = stream.Stream(batches(texts))
    change(texts)
    with pytest.raises(UserError, match="changed while it was streamed"):
        list(islice(survey.windows_from(0, []), 10))


def test_data_that_fits_one_window_trains_as_if_not_streamed(corpus, train_tiny, tmp_path):
    train(corpus, tmp_path, preset="paper", config=tiny(), stream=True)
    assert_same_weights(train_tiny("paper"), tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        Dataset.from_list(make_documents(9)).to_iterable_dataset(),
        IterableDataset.from_generator(make_documents, None, {"count": 9}),
    ],
)
def test_an_iterable_dataset_is_a_source(source):
    assert next(iter_documents(source))["keywords"] == [row["keywords"] for row in make_documents(9)]


def test_a_streamed_run_learns_and_resumes_to_the_same_weights(
    corpus, tiny_backbone, small_windows, tmp_path, monkeypatch
):
    rows = make_documents()
    data = write_jsonl(tmp_path / "data.jsonl", rows + [{"text": "untagged", "keywords": []}] * 160)
    options = {"preset": "fast", "backbone": tiny_backbone, "stream": True}
    options["config"] = tiny("fast", training={"checkpoint_seconds": 0})
    assert (
        evaluate_model(train(data, tmp_path / "whole", **options), load_documents(corpus, split="test"))[
            "precision_at_1"
        ]
        > 0.9
    )
    with monkeypatch.context() as patch, pytest.raises(Killed):
        on_step(patch, lambda step: step == 17 and kill())
        train(data, tmp_path / "broken", **options)
    with pytest.raises(UserError, match="the data differs"):
        train(write_jsonl(tmp_path / "other.jsonl", rows), tmp_path / "broken", resume=True, **options)
    train(data, tmp_path / "broken", resume=True, **options)
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_facet_run_resumes_to_the_same_weights(streamed, small_windows, tmp_path, monkeypatch):
    data = write_jsonl(tmp_path / "data.jsonl", [{"text": text} for text in make_articles(90)])
    options = {"word_space": glove_file(), "stream": streamed}
    options["config"] = tiny_facets(12, training={"checkpoint_seconds": 0, "batch_size": 64})
    train_facets(data, tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        on_step(patch, lambda step: step == 6 and kill(), FacetTask)
        train_facets(data, tmp_path / "broken", **options)
    with pytest.raises(UserError, match="model.num_facets was 4 and is now 3"):
        train_facets(data, tmp_path / "broken", resume=True, facets=3, **options)
    steps = []
    on_step(monkeypatch, steps.append, FacetTask)
    train_facets(data, tmp_path / "broken", resume=True, **options)
    assert steps == list(range(6, 12))
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")
