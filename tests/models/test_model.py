"""What a trained KeyGen2Vec model promises, for each encoder and head."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from support import PRESET_CHANGES, TOPICS, make_documents, run_without_package
from transformers import AutoConfig, AutoModel

from keygen2vec import KeyGen2VecConfig, KeyGen2VecModel, UserError, load_model, train
from keygen2vec.models.cpu_kernels import linear, top_scores
from keygen2vec.models.tag_trie import TagTrie
from keygen2vec.models.text_model import batches_by_length

TAGS = {tag for tags in TOPICS.values() for tag in tags}
ODD_TEXTS = [
    "",
    "   ",
    "dough yeast " * 5000,
    "如何烤面包？",
    "Почему не растут розы",
    "🙂",
    "half \ud83d",
    "why thorn",
]


@pytest.fixture(scope="module", params=PRESET_CHANGES)
def model(request, train_tiny):
    return load_model(train_tiny(request.param))


def test_it_learns_the_tags(model):
    documents = make_documents(60, seed=1)
    first = model.generate_keywords([document["text"] for document in documents], top_k=1)
    assert np.mean([tags[0][0] in d["keywords"] for tags, d in zip(first, documents, strict=True)]) > 0.75


def test_a_vector_is_unit_and_does_not_depend_on_its_batch(model):
    together = model.encode(ODD_TEXTS)
    assert together.dtype == np.float32 and together.shape == (len(ODD_TEXTS), 32)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(together, np.concatenate([model.encode(text) for text in ODD_TEXTS]), atol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_gives_nearly_the_same_vectors_and_tags(model, dtype):
    half = KeyGen2VecModel.from_pretrained(model.name_or_path, dtype=dtype)
    np.testing.assert_allclose(half.encode(ODD_TEXTS), model.encode(ODD_TEXTS), atol=0.05)
    assert half.generate_keywords("why thorn")[0][0][0] == model.generate_keywords("why thorn")[0][0][0]


def test_forward_gives_the_same_vector_even_untruncated(model):
    texts = ["why thorn", "dough yeast " * 500, ""]
    with torch.no_grad():
        output = model(**model.tokenizer(texts, padding=True, return_tensors="pt"))
    np.testing.assert_allclose(output.pooler_output, model.encode(texts), atol=1e-5)


def test_the_softmax_head_gives_logits_and_the_tuple_stays(model):
    tokens = model.tokenizer(["why thorn", "dough yeast"], padding=True, return_tensors="pt")
    output, (vectors, states) = model(**tokens), model(**tokens, return_dict=False)
    assert output[0].equal(vectors) and output[1].equal(states)
    assert list(model.config.id2label.values()) == model.config.tags
    if model.config.head == "decoder":
        assert output.logits is None
        return
    suggested = model.generate_keywords(["why thorn", "dough yeast"], 1)
    for (best,), chances in zip(suggested, output.logits.softmax(-1), strict=True):
        assert best == (model.config.id2label[int(chances.argmax())], pytest.approx(chances.max().item(), abs=1e-5))
    assert model(**tokens, labels=torch.tensor([[0], [1]]), sampled_tags=2).logits is None


def test_the_fingerprint_follows_what_makes_the_vectors(trained_model):
    def changed_by(change):
        model = load_model(trained_model)
        with torch.no_grad():
            change(model)
        return model.fingerprint() != load_model(trained_model).fingerprint()

    assert not changed_by(lambda model: model.head.output.linear.bias.add_(1))
    assert changed_by(lambda model: model.attention.score.weight.add_(1))
    assert changed_by(lambda model: model.encoder.prior.mul_(2))
    assert changed_by(lambda model: setattr(model.config, "max_tokens", 64))
    assert changed_by(lambda model: setattr(model.reader.backend.normalizer, "lowercase", False))


def test_a_raised_token_limit_takes_effect(trained_model):
    model = load_model(trained_model)
    model.config.max_tokens = 64
    assert len(model.tokenize(["dough " * 100])[0]) == 64


def test_a_series_with_gaps_and_an_empty_list(model):
    series = pd.Series(["thorn", None, "yeast"], index=[9, 4, 0])
    np.testing.assert_array_equal(model.encode(series), model.encode(["thorn", "", "yeast"]))
    assert model.encode([]).shape == (0, 32) and model.generate_keywords([]) == []
    with pytest.raises(ValueError, match="one column"):
        model.encode(series.to_frame())


def test_suggestions_are_the_known_tags_as_spelt_with_their_probabilities(model):
    suggested = model.generate_keywords(ODD_TEXTS, top_k=50)
    exact = model.score_keywords(ODD_TEXTS, [[tag for tag, _ in tags] for tags in suggested])
    for tags, expected in zip(suggested, exact, strict=True):
        names, scores = zip(*tags, strict=True)
        assert sorted(names) == sorted(TAGS) and list(scores) == sorted(scores, reverse=True)
        assert sum(scores) == pytest.approx(1, abs=1e-4) and scores == pytest.approx(expected, abs=1e-4)
    assert model.score_keywords(["thorn"], [["no such tag"]]) == [[None]]


def test_dropout_is_off_even_in_training_mode(model):
    expected = model.generate_keywords("thorn petal")
    assert model.train().generate_keywords("thorn petal") == expected and model.training
    model.eval()


def test_a_reload_keeps_every_tensor(model, tmp_path):
    model.save_pretrained(tmp_path)
    again, saved = KeyGen2VecModel.from_pretrained(tmp_path), load_file(tmp_path / "model.safetensors")
    torch.testing.assert_close(dict(again.state_dict()), saved, rtol=0, atol=0)
    torch.testing.assert_close(dict(again.named_buffers()), dict(model.named_buffers()), rtol=0, atol=0)
    assert again.fingerprint() == model.fingerprint()


@pytest.mark.parametrize("kind", ["mpnet", "roberta", "distilbert", "modernbert"])
def test_other_backbones_train_and_reload(kind, tiny_backbone, corpus, tmp_path):
    bert = AutoConfig.from_pretrained(tiny_backbone)
    names = ["vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "max_position_embeddings"]
    sizes = {name: getattr(bert, name) for name in names} | {"pad_token_id": 0, "intermediate_size": 16}
    folder = shutil.copytree(tiny_backbone, tmp_path / "backbone")
    AutoModel.from_config(AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    model = train(corpus, tmp_path / "out", backbone=str(folder), epochs=1)
    np.testing.assert_allclose(load_model(tmp_path / "out").encode(ODD_TEXTS), model.encode(ODD_TEXTS), atol=1e-6)


def test_each_tag_attends_to_its_own_words(trained_model):
    (words,) = load_model(trained_model).attended_words(["Why is my YEAST with the thorn?"], [["bread", "roses", "?"]])
    assert [found[0][0] for found in words[:2]] == ["YEAST", "thorn"] and words[2] == []


def test_a_narrow_beam_finds_the_likeliest_of_many_tags(trained_model):
    tags = [f"{a}-{b}" for a in "abcdef" for b in "uvwxyz"] + ["a", "a u", "a-u-v"]
    source = load_model(trained_model)
    torch.manual_seed(0)
    model = KeyGen2VecModel(KeyGen2VecConfig(vocab_size=source.config.vocab_size, hidden_size=16, tags=tags))
    model.set_tokenizer(source.tokenizer)
    torch.nn.init.normal_(model.head.output.linear.weight, std=20)
    texts = ["dough", "thorn petal", "spy"]
    for found, exact in zip(model.generate_keywords(texts, 3), model.score_keywords(texts, [tags] * 3), strict=True):
        assert [tag for tag, _ in found] == [tags[index] for index in np.argsort(exact)[::-1][:3]]


def test_tags_with_the_same_words_stay_apart():
    trie = TagTrie(["a-b", "a b", "a", "--", "c++"])
    assert len(set(trie.spellings)) == 5 and "c++" in trie.words


def test_models_work_and_save_again_without_this_package(train_tiny, tmp_path):
    for variant in PRESET_CHANGES:
        shutil.copytree(train_tiny(variant), tmp_path / variant)
    code = f"""
import json, shutil
from transformers import AutoModel, AutoTokenizer, pipeline
for name in {list(PRESET_CHANGES)}:
    AutoModel.from_pretrained(name, trust_remote_code=True).save_pretrained(name + "2")
    shutil.rmtree(name)
    model = AutoModel.from_pretrained(name + "2", trust_remote_code=True)
    tokens = AutoTokenizer.from_pretrained(name + "2", trust_remote_code=True)(["dough loaf"], return_tensors="pt")
    features = pipeline("feature-extraction", model=name + "2", trust_remote_code=True)("dough loaf")
    tagger = pipeline(None if name == "fast" else "keyword-generation", model=name + "2", trust_remote_code=True)
    vectors = [model.encode(["dough loaf"]).tolist(), model(**tokens).pooler_output.tolist(), features]
    piped = tagger(["dough loaf", "spy"], top_k=2, batch_size=2)[0]
    print(json.dumps([vectors, model.generate_keywords(["dough loaf"], top_k=2)[0], piped]))
"""
    for variant, line in zip(PRESET_CHANGES, run_without_package(code, tmp_path).splitlines(), strict=True):
        model, (vectors, tags, piped) = load_model(train_tiny(variant)), json.loads(line)
        np.testing.assert_allclose(vectors, [model.encode("dough loaf")] * 3, atol=1e-5)
        expected = [tag for tag, _ in model.generate_keywords("dough loaf", 2)[0]]
        assert [tag for tag, _ in tags] == [found["tag"] for found in piped] == expected


def test_damaged_newer_and_foreign_models_get_a_message(trained_model, tiny_backbone, tmp_path):
    folder = shutil.copytree(trained_model, tmp_path / "model")
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(UserError, match="damaged"):
        load_model(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    for name, kind, cause in [
        (folder, None, "format 99.*Upgrade"),
        (tiny_backbone, None, "bert model, not one of ours"),
        (trained_model, "multifacet", "needs a multifacet model"),
        (tmp_path, None, "no config.json"),
        (tmp_path / "absent", None, "not a folder here"),
    ]:
        with pytest.raises(UserError, match=cause):
            load_model(name, kind)


def test_a_few_long_texts_do_not_pad_a_whole_batch():
    lengths = [12] * 500 + [32] * 20 + [0]
    batches = list(batches_by_length(lengths, 256))
    assert sorted(row for rows in batches for row in rows) == list(range(len(lengths)))
    assert [len(rows) for rows in batches] == [20, 256, 244, 1]


@pytest.mark.parametrize(("columns", "count"), [(3, 2), (641, 5), (5247, 1), (5247, 24)])
def test_top_scores_is_topk(columns, count):
    scores = torch.randn(40, columns, generator=torch.Generator().manual_seed(0))
    scores[0, -count:] += 9
    scores[1, :: max(1, columns // 16)] += 9
    torch.testing.assert_close(top_scores(scores, count), tuple(scores.topk(count)))


@pytest.mark.parametrize("rows", [1, 200])
def test_linear_is_torchs(rows):
    draw = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    inputs, weight, bias = draw(rows, 48), draw(48, 70).T, draw(70)
    with torch.no_grad():
        torch.testing.assert_close(linear(inputs, weight, bias), inputs @ weight.T + bias, atol=1e-4, rtol=0)
    assert linear(inputs, weight.requires_grad_()).requires_grad
