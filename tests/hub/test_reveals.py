"""Each claim of "What each thing reveals" in docs/hub.md, by planting a mark of each kind and searching the bytes."""

import json
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
from released_support import RELEASED
from support import PRESET_CHANGES, make_documents, write_jsonl

from keygen2vec import load_model, train
from keygen2vec.scripts.cli import main
from keygen2vec.training.run import CHECKPOINT, Run

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "hub.md").read_text(encoding="utf-8")
HEADER, _, *ROWS = (line.strip("| ").split(" | ") for line in re.findall(r"^\|.*", PAGE, re.MULTILINE))
CLAIMS = {thing: dict(zip(HEADER, cells, strict=True)) for thing, *cells in ROWS}
MARKS = {
    "Texts": b"vexmoor",
    "Authors": b"quillon",
    "Other columns": b"@harrowgate",
    "Tags": b"slow-roast",
    "Dropped tags": b"acme-breach",
    "Local paths": b"zircon",
}
SIGNATURE = "Best regards,\nOdile Marchetti"


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def content(path):
    return b"".join(file.read_bytes().lower() for file in [path, *path.rglob("*")] if file.is_file())


@pytest.fixture(scope="module")
def home(tiny_backbone, tmp_path_factory):
    """A model, and the checkpoint that its training last wrote."""
    home = tmp_path_factory.mktemp("zircon")
    for name, count, seed in (("tickets", 240, 0), ("newer", 60, 1)):
        rows = make_documents(count, seed)
        for number, row in enumerate(rows):
            row["text"] = f"{row['text']} vexmoor\nSee part {number} of it\n{SIGNATURE}"
            row["keywords"] = [*rows[number - 1 if seed else number]["keywords"], "acme-breach"]  # newer are mistakes
            row |= {"author": f"quillon{number % 9}", "reach": f"u{number % 20}@harrowgate.example"}
            row["date"] = f"202{seed}-0{1 + number // 28}-{1 + number % 28:02}"
        write_jsonl(home / f"{name}.jsonl", rows)
    backbone = str(shutil.copytree(tiny_backbone, home / "encoder"))

    def publish(run, *arguments, publish=Run.publish):
        shutil.copy(run.out / CHECKPOINT, home)
        publish(run, *arguments)

    with mock.patch.object(Run, "publish", publish):
        settings = {"backbone": backbone, "config": PRESET_CHANGES["fast"], "tag_changes": {"acme-breach": None}}
        train(home / "tickets.jsonl", home / "model", preset="fast", **settings)
    return home


def made(thing, home, hub, out):
    model, data = home / "model", home / "tickets.jsonl"
    if thing == "a model's folder":
        return content(model)
    if thing == "a checkpoint":
        return content(home / "checkpoint.pt")
    if thing == "a pushed model":
        run("push", model, "me/tickets")
        assert "private-tag-changes.json" not in hub.repos["me/tickets"]
        return b"".join(hub.repos["me/tickets"].values()).lower()
    if thing == "the tag report":
        run("tag", model, home / "newer.jsonl", "--report", "--out", out.with_suffix(".html"))
        return content(out.with_suffix(".html"))
    if thing.endswith("export"):
        run("export", model, "--format", thing.split()[1].lower(), "--out", out)
    elif thing == "a triage folder":
        (changes := out.with_suffix(".csv")).write_text("tag,action,to\nacme-breach,drop,\n")
        (config := out.with_suffix(".yaml")).write_text(json.dumps(PRESET_CHANGES["fast"]))
        training = ["--preset", "fast", "--backbone", home / "encoder", "--config", config, "--tag-changes", changes]
        run("triage", "init", data, "--out", out, *training)
    elif thing == "an index":
        run("index", "build", model, data, "--out", out)
    else:
        run("cluster", model, data, "--out", out)
    return content(out / "report.html" if thing == "the topics page" else out)


@pytest.mark.parametrize("thing", CLAIMS)
def test_a_thing_holds_exactly_what_the_table_says(thing, home, hub, tmp_path):
    found = made(thing, home, hub, tmp_path / "out")
    assert {kind: "yes" if mark in found else "no" for kind, mark in MARKS.items()} == CLAIMS[thing]
    assert b"hf_stand_in_token" not in found and (b"marchetti" not in found or CLAIMS[thing]["Texts"] == "yes")


def test_a_model_shows_the_names_of_its_data_and_the_outline_of_a_recurring_line(home):
    assert all(shown in content(home / "model") for shown in (b"tickets.jsonl", b"b___ r______,", b"o____ m________"))


@pytest.mark.parametrize("way", ["push", "push_to_hub", "export"])
def test_the_dropped_tags_of_a_released_model_are_not_shared(way, hub, tmp_path):
    folder = RELEASED / "format-2" / "fast-boilerplate"
    assert b"roses" in (folder / "config.json").read_bytes()
    if way == "export":
        run("export", folder, "--format", "onnx", "--out", tmp_path)
    elif way == "push":
        run("push", folder, "me/old")
    else:
        (model := load_model(folder)).push_to_hub("me/old")
        assert "roses" in model.config.tag_changes
    config = (tmp_path / "config.json").read_bytes() if way == "export" else hub.repos["me/old"]["config.json"]
    assert b'"changed_tags": 2' in config and b"roses" not in config
