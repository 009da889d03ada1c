"""The manual's commands, snippets and notebook run, on the bundled tickets with a tiny backbone."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from facet_support import make_articles

import keygen2vec
from keygen2vec.scripts.cli import build_parser, main
from keygen2vec.training import settings

ROOT = Path(__file__).parents[1]
TICKETS = Path("modeling/data/demo_tickets.jsonl")
PAGES = sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")])
# serving.md's snippets need a server, and run in tests/serving. benchmark.md's starts processes that import its script.
WITH_PYTHON = [page for page in PAGES if "```python" in page.read_text() and page.stem not in ("serving", "benchmark")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def tiny_defaults(tiny_backbone):
    """Every preset starts from the tiny backbone, and takes a few steps."""
    load = settings.load_settings
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("keygen2vec.text.languages.ENGLISH_BACKBONE", tiny_backbone)
        patch.setattr(settings, "load_settings", lambda *given: load(*given, {"training": {"max_steps": 6}}))
        yield


@pytest.fixture(scope="module")
def examples(tiny_defaults, tmp_path_factory):
    """A folder with the files that the snippets name."""
    folder = tmp_path_factory.mktemp("manual")
    tickets = pd.read_json(ROOT / TICKETS, lines=True).assign(status="open", duplicate_of=None)
    tickets.loc[100, "duplicate_of"] = tickets.id[3]
    for name in ("tickets.csv", "questions.csv"):
        tickets.assign(keywords=tickets.keywords.str.join(", ")).to_csv(folder / name, index=False)
    model = keygen2vec.train(folder / "tickets.csv", folder / "model", preset="fast")
    keygen2vec.cluster_documents(model, folder / "tickets.csv").save(folder / "week-1", draw_map=False)
    keygen2vec.export_model2vec(model, folder / "static")
    (folder / "articles").mkdir()
    for number, article in enumerate(make_articles()):
        (folder / "articles" / f"{number}.txt").write_text(article)
    return folder


def test_the_guide_runs_from_the_export_to_the_update(tiny_defaults, tmp_path, monkeypatch, capsys):
    (tmp_path / TICKETS).parent.mkdir(parents=True)
    shutil.copy(ROOT / TICKETS, tmp_path / TICKETS)
    monkeypatch.chdir(tmp_path)
    health = []

    def ask_once(server, sockets=None):
        from fastapi.testclient import TestClient

        with TestClient(server.config.app, base_url="http://127.0.0.1") as client:
            health.append(client.get("/health").json())

    monkeypatch.setattr("uvicorn.Server.run", ask_once)
    for line in "".join(blocks(ROOT / "docs" / "guide.md", "bash")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "keygen2vec":
            assert main(arguments + ["--port", "0"] * (arguments[0] == "serve")) == 0, line
        elif program not in ("python3", "pip"):
            subprocess.run(line, shell=True, check=True)
    assert re.search(r"rising .*\n.* backups", capsys.readouterr().out)
    assert {"tags", "index", "topics"} <= set(health[0]["answers"])
    assert "backups" in keygen2vec.load_model("model-2").config.tags
    assert len(keygen2vec.Index("index")) == len(pd.read_csv("week-2/assignments.csv")) == 170


@pytest.mark.parametrize("page", WITH_PYTHON, ids=lambda page: page.stem)
def test_a_pages_snippets_run_in_order(page, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    names = {}
    for snippet in blocks(page, "python"):
        exec(snippet, names)
    assert names.keys() - {"__builtins__"}


def test_the_notebook_runs_from_training_to_the_hub(tiny_defaults, hub, tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "docs" / "python.ipynb", as_version=4)
    nbformat.validate(notebook)
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source.replace('REPOSITORY = ""', 'REPOSITORY = "me/tickets"'), names)
    assert hub.private == {"me/tickets"} and names["matches"][0].preview == "Charged twice for this month"
    np.testing.assert_allclose(names["shared"].encode(names["texts"]), names["model"].encode(names["texts"]), atol=1e-5)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_and_flag_that_a_page_shows_exists(page):
    shown = re.findall(r"(?:^|[`$] ?|-m )keygen2vec ([a-z][^`#\n]*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    for command in shown:
        parser, words = build_parser(), command.split()
        while words and (groups := [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]):
            parser = groups[0].choices[words.pop(0)]
        assert set(re.findall(r"--[a-z-]+", command)) <= set(parser._option_string_actions), command


def test_the_published_benchmark_is_whole():
    results = json.loads((ROOT / "docs" / "benchmark" / "results.json").read_bytes())
    assert [result for result in results if "error" in result] == []
    assert len({(result["processor"], result["threads"]) for result in results}) == 1
