import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

from keygen2vec import UserError
from keygen2vec.utils import token_vectors
from keygen2vec.utils.backbone import Backbone


@pytest.fixture
def folder(tiny_backbone, tmp_path):
    return shutil.copytree(tiny_backbone, tmp_path / "backbone")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def distilled(monkeypatch):
    """How many texts each call ran through the encoder."""
    sizes, embed = [], Backbone._embed_ids
    monkeypatch.setattr(Backbone, "_embed_ids", lambda self, ids: sizes.append(len(ids)) or embed(self, ids))
    return sizes


def change_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def drop_a_layer(folder):
    change_weights(folder, lambda weights: {key: value for key, value in weights.items() if "layer.1." not in key})


def spoil_the_numbers(folder):
    change_weights(folder, lambda weights: {key: value * torch.nan for key, value in weights.items()})


def add_tokens(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["newword"])
    tokenizer.save_pretrained(folder)


def drop_the_tokenizer(folder):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_a_layer, "lack 16 of the tensors.*encoder.layer.1"),
        (lambda folder: change_json(folder / "config.json", intermediate_size=8), "lack 6 of the tensors"),
        (spoil_the_numbers, "not numbers"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "weights of .* are damaged"),
        (add_tokens, r"has \d+ tokens, and its embedding table only \d+"),
        (drop_the_tokenizer, "no tokenizer files"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "tokenizer of .* cannot be read"),
        (lambda folder: change_json(folder / "config.json", chunk_size_feed_forward=97), "cannot encode a text"),
    ],
)
def test_a_faulty_backbone_is_refused_with_its_true_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(UserError, match=message) as refusal:
        Backbone.load(str(folder))
    assert "connection" not in str(refusal.value)


def test_a_sentencepiece_file_that_cannot_be_converted_names_the_package(folder):
    drop_the_tokenizer(folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "XLMRobertaTokenizer"}')
    (folder / "sentencepiece.bpe.model").write_bytes(b"\n\x0e\n\x05<unk>")
    with pytest.raises(UserError, match="pip install sentencepiece"):
        Backbone.load(str(folder))


def test_a_missing_pooler_does_not_matter(folder, caplog):
    change_weights(folder, lambda weights: {key: value for key, value in weights.items() if "pooler" not in key})
    assert Backbone.load(str(folder)).embed(["dough"]).shape == (1, 32)
    assert not caplog.text


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_pooling_and_prompts_that_go_unused_are_named(folder, pooling, caplog):
    (folder / "pool").mkdir()
    (folder / "pool" / "config.json").write_text(json.dumps(pooling))
    (folder / "modules.json").write_text('[{"path": "pool", "type": "sentence_transformers.models.Pooling"}]')
    (folder / "config_sentence_transformers.json").write_text('{"prompts": {"query": "query: ", "document": ""}}')
    Backbone.load(str(folder))
    assert "without its cls pooling or prompts (query)" in caplog.text


def test_only_tokens_new_to_the_cache_are_distilled(tiny_backbone, cache, distilled):
    backbone = Backbone.load(tiny_backbone)
    first, second = backbone.token_vectors(np.arange(0, 50)), backbone.token_vectors(np.arange(40, 70))
    assert distilled[-2:] == [50, 20]
    np.testing.assert_array_equal(first[40:50], second[40:50])


def test_a_large_vocabulary_is_distilled_only_where_the_corpus_needs_it():
    counts = np.zeros(250_000)
    counts[[7, 123_456]] = 1
    tokens = token_vectors.tokens_to_distil(counts)
    assert {7, 123_456} <= set(tokens) and len(tokens) <= token_vectors.SPREAD_TOKENS + 2
    assert len(token_vectors.tokens_to_distil(counts[:30_000])) == 30_000


def test_other_tokens_are_estimated_from_their_input_embeddings():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(3000, 32)).astype(np.float32)
    true = np.tanh(inputs @ random.normal(size=(32, 8)) / 6).astype(np.float32) + 5
    table = token_vectors.estimate_others(np.arange(2000), true[:2000], inputs)
    np.testing.assert_array_equal(table[:2000], true[:2000])
    assert np.abs(table[2000:] - true[2000:]).mean() < 0.4 * np.abs(true - 5).mean()


@pytest.mark.parametrize("kept_bytes", [0, 50, 5000])
def test_a_cut_cache_is_rebuilt(tiny_backbone, cache, distilled, kept_bytes):
    backbone = Backbone.load(tiny_backbone)
    whole = backbone.token_vectors()
    (shard,) = cache.rglob("*.npy")
    shard.write_bytes(shard.read_bytes()[:kept_bytes])
    distilled.clear()
    for _ in range(2):
        np.testing.assert_array_equal(backbone.token_vectors(), whole)
    assert distilled == [len(whole)]


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tiny_backbone, cache, caplog):
    cache.write_text("a file in the folder's place")
    assert np.isfinite(Backbone.load(tiny_backbone).token_vectors()).all()
    assert "HF_ASSETS_CACHE" in caplog.text
