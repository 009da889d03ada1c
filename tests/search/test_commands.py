import json
import shutil

import pytest
from support import write_jsonl

from keygen2vec.scripts.cli import main

HOSTILE = "dough \x1b[2Jyeast\nloaf"
ROWS = [{"id": "a", "text": "thorn petal"}, {"id": "b\x07", "text": HOSTILE}, {"id": "c", "text": HOSTILE}]


@pytest.fixture
def output(capsys):
    def run(*command):
        assert main(list(map(str, command))) == 0
        return capsys.readouterr().out

    return run


def test_search_and_duplicates_print_json_or_harmless_text(trained_model, tmp_path, output):
    where = [trained_model, write_jsonl(tmp_path / "data.jsonl", ROWS)]
    hit = json.loads(output("search", *where, "thorn petal", "--top-k", "1", "--json"))
    assert hit.items() >= {"id": "a", "score": 1.0, "text": "thorn petal", "keywords": []}.items()
    assert json.loads(output("duplicates", *where, "--json"))["ids"][1:] == ["c"]
    for text in (output("search", *where, "yeast"), output("duplicates", *where)):
        assert "[2Jyeast" in text
        assert text.replace("\n", "").isprintable()
    assert output("search", *where, '"not there"') == ""
    assert output("search", *where, "yeast", "--tag", "none") == ""


def test_out_drops_only_identical_texts_unless_told(trained_model, tmp_path, output):
    texts = ["the engine starts when cold", "the engine never starts when cold", "The engine starts when cold"]
    command = ["duplicates", trained_model, write_jsonl(tmp_path / "data.jsonl", [{"text": text} for text in texts])]
    for more, kept in (([], 2), (["--min-probability", "0.1"], 1)):
        output(*command, "--out", tmp_path / "clean.csv", *more)
        assert len((tmp_path / "clean.csv").read_text().splitlines()) == 1 + kept


def test_a_day_with_an_index(trained_model, tickets, tmp_path, output):
    rows = [{"key": row.pop("id"), "team": "ab"[number % 2]} | row for number, row in enumerate(tickets(60))]
    rows[3]["text"], rows[-1]["duplicate_of"] = HOSTILE, None
    old, new = write_jsonl(tmp_path / "old.jsonl", rows[:55]), write_jsonl(tmp_path / "new.jsonl", rows[55:])
    model, index = shutil.copytree(trained_model, tmp_path / "model"), tmp_path / "my índex #1"
    output("index", "build", model, old, "--id", "key", "--out", index)
    shutil.rmtree(model)
    output("index", "add", index, new)

    lines = list(map(json.loads, output("index", "match", index, new, "--top-k", "3", "--json").splitlines()))
    assert [(line["id"], len(line["matches"])) for line in lines] == [(row["key"], 3) for row in rows[55:]]
    assert (lines[-1]["likely"], lines[-1]["matches"][0]["id"]) == (True, "T0-56")
    printed = output("index", "match", index, new)
    assert (printed.count("%  T0-"), printed.count("LIKELY A DUPLICATE")) == (15, 1)
    output("index", "link", index, "T0-59", "T0-56", "--not")
    assert "LIKELY" not in output("index", "match", index, new)
    output("index", "link", index, "T0-56", "T0-59", "--undo")
    assert output("index", "match", index, new) == printed

    hit = json.loads(output("index", "search", index, "yeast", "--top-k", "1", "--json", "--where", "team=b"))
    assert (hit["id"], hit["text"], hit["keywords"], hit["columns"]["team"]) == ("T0-3", HOSTILE, [], "b")
    assert output("index", "search", index, "yeast").replace("\n", "").isprintable()
    output("index", "remove", index, "T0-3")
    assert output("index", "search", index, '"yeast"') == ""
    table = output("index", "evaluate", index, old)
    assert "11 duplicates" in table
    assert "BM25         1.000" in table


def test_where_can_exclude_and_names_a_value_that_no_document_has(index_of, output, capsys):
    index = index_of({"id": ["a", "b"], "text": ["disk one", "disk two"], "Status": ["Open", "Closed"]}).folder
    assert json.loads(output("index", "search", index, "disk", "--json", "--where", "Status!=Closed"))["id"] == "a"
    assert main(["index", "search", str(index), "disk", "--where", "Status=Opne"]) == 0
    assert 'No document has "Opne" in "Status". There are: Open, Closed.' in capsys.readouterr().err
