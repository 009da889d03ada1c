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
