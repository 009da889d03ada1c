import os
from pathlib import Path

import numpy as np
from huggingface_hub import constants
from vector_support import WordModel

from keygen2vec.utils import cache as vectors
from keygen2vec.utils.cache import encode_cached


def test_only_new_texts_are_encoded_and_only_for_the_same_model(monkeypatch):
    monkeypatch.setattr(vectors, "SHARD_SIZE", 2)
    model, other = WordModel(), WordModel()
    encode_cached(model, ["a", "b", "c", "d", "e"])
    model.encoded.clear()
    texts = ["e", "new", "b", "e", "new", "a"]
    found = encode_cached(model, texts)
    assert [text for text in model.encoded if text] == ["new"]
    np.testing.assert_array_equal(found, model.encode(texts))
    encode_cached(other, ["a", "b"])
    assert [text for text in other.encoded if text] == ["a", "b"]


def test_a_damaged_or_unwritable_cache_changes_no_result(monkeypatch, tmp_path, caplog):
    model = WordModel()
    expected = encode_cached(model, ["a", "b"])
    (shard,) = Path(constants.HF_ASSETS_CACHE).rglob(f"{model.name}/*.npy")
    shard.write_bytes(shard.read_bytes()[:-9])
    np.testing.assert_array_equal(encode_cached(model, ["a", "b"]), expected)

    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "file"))
    np.testing.assert_array_equal(encode_cached(model, ["a", "b"]), expected)
    assert "Set HF_ASSETS_CACHE" in caplog.text


def test_a_new_model_each_week_pushes_out_the_one_used_longest_ago(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(vectors, "MOST_MODELS", 2)
    first, second, third = WordModel(), WordModel(), WordModel()
    for week, model in enumerate([first, second, first, third]):
        encode_cached(model, ["a", "b"])
        os.utime(vectors.cache_folder("vectors-1", model.name), (week, week))  # a file system's clock may be coarse
    assert {shard.parent.name for shard in tmp_path.rglob("*.npy")} == {first.name, third.name}


def test_one_model_cannot_fill_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(vectors, "SHARD_SIZE", 2)
    model, texts = WordModel(), list("abcdefghij")
    encode_cached(model, texts[:2])
    (shard,) = tmp_path.rglob("*.npy")
    monkeypatch.setattr(vectors, "MOST_BYTES", 3 * shard.stat().st_size)
    np.testing.assert_array_equal(encode_cached(model, texts), model.encode(texts))
    assert len(list(tmp_path.rglob("*.npy"))) == 3
