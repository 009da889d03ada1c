"""The loop: the same update however the work is split, and the same weights however a run was broken."""

import errno
import json
import signal

import numpy as np
import pytest
import torch
from datasets import Dataset
from facet_support import glove_file, prose_file
from facet_support import tiny as tiny_facets
from hypothesis import given, settings
from hypothesis import strategies as st
from launching import launch_two
from safetensors.torch import load_file
from support import make_documents, write_jsonl
from training_support import Killed, assert_same_weights, kill, names_in, on_step, tiny

from keygen2vec import Corpus, UserError, evaluate_model, load_model, train, train_facets
from keygen2vec.data.pairs import count_tags, expand_pairs
from keygen2vec.training.keygen_task import teacher_forcing
from keygen2vec.training.loop import batches_from, epoch_batches
from keygen2vec.training.run import Run

# With a validation split of its own, a run has ten steps an epoch and no second run for the held-out documents.
WITH_VALIDATION = {"train": Dataset.from_list(make_documents()), "dev": Dataset.from_list(make_documents(24, seed=2))}


def assert_two_processes_match_one(words, config, tmp_path):
    config["training"]["accumulation_steps"] = 3
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    done = launch_two(["-m", "keygen2vec", *words, "--out", "two", "--config", "config.yaml"], tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved the model") == 1
    assert_same_weights(tmp_path / "one", tmp_path / "two", 1e-5)


@pytest.mark.slow
def test_two_processes_and_accumulation_make_the_same_updates(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    write_jsonl(data / "train.jsonl", make_documents(43))  # the last batch has one row, so one process has none
    write_jsonl(data / "dev.jsonl", make_documents(25, seed=2))
    # A large epsilon keeps Adam from hiding a wrongly scaled gradient.
    training = {"epochs": 2, "batch_size": 21, "adam_epsilon": 0.1}
    config = tiny(model={"dropout": 0}, keywords={"sampling_decay": 0}, training=training)
    train(data, tmp_path / "one", preset="paper", config=config)
    assert_two_processes_match_one(["train", "data", "--preset", "paper"], config, tmp_path)


@pytest.mark.slow
def test_two_processes_make_the_same_updates_to_facets(tmp_path):
    config = tiny_facets(6, training={"batch_size": 15, "adam_epsilon": 0.1, "learning_rate": 0.05})
    train_facets(prose_file(), tmp_path / "one", word_space=glove_file(), config=config)
    assert_two_processes_match_one(["facets", "train", prose_file(), "--word-space", glove_file()], config, tmp_path)


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_a_killed_run_resumes_to_the_same_weights(preset, corpus, tiny_backbone, train_tiny, tmp_path, monkeypatch):
    unbroken, steps = train_tiny(preset), []
    options = {"preset": preset, "backbone": tiny_backbone if preset == "fast" else None}
    options["config"] = tiny(preset, training={"checkpoint_seconds": 0})
    with monkeypatch.context() as patch, pytest.raises(Killed):
        on_step(patch, lambda step: step == 13 and kill())
        train(corpus, tmp_path, **options)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(torch, "save", lambda _, file: kill(file.write(b"half")))
        train(corpus, tmp_path, resume=True, **options)
    on_step(monkeypatch, steps.append)
    train(corpus, tmp_path, resume=True, **options | {"config": tiny(preset)})
    assert steps[0] == 13
    assert_same_weights(unbroken, tmp_path)
    assert names_in(tmp_path) == names_in(unbroken)


def test_ctrl_c_saves_and_a_resume_must_match(corpus, tmp_path, monkeypatch):
    out, options = tmp_path / "out", {"preset": "paper", "config": tiny()}
    on_step(monkeypatch, lambda step: step == 2 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt, match="step 3.*resume=True"):
        train(corpus, out, **options)
    with pytest.raises(UserError, match="unfinished run. Add `resume=True`"):
        train(corpus, out, **options)
    with pytest.raises(UserError, match="training.seed was 0 and is now 1"):
        train(corpus, out, resume=True, seed=1, **options)
    with pytest.raises(UserError, match="keep_boilerplate was False and is now True"):
        train(corpus, out, resume=True, keep_boilerplate=True, **options)
    with pytest.raises(UserError, match="the data differs"):
        train(corpus, out, resume=True, split="test", **options)
    with pytest.raises(UserError, match="unfinished run"):
        load_model(out)


def test_a_resumed_run_keeps_what_it_began_with_whatever_would_be_found_today(tmp_path, monkeypatch):
    mails = [f"Scanned by the Zanzibar gateway for viruses\n{row['text']}\nBest regards," for row in make_documents()]
    options = {"preset": "paper", "extract_keywords": True}
    train(mails, tmp_path / "whole", config=tiny(), epochs=2, **options)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        on_step(patch, lambda step: step == 2 and signal.raise_signal(signal.SIGINT))
        train(mails, tmp_path / "broken", config=tiny(), epochs=2, **options)
    for name in ("find_recurring_lines", "extract_keywords", "calibration_rows", "new_model"):
        monkeypatch.setattr(f"keygen2vec.training.plan.{name}", kill)
    # The preset's own values stand for defaults that a release has changed.
    assert train(mails, tmp_path / "broken", resume=True, **options).reader.boilerplate.hashes
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")


def test_a_full_disk_leaves_the_checkpoint_and_no_model(tmp_path, monkeypatch):
    corpus = WITH_VALIDATION

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left.*resume=True"):
        patch.setattr("transformers.PreTrainedModel.save_pretrained", full)
        train(corpus, tmp_path, preset="paper", config=tiny(), epochs=1)
    assert names_in(tmp_path) == {"checkpoint.pt"}
    on_step(monkeypatch, kill)  # nothing is trained again
    assert len(train(corpus, tmp_path, preset="paper", config=tiny(), epochs=1, resume=True).config.tags) == 9


def test_a_nan_loss_stops_the_run(corpus, tmp_path, monkeypatch):
    on_step(monkeypatch, lambda step: step == 2 and float("nan"))
    with pytest.raises(UserError, match="nan at step 3.*learning_rate"):
        train(corpus, tmp_path, preset="paper", config=tiny())


def test_early_stopping_keeps_the_best_weights(tmp_path, monkeypatch):
    steps, corpus = [], WITH_VALIDATION
    train(corpus, tmp_path / "short", preset="paper", config=tiny(), epochs=2)
    original = Run.save_checkpoint
    monkeypatch.setattr(
        Run, "save_checkpoint", lambda run, state: steps.append(state["progress"]) or original(run, state)
    )
    on_step(monkeypatch, lambda step: step >= 20 and -1)  # after two epochs of ten steps, it unlearns
    train(corpus, tmp_path / "long", preset="paper", config=tiny(training={"patience": 2}))
    assert (steps[-1]["best_step"], steps[-1]["step"]) == (20, 40)
    assert_same_weights(tmp_path / "short", tmp_path / "long")


def test_neither_topics_nor_the_test_split_are_read(train_tiny, tmp_path):
    (tmp_path / "data").mkdir()
    write_jsonl(tmp_path / "data" / "train.jsonl", [row | {"topic": "other"} for row in make_documents()])
    (tmp_path / "data" / "test.jsonl").write_bytes(b"\xff not JSON")
    train(tmp_path / "data", tmp_path / "out", preset="paper", config=tiny())
    assert_same_weights(train_tiny("paper"), tmp_path / "out")


@pytest.mark.parametrize("variant", ["paper", "best-decoder"])
def test_mixed_precision_learns_and_saves_float32(variant, corpus, tiny_backbone, tmp_path):
    config = tiny(variant, training={"mixed_precision": "bf16", "epochs": 4})
    backbone = None if variant == "paper" else tiny_backbone
    model = train(corpus, tmp_path, preset=variant.split("-")[0], backbone=backbone, config=config)
    saved = load_file(tmp_path / "model.safetensors").values()
    assert {tensor.dtype for tensor in saved if tensor.is_floating_point()} == {torch.float32}
    np.testing.assert_allclose(model.encode("dough"), load_model(tmp_path).encode("dough"), atol=1e-6)
    unseen = make_documents(60, seed=1)
    assert evaluate_model(model, unseen)["precision_at_1"] > 0.5  # a guess is right for a fifth


def test_a_tracker_gets_both_losses(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(WITH_VALIDATION, tmp_path, preset="paper", config=tiny(training={"trackers": "tensorboard"}), epochs=2)
    events = EventAccumulator(str(tmp_path / "logs" / "keygen2vec")).Reload()
    assert [event.step for event in events.Scalars("held_out_loss")] == [10, 20]
    assert len(events.Scalars("train_loss")) == 20


def test_a_frozen_backbone_stays_as_it_was(corpus, tiny_backbone, tmp_path):
    config = tiny("best", keywords={"frozen_share": 0.5})
    after = train(corpus, tmp_path, preset="best", backbone=tiny_backbone, config=config, epochs=1).encoder.backbone
    before = load_file(f"{tiny_backbone}/model.safetensors")
    changed = {name for name, tensor in after.state_dict().items() if not torch.equal(tensor, before[name])}
    assert changed and all(name.startswith("encoder.layer.1.") for name in changed)


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_going_on_from_a_model_adds_tags_and_keeps_the_old(preset, train_tiny, tmp_path):
    rows = [{"text": f"spy zebra {n}", "keywords": ["kitchen-spy"]} for n in range(30)]
    rows += [{"text": f"yeast loaf {n}", "keywords": ["BREAD"]} for n in range(30)]
    earlier = train_tiny(preset)
    config = {"training": {"epochs": 4, "batch_size": 8, "learning_rate": 0.01}}
    model = train(Dataset.from_list(rows), tmp_path, start_from=earlier, config=config)
    assert model.config.tags == [*load_model(earlier).config.tags, "kitchen-spy"]
    suggested = model.generate_keywords(["spy zebra", "yeast loaf"], 1)
    assert [tags[0][0] for tags in suggested] == ["kitchen-spy", "bread"]
    assert model.tokenizer.unk_token_id not in model.tokenize(["zebra thorn"])[0]
    roses = [name.casefold() for name in model.head.output_names].index("roses")
    assert torch.equal(model.head.output.linear.weight[roses], load_model(earlier).head.output.linear.weight[roses])


def test_teacher_forcing_fades_as_an_inverse_sigmoid():
    assert [teacher_forcing(step, 100) for step in (0, 460.517, 10**9)] == pytest.approx([100 / 101, 0.5, 0], abs=1e-4)
    assert teacher_forcing(10**9, 0) == 1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=300), st.integers(1, 7), st.integers(0, 200))
def test_an_epoch_has_each_row_once_and_can_start_anywhere(lengths, size, step):
    lengths = np.array(lengths)
    batches = epoch_batches(lengths, size, 3, step // -(-len(lengths) // size))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths))) and max(map(len, batches)) <= size
    assert list(next(batches_from(step, lengths, size, 3))) == list(batches[step % len(batches)])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.sampled_from(["a", "B", "c d", "rare"])), min_size=1, max_size=8))
def test_expansion_makes_exactly_the_pairs_with_known_tags(keywords):
    documents = Corpus(numbers := list(map(str, range(len(keywords)))), numbers, list(map(list, keywords)))
    tags = ["c d", "b", "a"]
    rows = expand_pairs(documents, lambda texts: [[int(text)] for text in texts], tags)
    pairs = sorted((row["input_ids"][0], tags[label]) for row in rows for label in row["labels"])
    assert pairs == sorted((n, tag.lower()) for n, own in enumerate(keywords) for tag in own - {"rare"})


def test_a_tag_takes_its_usual_spelling():
    assert count_tags([["ios"], ["iOS", "x"], ["iOS"]]) == {"iOS": 3, "x": 1}
