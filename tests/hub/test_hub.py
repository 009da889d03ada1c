"""Cards, and uploads through the real client."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hub_server import TOKEN, card_errors
from huggingface_hub import ModelCard
from support import PRESET_CHANGES, make_documents, run_without_package, write_jsonl

from keygen2vec import load_model, push_model
from keygen2vec.hub.card import as_results, plain, public_name, render_card, replace_trust
from keygen2vec.scripts.cli import main
from keygen2vec.tagging.report import card_trust


def test_the_pushed_cards_snippet_runs_without_this_package(hub, train_tiny, tmp_path, capsys):
    folder = shutil.copytree(train_tiny("best-decoder"), tmp_path / "model")
    (folder / "customers.csv").write_text("private")
    assert main(["push", str(folder), "me/tags"]) == 0
    assert capsys.readouterr().out.strip() == f"{hub.url}/me/tags"
    files = hub.repos["me/tags"]
    assert hub.private == {"me/tags"}
    assert {name.rsplit(".")[-1] for name in files} == {"json", "py", "md", "safetensors"}
    for private in (str(tmp_path.parent), TOKEN, make_documents()[0]["text"]):
        assert not any(private.encode() in content for content in files.values())

    snippet = re.search("```python\n(.*?)```", files["README.md"].decode(), re.DOTALL)[1]
    assert '"me/tags"' in snippet
    online = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1", "HF_HOME": str(tmp_path / "hf")}
    shape, tags = run_without_package(snippet, tmp_path, **online).splitlines()
    texts = ["How do I get started?", "Why does it keep failing?"]
    assert shape == "(2, 32)"
    assert re.findall("'(.*?)'", tags) == [tag for row in load_model(folder).suggest_tags(texts, 3) for tag, _ in row]


def test_a_refused_push_keeps_the_model_and_names_the_retry(hub, corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    config, out = tmp_path / "tiny.yaml", tmp_path / "my model"
    config.write_text(json.dumps(PRESET_CHANGES["paper"]))
    command = ["train", str(corpus), "--out", str(out), "--preset", "paper", "--config", str(config), "--epochs", "1"]
    assert main([*command, "--push-to-hub", "me/tags"]) == 2
    assert f"keygen2vec push '{out}' me/tags" in capsys.readouterr().err
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert main(["push", str(out), "me/tags"]) == 0
    assert hub.repos["me/tags"]["model.safetensors"] == (out / "model.safetensors").read_bytes()


@pytest.mark.parametrize(("repo", "cause"), [("me/tags", "hf auth login"), ("a/b/c", "USER/NAME")])
def test_a_push_that_must_fail_stops_before_training(corpus, tmp_path, capsys, repo, cause):
    assert main(["train", str(corpus), "--out", str(tmp_path / "out"), "--push-to-hub", repo]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_private_push_never_lands_in_a_public_repository(hub, trained_model, capsys):
    hub.repos["me/open"] = {}
    assert main(["push", str(trained_model), "me/open"]) == 2
    assert "push with --public" in capsys.readouterr().err and not hub.repos["me/open"]
    assert main(["push", str(trained_model), "me/open", "--public"]) == 0 and hub.repos["me/open"]


def test_every_way_to_push_is_private_unless_told_otherwise(hub, trained_model, corpus, tmp_path, capsys):
    model = load_model(trained_model)
    push_model(trained_model, "me/function")
    model.push_to_hub("me/method")
    model.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id="me/saved")
    assert main(["push", "--metric", "me/metric"]) == 0
    training = ["train", str(corpus), "--out", str(tmp_path / "out"), "--preset", "paper", "--epochs", "1"]
    assert main([*training, "--push-to-hub", "me/trained"]) == 0
    assert hub.private == set(hub.repos) and len(hub.repos) == 5
    assert main(["push", str(trained_model), "me/public", "--public"]) == 0 and "me/public" not in hub.private
    assert main(["push", str(trained_model), "me/saved", "--public"]) == 0
    assert "stays private" in capsys.readouterr().err


def test_what_save_pretrained_uploads_can_be_loaded(hub, trained_model, tmp_path):
    model = load_model(trained_model)
    model.save_pretrained(tmp_path, push_to_hub=True, repo_id="me/saved")
    assert set(hub.repos["me/saved"]) >= {path.name for path in tmp_path.iterdir()}
    np.testing.assert_array_equal(load_model("me/saved").encode("dough"), model.encode("dough"))


def test_a_card_shows_no_folder_of_a_path_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "acme" / "tickets").mkdir(parents=True)
    assert public_name("~/acme/tickets") == "tickets"


def test_the_pushed_metric_loads_by_its_new_name(hub, tmp_path, monkeypatch):
    import evaluate

    assert main(["push", "--metric", "me/my_scores"]) == 0
    card = hub.repos["me/my_scores"]["README.md"].decode()
    assert "sdk: static" in card and 'evaluate.load("me/my_scores")' in card and "# Metric card" in card
    assert main(["push", "--metric", "me/my.scores"]) == 2
    monkeypatch.setattr(evaluate.config, "HUB_EVALUATE_URL", hub.url + "/spaces/{path}/resolve/{revision}/{name}")
    scores = evaluate.load("me/my_scores", module_type="metric").compute(
        predictions=[0, 0, 0, 1], references=[5, 5, 6, 6]
    )
    assert scores["purity"] == 0.75


def test_evaluate_adds_its_scores_to_the_card_and_keeps_the_users_words(trained_model, corpus, tmp_path, capsys):
    folder = shutil.copytree(trained_model, tmp_path / "model")
    with (folder / "README.md").open("a") as card:
        card.write("\nMy own note.\n")
    for _ in range(2):
        assert main(["evaluate", str(folder), str(corpus), "--json", "--update-card"]) == 0
    scores = json.loads(capsys.readouterr().out.splitlines()[-1])
    card = ModelCard.load(folder / "README.md")
    assert [r.metric_value for r in card.data.eval_results if r.metric_type == "nmi"] == [round(scores["nmi"], 4)]
    assert {result.dataset_split for result in card.data.eval_results} == {"held-out", "test"}
    assert "My own note." in card.text and card.text.count("`nmi`") == 1


def test_tags_stay_text_in_the_card(tmp_path):
    from markdown_it import MarkdownIt

    from keygen2vec import train

    hostile = ["<script>alert(1)</script>", "![x](http://example.com/x.png)", "{{ 7*7 }}", "a|b `c` *d*"]
    rows = [{"text": f"text {n}", "keywords": [hostile[n % 4]]} for n in range(40)]
    train(write_jsonl(tmp_path / "rows.jsonl", rows), tmp_path / "out", preset="paper", epochs=1)
    page = MarkdownIt().render(ModelCard.load(tmp_path / "out" / "README.md").text)
    assert "&lt;script&gt;alert(1)" in page and all(tag in page for tag in hostile[1:])
    assert plain("two\nlines\x1b[0m") == "two lines &#91;0m"


@pytest.mark.parametrize(
    ("step", "status", "answer", "blames_token"),
    [
        ("/commit/", 400, "Your push was rejected because it contains a secret", False),
        ("/objects/batch", 403, "Private repository storage limit reached", False),
        ("/repos/create", 403, "You don't have the rights to create a model under the namespace", True),
        ("/preupload/", 401, "Invalid credentials in Authorization header", True),
    ],
)
def test_a_failed_push_quotes_the_hub(hub, trained_model, capsys, step, status, answer, blames_token):
    hub.refusals[step] = (status, answer)
    assert main(["push", str(trained_model), "me/tags"]) == 2
    error = capsys.readouterr().err.splitlines()[-1]
    assert f"{status}: {answer}" in error and ("hf auth login" in error) == blames_token


@pytest.mark.parametrize(("line", "cause"), [("license: mine", '"license" must be one of'), ("a: [", "Mend the YAML")])
def test_a_fault_in_an_edited_card_is_named(hub, trained_model, tmp_path, capsys, line, cause):
    card = shutil.copytree(trained_model, tmp_path / "model") / "README.md"
    card.write_text(card.read_text().replace("---\n", f"---\n{line}\n", 1))
    assert main(["push", str(card.parent), "me/tags"]) == 2
    error = capsys.readouterr().err
    assert cause in error and "README.md" in error


def test_any_name_of_a_file_gives_a_card_that_the_hub_takes(trained_model):
    names = ["données.csv", "工单.csv", "问题.csv", "my tickets (1).csv", "2024", "me/tickets:en", "me/tickets"]
    results = [as_results({"nmi": 0.5}, task="clustering", dataset=name, split="test")[0] for name in names]
    card = render_card(
        load_model(trained_model), name="modèle", results=results, settings={}, backbone="~/a/b", trained_on=None
    )
    assert not list(card_errors(card))
    kept = ModelCard(card).data.eval_results
    assert [result.dataset_name for result in kept] == names
    assert len({result.dataset_type for result in kept}) == len(names) and kept[-1].dataset_type == "me/tickets"


def test_a_card_from_the_first_release_is_mended_on_its_way(hub, trained_model, tmp_path):
    card = shutil.copytree(trained_model, tmp_path / "model") / "README.md"
    old = re.sub(r"(name|type): corpus\d*", r"\1: données.csv", card.read_text())
    old = re.sub("It needs only .*?`\\.", "It needs only `torch` and `transformers`.", old)
    assert "fails to match" in next(card_errors(old))
    card.write_text(old, encoding="utf-8")
    assert main(["push", str(card.parent), "me/tags"]) == 0
    pushed = hub.repos["me/tags"]["README.md"].decode()
    assert "name: données.csv" in pushed and "`transformers>=" in pushed


def test_a_path_or_an_address_that_is_not_here_shows_only_its_end():
    for source in (
        "/home/ann/acme/*.csv",
        "acme/2024/*.csv",
        "https://acme.example/ann/*.csv?token=1",
        Path("a/*.csv"),
    ):
        assert public_name(source) == "*.csv"
    assert public_name("me/tickets:en") == "me/tickets:en"


def test_a_model_starts_with_its_backbones_licence(hub, trained_model):
    hub.repos["them/encoder"] = {"README.md": b"---\nlicense: cc-by-4.0\n---\n"}
    card = render_card(load_model(trained_model), name="m", results=[], settings={}, backbone="them/encoder")
    assert (ModelCard(card).data.license, ModelCard(card).data.base_model) == ("cc-by-4.0", "them/encoder")
    assert ModelCard.load(trained_model / "README.md").data.license is None


def test_the_trust_record_is_replaced_and_the_rest_stays(trained_model, tmp_path):
    card = shutil.copytree(trained_model, tmp_path / "model") / "README.md"
    card.write_text(card.read_text() + "\nMy own note.\n")
    before = ModelCard.load(card).text
    replace_trust(card.parent, None)
    assert "| bread |" in before and "| bread |" not in card.read_text() and "My own note." in card.read_text()
    replace_trust(card.parent, card_trust(load_model(trained_model)))
    assert ModelCard.load(card).text == before


def test_a_model_with_no_card_gets_one(hub, trained_model, tmp_path):
    folder = shutil.copytree(trained_model, tmp_path / "model", ignore=shutil.ignore_patterns("README.md"))
    assert main(["push", str(folder), "me/tags"]) == 0
    assert '"me/tags", trust_remote_code' in hub.repos["me/tags"]["README.md"].decode()
