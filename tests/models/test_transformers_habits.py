"""What someone who knows transformers will try. Its common model tests served as the list."""

import pickle
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from datasets import Dataset
from released_support import RELEASED
from support import make_documents
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from keygen2vec import KeyGen2VecModel, MultiFacetModel, load_model, train

TEXTS = ["why thorn", "dough yeast loaf is my stew"]
UNSEEN = make_documents(90, seed=2)


@pytest.fixture(params=["paper", "fast", "best"])
def model(request, train_tiny):
    return load_model(train_tiny(request.param))


def tokens_of(model, texts=TEXTS, **options):
    return model.tokenizer(texts, padding=True, return_tensors="pt", **options)


def test_hidden_states_end_with_the_last(model):
    output = model(**tokens_of(model), output_hidden_states=True)
    assert len(output.hidden_states) == (3 if model.config.backbone else 1)
    assert output.hidden_states[-1].equal(output.last_hidden_state)
    assert model(**tokens_of(model)).hidden_states is None
    asked = type(model).from_pretrained(model.name_or_path, output_hidden_states=True)
    assert len(asked(**tokens_of(model)).hidden_states) == len(output.hidden_states)


def test_token_types_reach_a_backbone_that_has_them(model):
    tokens = tokens_of(model, return_token_type_ids=True)
    np.testing.assert_allclose(model(**tokens).pooler_output.detach(), model.encode(TEXTS), atol=1e-5)
    other = model(**tokens | {"token_type_ids": tokens["token_type_ids"] + 1}).last_hidden_state
    assert other.equal(model(**tokens).last_hidden_state) == (not model.config.backbone)


def test_what_cannot_work_raises(model):
    with pytest.raises(ValueError, match="padded on the right"):
        model(**tokens_of(model, padding_side="left"))
    with pytest.raises(ValueError, match="not inputs_embeds"):
        model(inputs_embeds=torch.zeros(1, 2, 32))
    with pytest.raises(ValueError, match="eager"):
        model(**tokens_of(model), output_attentions=True)
    with pytest.raises(ValueError, match="can only grow"):
        model.resize_token_embeddings(5)
    for labels in ([[0.5], [1.0]], [0, 99]):
        with pytest.raises(ValueError, match="label2id"):
            model(**tokens_of(model), labels=torch.tensor(labels))


def test_loading_options_reach_the_backbone(train_tiny):
    folder = train_tiny("best")
    model = KeyGen2VecModel.from_pretrained(folder, dtype=torch.bfloat16, attn_implementation="eager")
    assert {parameter.dtype for parameter in model.parameters()} == {torch.bfloat16}
    assert len(model(**tokens_of(model), output_attentions=True).attentions) == 2
    assert KeyGen2VecModel.from_pretrained(folder).backbone_model().config._attn_implementation == "sdpa"


@pytest.mark.parametrize("device_map", ["auto", "cpu"])
def test_a_device_map_changes_nothing(model, device_map):
    mapped = type(model).from_pretrained(model.name_or_path, device_map=device_map)
    np.testing.assert_allclose(mapped.encode(TEXTS), model.encode(TEXTS), atol=1e-4)


def test_added_tokens_get_rows_and_survive_saving(model, tmp_path):
    before, tags = model.encode(TEXTS), model.suggest_tags(TEXTS)
    model.tokenizer.add_tokens(["zebrafish"])
    table = model.resize_token_embeddings(len(model.tokenizer))
    assert table is model.get_input_embeddings() and table.num_embeddings == len(table.weight) == len(model.tokenizer)
    assert len(table.weight) - 1 in model.tokenize(["my zebrafish"])[0]
    model.save_pretrained(tmp_path)
    again = load_model(tmp_path)
    np.testing.assert_allclose(again.encode(TEXTS), before, atol=1e-6)
    np.testing.assert_allclose(again.encode("my zebrafish"), model.encode("my zebrafish"), atol=1e-6)
    assert [dict(row) for row in again.suggest_tags(TEXTS)] == [pytest.approx(dict(row), abs=1e-5) for row in tags]
    with pytest.warns(UserWarning, match="set_tokenizer"):
        assert len(again.resize_token_embeddings(len(table.weight) + 2).weight) == len(again.tokenizer)


def test_the_embeddings_can_be_replaced(model):
    before, table = model(**tokens_of(model)).last_hidden_state, deepcopy(model.get_input_embeddings())
    torch.nn.init.normal_(table.weight)
    model.set_input_embeddings(table)
    assert model.get_input_embeddings() is table and not model(**tokens_of(model)).last_hidden_state.equal(before)


def test_gradient_checkpointing_gives_the_same_gradients(train_tiny):
    def gradient(checkpointing):
        model = load_model(train_tiny("best")).train()
        if checkpointing:
            model.activation_checkpointing_enable()
        assert model.is_activation_checkpointing == checkpointing
        torch.manual_seed(0)
        model(**tokens_of(model), labels=torch.tensor([0, 1])).loss.backward()
        return model.get_input_embeddings().weight.grad

    torch.testing.assert_close(gradient(True), gradient(False), atol=1e-4, rtol=1e-3)
    with pytest.raises(ValueError, match="gradient checkpointing"):
        load_model(train_tiny("fast")).activation_checkpointing_enable()


def test_every_form_of_labels_gives_one_loss(model):
    hot = torch.zeros(2, len(model.config.tags))
    hot[0, 3] = hot[1, 2] = 1
    forms = [torch.tensor([3, 2]), torch.tensor([[3, -100], [2, -100]]), hot, hot.long(), hot.bool()]
    losses = [model(**tokens_of(model), labels=labels).loss.item() for labels in forms]
    assert losses == pytest.approx(losses[:1] * 5) and model(**tokens_of(model), labels=0 * hot).loss == 0


@pytest.mark.parametrize("task", ["topic", "search"])
def test_only_many_texts_are_encoded_in_bfloat16_and_only_where_it_is_quick(task, train_tiny, monkeypatch):
    model, code = load_model(train_tiny("best")), "keygen2vec.models.text_model"
    exact = model.encode(TEXTS, task=task)
    monkeypatch.setattr(f"{code}.BULK_WIDTH", 0)
    for is_quick, copies in ((True, 128), (True, 1), (False, 128)):
        monkeypatch.setattr(f"{code}.is_quick_in_bfloat16", lambda _, is_quick=is_quick: is_quick)
        found = model.encode(TEXTS * copies, task=task)[:2]
        assert np.allclose(found, exact, atol=1e-5) != (is_quick and copies > 1)
        assert (found * exact).sum(1) == pytest.approx(1, abs=1e-3)


def test_a_pickle_gives_the_same_vectors(model):
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).encode(TEXTS), model.encode(TEXTS), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("load", [load_model, partial(AutoModel.from_pretrained, trust_remote_code=True)])
def test_datasets_maps_with_several_processes(load, trained_model):
    model = load(trained_model)
    table = Dataset.from_dict({"text": TEXTS}).map(
        lambda rows: {"v": model.encode(rows["text"])}, batched=True, num_proc=2
    )
    np.testing.assert_allclose(table["v"][:], model.encode(TEXTS), atol=1e-5)


@pytest.mark.parametrize("name", ["facets-small", "facets-pretrained"])
def test_the_facet_model_has_the_same_surface(name):
    folder = RELEASED / "format-2" / name
    model = MultiFacetModel.from_pretrained(folder, attn_implementation="eager", device_map="auto")
    output = model(**tokens_of(model, return_token_type_ids=True), output_hidden_states=True)
    assert output.hidden_states[-1].equal(output.last_hidden_state)
    np.testing.assert_allclose(output.pooler_output.detach(), load_model(folder).encode(TEXTS), atol=1e-4)
    if not model.config.backbone:
        with pytest.raises(NotImplementedError, match="no table"):
            model.resize_token_embeddings(model.config.vocab_size + 1)
        return
    assert model(**tokens_of(model), output_attentions=True).attentions
    model.tokenizer.add_tokens(["zebrafish"])
    model.resize_token_embeddings(len(model.tokenizer))
    model.activation_checkpointing_enable()
    model.train()(**tokens_of(model, ["zebrafish"])).facets.sum().backward()
    assert model.get_input_embeddings().weight.grad[-1].any()
    half = MultiFacetModel.from_pretrained(folder, dtype=torch.bfloat16)
    assert half.backbone_model().dtype == torch.bfloat16


def classifier(folder, **settings):
    return AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=True, **settings)


def test_a_classifier_starts_with_the_models_tags(trained_model, train_tiny):
    model, texts = classifier(trained_model), [row["text"] for row in UNSEEN]
    assert model.config.problem_type == "multi_label_classification"
    chosen = model(**tokens_of(model, texts)).logits.sigmoid() > 0.5
    right = torch.tensor([[tag in row["keywords"] for tag in model.config.tags] for row in UNSEEN])
    assert 2 * (chosen & right).sum() / (chosen.sum() + right.sum()) > 0.75
    single = classifier(trained_model, tags_per_document=1)
    assert single.config.problem_type == "single_label_classification"
    torch.testing.assert_close(single(**tokens_of(model)).logits, load_model(trained_model)(**tokens_of(model)).logits)
    with pytest.raises(ValueError, match="no logits"):
        classifier(train_tiny("paper"))
    with pytest.raises(ValueError, match="regression"):
        classifier(trained_model, num_labels=1, ignore_mismatched_sizes=True)


def fine_tune(model, labels_of, folder):
    """Trains with the stock `Trainer`, and gives the share of unseen texts whose first tag is right: before, after."""
    tokenizer = AutoTokenizer.from_pretrained(model.name_or_path, trust_remote_code=True)

    def dataset(rows):
        return Dataset.from_list([{**tokenizer(row["text"]), "labels": labels_of(row)} for row in rows])

    def accuracy():
        found = model.eval()(**tokens_of(model, [row["text"] for row in UNSEEN])).logits.argmax(1).tolist()
        right = zip(found, map(labels_of, UNSEEN), strict=True)
        return np.mean([labels[tag] if isinstance(labels, list) else labels == tag for tag, labels in right])

    settings = TrainingArguments(folder, learning_rate=0.003, max_steps=100, per_device_train_batch_size=16)
    trainer = Trainer(model, settings, train_dataset=dataset(make_documents()), processing_class=tokenizer)
    before = accuracy()
    trainer.train()
    trainer.save_model()
    return before, accuracy()


@pytest.mark.slow
@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForSequenceClassification])
@pytest.mark.parametrize("preset", ["fast", "best"])
def test_trainer_improves_a_tagger_and_its_calibration_goes(preset, auto_class, tiny_backbone, tmp_path, caplog):
    config = {"training": {"epochs": 1, "min_steps": 1, "learning_rate": 1e-4, "mixed_precision": "no"}}
    rows = [row | {"keywords": other["keywords"]} for row, other in zip(UNSEEN, make_documents(90, 3), strict=True)]
    train(rows, tmp_path / "weak", preset=preset, backbone=tiny_backbone, config=config)  # right on the topic alone
    model = auto_class.from_pretrained(tmp_path / "weak", trust_remote_code=True)
    assert model.config.suggester
    before, after = fine_tune(model, lambda row: [float(tag in row["keywords"]) for tag in model.config.tags], tmp_path)
    assert after > max(before + 0.15, 0.85)
    assert "calibration no longer holds" in caplog.text
    tuned = load_model(tmp_path)
    assert tuned.config.suggester is None and not tuned.config.tag_thresholds
    assert sum(chance for _, chance in tuned.suggest_tags("dough", 9)[0]) == pytest.approx(1, abs=1e-4)
    assert "no calibration" in caplog.text
    assert type(AutoModel.from_pretrained(tmp_path, trust_remote_code=True)).__name__ == "KeyGen2VecModel"


def test_a_classifier_takes_new_labels(trained_model, tmp_path):
    topics = ["cooking", "code", "garden"]
    settings = {"id2label": dict(enumerate(topics)), "problem_type": "single_label_classification"}
    model = classifier(trained_model, ignore_mismatched_sizes=True, **settings)
    assert fine_tune(model, lambda row: topics.index(row["topic"]), tmp_path)[1] > 0.9
    assert load_model(tmp_path).suggest_tags("thorn petal", 1)[0][0][0] == "garden"


def test_a_loss_or_an_attribution_keeps_the_calibration(trained_model):
    model = load_model(trained_model)
    model(**tokens_of(model), labels=torch.tensor([0, 1]))
    model(**tokens_of(model)).logits.sum().backward()
    assert model.config.suggester
