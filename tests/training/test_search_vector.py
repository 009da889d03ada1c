"""The search vector learns from titles and bodies alone, and travels with the model."""

import json
import random
from itertools import product

import numpy as np
import pytest
import torch
from support import make_documents, run_without_package, write_jsonl
from training_support import Killed, assert_same_weights, kill, names_in, on_step, tiny

from keygen2vec import load_model, train
from keygen2vec.data import stream
from keygen2vec.training.keygen_task import KeyGenTask
from keygen2vec.training.search_table import TableTask
from keygen2vec.training.search_vector import search_table
from keygen2vec.utils.backbone import Backbone

WORDS = sorted({word for row in make_documents() for word in row["text"].split()})
# A title's word is never in its body, which has that word's partner.
PARTNERS = dict(zip(WORDS[:12], WORDS[12:24], strict=True))
FILLERS = WORDS[24:]


def tickets(count, seed=0):
    chance = random.Random(seed)
    titles = [chance.sample(list(PARTNERS), 2) for _ in range(count)]
    return [
        f"{' '.join(title)}\n{' '.join([*map(PARTNERS.get, title), *chance.sample(FILLERS, 4)])}" for title in titles
    ]


def partners_found(encode):
    cosines = encode(list(PARTNERS)) @ encode(list(PARTNERS.values())).T
    return np.mean(cosines.argmax(1) == np.arange(len(PARTNERS)))


def searching(model):
    return lambda texts: model.encode(texts, task="search")


@pytest.fixture(scope="module")
def options(tiny_backbone):
    return lambda preset="fast", **training: {
        "preset": preset,
        "backbone": tiny_backbone,
        "config": tiny(preset, training=training),
    }


@pytest.fixture(scope="module")
def folders(options, tmp_path_factory):
    made = {preset: tmp_path_factory.mktemp(preset) for preset in ("fast", "best")}
    for preset, folder in made.items():
        train(tickets(400), folder, **options(preset))
    return made


def by_table(model, table):
    return lambda texts: torch.nn.functional.normalize(
        torch.stack([torch.as_tensor(table)[ids].sum(0) for ids in model.tokenize(texts)])
    ).numpy()


def test_a_title_learns_the_words_of_its_bodies(folders, trained_model):
    assert partners_found(searching(load_model(trained_model))) < 0.4
    assert partners_found(searching(load_model(folders["fast"]))) > 0.9
    best = load_model(folders["best"])
    assert partners_found(by_table(best, best.token_table("search"))) > 0.9


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_every_way_of_encoding_gives_the_search_vector(preset, folders):
    model, texts = load_model(folders[preset]), [*tickets(5, seed=1), "", "zq"]
    vectors, tokens = model.encode(texts, task="search"), model.tokenizer(texts, padding=True, return_tensors="pt")
    assert np.abs(vectors - model.encode(texts)).max() > 0.1
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    for output in (model(**tokens, task="search"), model.get_text_features(**tokens, task="search")):
        np.testing.assert_allclose(output.pooler_output.detach(), vectors, atol=1e-4)


@pytest.mark.slow
def test_it_needs_only_transformers(folders, tmp_path):
    code = f"""
import json
from transformers import AutoModel
models = [AutoModel.from_pretrained(name, trust_remote_code=True) for name in {list(map(str, folders.values()))}]
print(json.dumps([model.encode("dough loaf", task="search").tolist() for model in models]))
"""
    expected = [load_model(folder).encode("dough loaf", task="search") for folder in folders.values()]
    np.testing.assert_allclose(json.loads(run_without_package(code, tmp_path)), expected, atol=1e-5)


def test_tags_do_not_touch_a_transformers_search_vector(train_tiny, tiny_backbone):
    texts = [row["text"] for row in make_documents(9, seed=1)]
    untouched = torch.nn.functional.normalize(torch.from_numpy(Backbone.load(tiny_backbone).embed(texts)))
    np.testing.assert_allclose(load_model(train_tiny("best")).encode(texts, task="search"), untouched, atol=1e-5)


def test_a_secret_of_a_few_tickets_changes_no_row_of_its_own(options, tmp_path):
    texts = tickets(400)
    texts[:3] = [f"{text} 7" for text in texts[:3]]
    texts[3:23] = [f"{texts[3]} 8"] * 20  # copies count once
    model = train(texts, tmp_path, **options())
    for table in (model.search.table, model.topic_map):
        assert not table.slots[model.tokenizer.convert_tokens_to_ids(["7", "8"])].any()
        assert table.slots[model.tokenizer.convert_tokens_to_ids(FILLERS)].any()


def test_a_few_new_documents_do_not_undo_it(folders, tmp_path):
    later = train(make_documents(60), tmp_path, start_from=folders["fast"], epochs=1)
    assert partners_found(searching(later)) > 0.9


@pytest.mark.parametrize("streamed", [False, True])
def test_a_run_with_no_tags_resumes_to_the_same_weights(streamed, options, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "WINDOW_SIZE", 80_000)
    data, steps = write_jsonl(tmp_path / "data.jsonl", [{"text": text} for text in tickets(700)]), []
    arguments = options(checkpoint_seconds=0) | {"stream": streamed}
    assert partners_found(searching(train(data, tmp_path / "whole", **arguments))) > 0.9
    with monkeypatch.context() as patch, pytest.raises(Killed):
        on_step(patch, lambda step: step == 7 and kill(), TableTask)
        train(data, tmp_path / "broken", **arguments)
    on_step(monkeypatch, steps.append, TableTask)
    train(data, tmp_path / "broken", resume=True, **arguments)
    assert steps[0] == 7
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")
    assert names_in(tmp_path / "whole") == names_in(tmp_path / "broken")


def test_the_backbone_teaches_titles_that_have_no_bodies(options, tmp_path, monkeypatch):
    meanings = np.random.default_rng(0).normal(size=(len(PARTNERS), 32))
    meaning = {word: meanings[row] for row, pair in enumerate(PARTNERS.items()) for word in pair}

    def embed(_, texts):
        return np.array([sum((meaning.get(word, 0) for word in text.split()), np.zeros(32)) for text in texts])

    monkeypatch.setattr(Backbone, "embed", embed)
    titles = [f"{first} {second}" for first, second in product(meaning, repeat=2)]
    assert partners_found(searching(train(titles, tmp_path, **options()))) > 0.9


def test_a_model_without_one_says_so_and_an_index_can_still_get_a_table(train_tiny):
    paper = load_model(train_tiny("paper"))
    with pytest.raises(ValueError, match="no search vector"):
        paper.encode("dough", task="search")
    assert partners_found(by_table(paper, search_table(paper, tickets(400)))) > 0.9


def test_saving_memory_changes_no_update_of_a_transformer(options, tmp_path, monkeypatch):
    texts, settings = tickets(240), options("best", max_steps=3, adam_epsilon=0.1, mixed_precision="no")
    rows = [{"text": text, "keywords": text.split()[:1]} for text in texts]
    settings["config"]["model"] = {"dropout": 0}
    whole = train(rows, tmp_path / "whole", **settings)
    monkeypatch.setattr("keygen2vec.training.keygen_task.CPU_TOKENS", 40)
    monkeypatch.setattr("keygen2vec.training.search_vector.SHALLOW", 0)
    sizes, loss = [], KeyGenTask.loss

    def noting(task, model, batch, step):
        sizes.extend([batch["input_ids"].numel()] * task.model.training)
        return loss(task, model, batch, step)

    monkeypatch.setattr(KeyGenTask, "loss", noting)
    in_parts = train(rows, tmp_path / "parts", **settings)
    assert max(sizes) <= 50
    for part in ("encoder", "search.layers"):
        torch.testing.assert_close(
            *(own.get_submodule(part).state_dict() for own in (whole, in_parts)), atol=1e-6, rtol=0
        )
