"""The manual's commands, snippets and notebook run, on the bundled tickets with a tiny backbone.

A command is only parsed if it needs a launcher, another program or a tracker, or takes minutes. Names that the pages
show in backticks must be in the source.
"""

import argparse
import ast
import json
import re
import runpy
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from facet_support import make_articles

import keygen2vec
from keygen2vec.scripts import cli
from keygen2vec.topics.edits import read_edits
from keygen2vec.training import settings
from keygen2vec.training.choices import keygen_settings
from keygen2vec.triage.settings import read_settings

ROOT = Path(__file__).parents[1]
TICKETS = Path("modeling/data/demo_tickets.jsonl")
MANUAL = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
SOURCE_FOLDERS = ("modeling", "scripts", "configs", "hub_cards")
# What stands for the words in capitals. Any other is a number.
PLACEHOLDERS = {
    **dict.fromkeys(["DATA", "NEW_DATA", "SOURCE", "CORPUS", "SMALL_CORPUS", "LARGE_CORPUS"], "tickets.csv"),
    **{"MODEL": "model", "INDEX": "index", "DIR": "folder", "USER/NAME": "me/tickets", "NAME": "small"},
    **{"DATE": "2026-05-01", "COLUMN": "duplicate_of", "SHARE": "0.5"},
}
ONLY_PARSED = re.compile(r"^(accelerate|gh|curl) |keygen2vec benchmark|github:|gitea:|--host|run \S+ --apply")
OTHER_PROGRAMS = ("python3", "pip", "hf", "make", "curl", "gh")
# These need a running server, and are run in tests/serving; start processes that import their script; or are
# run by `make clients`.
SNIPPETS_RUN_ELSEWHERE = re.compile(
    r"from openai import|__main__|(from|import) (bertopic|setfit|langchain|llama_index|mteb)"
)
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]+")
# snake_case, CamelCase, calls and JSON keys
NAME = re.compile(r'\b[a-z]+(?:_[a-z0-9]+)+\b|\b(?:[A-Z][a-z0-9]+){2,}\b|\b[a-z]+(?=\(|":)')
# Other programs' names, and words of example data.
FOREIGN_WORDS = {
    *("--cpu", "--mixed_precision", "base_url", "check_embedding_ctx_length", "en_core_web_lg"),
    *("device_map", "load_dataset", "read_json", "semantic_search", "MultiLabelBinarizer"),
    *("bar_baz", "created_at", "label_2", "NullPointerException"),
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)```", text_of(page), re.DOTALL | re.MULTILINE)


def pages_with(*languages):
    pages = [page for page in MANUAL if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def shell_lines(page):
    """Each command on one line, without its comment and with its placeholders filled."""
    joined = re.sub(r"\\\n|\n +(?=\[|--)", " ", "".join(blocks(page, "bash")))
    lines = [re.sub(r"(^|\s+)# .*", "", line).strip() for line in joined.splitlines()]
    words = r"(?<![^\s\[])([A-Z][A-Z_/]*)(?:\.\.\.)?(?![^\s\]])(?=(?:[^\"']|\"[^\"]*\"|'[^']*')*$)"  # outside quotes
    return [re.sub(words, lambda word: PLACEHOLDERS.get(word[1], "2"), line) for line in lines if line]


def shortest(line):
    return re.sub(r" +\[-[^\]]*\]", "", line)


def each_form(line):
    """The command without its optional parts, and with each choice of each of them."""
    yield shortest(line)
    for part in re.findall(r" \[(-[^\]]*)\]", line):
        flag, _, choices = part.partition(" ")
        yield from (f"{shortest(line)} {flag} {choice}" for choice in choices.split("|"))


def our_arguments(line):
    """What follows `keygen2vec`, up to a redirection. None for another program's line."""
    found = re.search(r"(?:^|\| |-m |\" )keygen2vec (.*?)(?: [>|] .*)?$", line)
    return found and shlex.split(found[1])


@cache
def our_parser(build=cli.build_parser):
    return build()


def commands_of(parser):
    return next((action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)), {})


def flags_under(parser):
    return set(parser._option_string_actions).union(*map(flags_under, commands_of(parser).values()))


@cache
def project_files():
    """A line for each file and folder."""
    folders = (*SOURCE_FOLDERS, "benchmarks", "manual", "tests")
    paths = [*ROOT.glob("*.py"), *(path for folder in folders for path in (ROOT / folder).rglob("*"))]
    return "".join(f"/{path.relative_to(ROOT).as_posix()}\n" for path in paths)


@cache
def source_words():
    """The names in the code, and the words of its strings, templates and settings. Docstrings do not count."""
    words = set(re.findall(r"(\w+)\.py\n", project_files()))
    for path in (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")):
        if path.suffix in (".yaml", ".jinja", ".html", ".js"):
            words.update(re.findall(r"\w+", text_of(path)))
        elif path.suffix in (".py", ".pyi"):
            tree = ast.parse(path.read_bytes())
            for node in ast.walk(tree):
                if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                    node.value.value = ""
            words.update(re.findall(r"\w+", ast.unparse(tree)))
    return words


@pytest.fixture(scope="module")
def tiny_defaults(tiny_backbone):
    """Every preset starts from the tiny backbone, and takes a few steps."""
    load = settings.load_settings
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("keygen2vec.text.languages.ENGLISH_BACKBONE", tiny_backbone)
        patch.setattr(settings, "load_settings", lambda *given: load(*given, {"training": {"max_steps": 6}}))
        patch.setattr(cli, "build_parser", our_parser)
        yield


@pytest.fixture(scope="module")
def examples(tiny_defaults, tmp_path_factory):
    """A folder with the files that the pages name."""
    folder = tmp_path_factory.mktemp("manual")
    tickets = pd.read_json(ROOT / TICKETS, lines=True).assign(status="open", duplicate_of=None)
    tickets.loc[100, "duplicate_of"] = tickets.id[3]
    tickets.loc[[17, 18], "id"] = ["T-17", "T-18"]
    table = tickets.assign(keywords=tickets.keywords.str.join(", "), topic=tickets.keywords.str[0])
    for name, rows in {"tickets": 170, "questions": 170, "all": 170, "later": 60, "new": 10, "today": 10}.items():
        table.tail(rows).to_csv(folder / f"{name}.csv", index=False)
    issues = tickets.rename(columns={"id": "number", "date": "created_at", "text": "title", "keywords": "labels"})
    issues.to_json(folder / "issues.json", orient="records", date_format="iso")
    for name in ("articles", "wikipedia", "test-sets/bird"):
        (folder / name).mkdir(parents=True)
    for number, article in enumerate(make_articles()):
        for path in (f"articles/{number}.txt", f"wikipedia/{number}.txt", "article.txt"):
            (folder / path).write_text(article)
    (folder / "test-sets/bird/test.csv").write_text("phrase1,phrase2,score\nloaf,dough,1\nloaf,mower,0\n")
    model = keygen2vec.train(folder / "tickets.csv", folder / "model", preset="fast")
    keygen2vec.train_facets(folder / "articles", folder / "facets")
    for name in ("week-1", "topics"):
        keygen2vec.cluster_documents(model, folder / "tickets.csv").save(folder / name, draw_map=False)
    keygen2vec.build_index(model, folder / "tickets.csv", folder / "index").close()
    return folder


@pytest.fixture
def served(monkeypatch):
    """`serve` answers one request for /health, in place of running on. Holds the answers."""
    answers = []

    def ask_once(server, sockets=None):
        from fastapi.testclient import TestClient

        with TestClient(server.config.app, base_url="http://127.0.0.1") as client:
            answers.append(client.get("/health").json())

    monkeypatch.setattr("uvicorn.Server.run", ask_once)
    return answers


def run_line(line):
    if arguments := our_arguments(line):
        assert cli.main(arguments + ["--port", "0"] * (arguments[0] == "serve")) == 0, line
    elif not line.startswith(OTHER_PROGRAMS):
        subprocess.run(line, shell=True, check=True)


def make_room(line):
    """The pages reuse a few names, and each command that makes a new folder is shown on its own."""
    if out := re.search(r"--out (\S+)", line):
        shutil.rmtree(out[1], ignore_errors=True)


def test_the_guide_runs_from_a_replay_to_a_retraining(tiny_defaults, served, tmp_path, monkeypatch, capsys):
    (tmp_path / TICKETS).parent.mkdir(parents=True)
    shutil.copy(ROOT / TICKETS, tmp_path / TICKETS)
    monkeypatch.chdir(tmp_path)
    for line in shell_lines(ROOT / "docs" / "guide.md"):
        run_line(line)
    printed = capsys.readouterr().out
    assert "What to turn on" in printed and "T-219 Charged twice" in printed and "Rising: backups" in printed
    assert {"tags", "index", "topics"} <= set(served[0]["answers"])
    with keygen2vec.TriageFolder("helpdesk") as folder:
        assert "backups" in folder.triager().model.config.tags and len(folder.index) == 170
        assert "T-255" in (folder.path / "imports" / "0001.csv").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in MANUAL if page.stem != "guide" and (blocks(page, "bash") or blocks(page, "python"))],
    ids=lambda page: page.stem,
)
def test_a_pages_commands_and_then_its_snippets_run(page, examples, served, hub, tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    monkeypatch.setattr("keygen2vec.facets.evaluation.BERT", tiny_backbone)
    monkeypatch.setattr("keygen2vec.facets.evaluation.ENGLISH_BACKBONE", tiny_backbone)
    for line in map(shortest, shell_lines(page)):
        if our_arguments(line) and not ONLY_PARSED.search(line):
            make_room(line)
            run_line(line)
    names = {}
    for snippet in blocks(page, "python"):
        compiled = compile(snippet, page.name, "exec")
        if not SNIPPETS_RUN_ELSEWHERE.search(snippet):
            for made in re.findall(r"(?:train\w*|build_index)\(.*?, \"([\w-]+)\"[,)]", snippet):
                shutil.rmtree(made, ignore_errors=True)
            exec(compiled, names)


@pages_with("console")
def test_a_session_prints_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE):
        if line.startswith("cat "):
            Path(line.removeprefix("cat ")).write_text(shown, encoding="utf-8")
        else:
            run_line(line)
            assert set(shown.splitlines()) - {"..."} <= set(capsys.readouterr().out.splitlines())


@pages_with("yaml")
def test_settings_and_edits_that_a_page_shows_are_taken(page, tmp_path):
    for number, block in enumerate(blocks(page, "yaml")):
        (path := tmp_path / f"{number}.yaml").write_text(block, encoding="utf-8")
        keys = set(yaml.safe_load(block))
        if keys <= {"model", "keywords", "training"}:
            keygen_settings("best", path)
        elif keys & {"rename", "merge", "seed"}:
            read_edits(path)
        elif "precision" in keys:
            read_settings(path)


@pytest.mark.slow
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


@pages_with("bash")
def test_every_form_of_every_command_is_taken_by_its_parser(page):
    for line in shell_lines(page):
        if script := re.match(r"(?:\w+=\S+ )*python (benchmarks/\w+\.py)", line):
            assert set(FLAG.findall(line)) <= set(FLAG.findall(text_of(ROOT / script[1]))), line
        elif target := re.match(r"make (\w+)", line):
            assert f"\n{target[1]}:" in text_of(ROOT / "Makefile")
        elif our_arguments(line):
            for form in each_form(line):
                our_parser().parse_args(our_arguments(form))
        else:
            assert "keygen2vec " not in line


def unknown_commands_and_flags(code):
    """A flag after a command must be that command's. One on its own may be any command's, or a benchmark script's."""
    parser, words = our_parser(), code.removeprefix("keygen2vec ").split()
    while words and words[0] in commands_of(parser):
        parser = commands_of(parser)[words.pop(0)]
    if code.startswith("keygen2vec ") and commands_of(parser) and words and re.fullmatch("[a-z]+", words[0]):
        return {code}
    known = flags_under(parser)
    if parser is our_parser():
        known.update(*(FLAG.findall(text_of(script)) for script in ROOT.glob("benchmarks/*.py")))
    return set(FLAG.findall(code)) - known


def unknown_files_and_names(code):
    if file := re.match(r"[\w/-]+\.py\b|(?:modeling|scripts|configs|benchmarks|tests)/[\w./-]+", code):
        return set() if re.search("[A-Z]", file[0]) or f"/{file[0].rstrip('/')}\n" in project_files() else {code}
    return set(NAME.findall(code)) - source_words()


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_every_command_flag_name_key_and_file_that_a_page_shows_exists(page):
    shown = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL))
    missing = set(re.findall(r"(?<![\w/])keygen2vec\.([a-zA-Z]\w+)", text_of(page))) - {*keygen2vec.__all__, "data"}
    for code in shown:
        if not code.startswith((*OTHER_PROGRAMS, "accelerate")):
            missing |= unknown_commands_and_flags(code) | unknown_files_and_names(code)
    assert sorted(missing - FOREIGN_WORDS) == [], "Mend the page, or add another program's word to FOREIGN_WORDS."


def test_a_wrong_command_flag_name_key_or_file_would_be_noticed():
    assert all(map(unknown_commands_and_flags, ["keygen2vec index grow", "embed --follow", "--no-such-flag"]))
    assert all(map(unknown_files_and_names, ["model.no_such_method", '{"nokey": 1}', "scripts/gone.py"]))


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("benchmarks/*.py")), ids=lambda script: script.stem)
def test_a_benchmark_script_finds_all_that_it_imports(script):
    if script.stem == "search_stores":
        pytest.importorskip("lancedb")  # a peer that no extra installs
    assert callable(runpy.run_path(str(script))["main"])


def test_the_published_benchmark_is_whole():
    results = json.loads((ROOT / "docs" / "benchmark" / "results.json").read_bytes())
    assert [result for result in results if "error" in result] == []
    assert len({(result["processor"], result["threads"]) for result in results}) == 1
