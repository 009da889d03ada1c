"""Facets in the main job: summaries of groups, the aspects of a match, and their own page."""

import json

import pytest
from facet_support import THEME_OF, THEMES, facet_model_folder
from support import write_jsonl

from keygen2vec import UserError, assign_documents, load_model, save_facet_page
from keygen2vec.scripts.cli import main

MARKUP = "The lamb <script>alert(1)</script> & the stew."


@pytest.fixture(scope="module")
def model():
    return load_model(facet_model_folder())


@pytest.fixture
def tickets(tmp_path):
    """In each theme most tickets are about its first two words, and some about the next two."""
    pairs = [pair for words in THEMES.values() for pair in [words[:2]] * 12 + [words[2:4]] * 6 + [words[4:6]] * 3]
    texts = [f"The {a} is with the {b} {number}.\nThe log is {a}." for number, (a, b) in enumerate(pairs)]
    return write_jsonl(tmp_path / "tickets.jsonl", [{"id": f"t{n}", "text": text} for n, text in enumerate(texts)])


def test_a_groups_summary_covers_each_of_its_subjects(model, tickets, tmp_path, capsys):
    facets, out = str(facet_model_folder()), tmp_path / "topics"
    assert main(["cluster", facets, str(tickets), "--out", str(out), "--clusters", "3", "--facets", facets]) == 0
    texts = {row["id"]: row["text"] for row in map(json.loads, tickets.read_text().splitlines())}
    printed, page = capsys.readouterr().out, (out / "report.html").read_text()
    for group in json.loads((out / "clusters.json").read_bytes())["clusters"]:
        subjects = {line["text"].split()[1] for line in group["summary"]}
        assert len(subjects) == 3 and len({THEME_OF[word] for word in subjects}) == 1
        assert all(texts[line["id"]].startswith(line["text"] + "\n") for line in group["summary"])
        assert all(line["text"] in printed and f'{line["text"]}"' in page for line in group["summary"])
    again = assign_documents(model, ["The thorn is with the petal."], out, facets=model)
    assert sorted(len(group.summary) for group in again.clusters) == [0, 0, 1]
    assert not any(group.summary for group in assign_documents(model, tickets, out).clusters)


def test_texts_are_compared_in_their_own_words(model):
    found = model.compare("The Lamb is with the petal.", "The lamb is with the compiler.")
    assert found == {"shared": [["Lamb", "lamb"]], "only_a": ["petal"], "only_b": ["compiler"]}
    assert model.compare("", "the is zzz") == {"shared": [], "only_a": [], "only_b": []}


def test_a_match_says_which_aspects_are_shared(tickets, tmp_path, capsys):
    facets, index = str(facet_model_folder()), str(tmp_path / "index")
    new = write_jsonl(tmp_path / "new.jsonl", [{"id": "n", "text": "The dough is with the yeast compiler."}])
    assert main(["index", "build", facets, str(tickets), "--out", index]) == 0
    match = ["index", "match", index, str(new), "--facets", facets, "--top-k", "1", "--min-probability", "0"]
    assert main(match) == 0 and "the new also: compiler" in capsys.readouterr().out
    assert main([*match, "--json"]) == 0
    aspects = json.loads(capsys.readouterr().out)["matches"][0]["aspects"]
    assert sorted(aspects["shared"]) == [["dough", "dough"], ["yeast", "yeast"]]


def test_the_page_shades_words_and_keeps_text_as_text(model, tmp_path):
    page, facets = tmp_path / "page.html", str(facet_model_folder())
    assert main(["facets", "show", facets, MARKUP, "--out", str(page)]) == 0
    importance = dict(model.word_importance(MARKUP))["lamb"]
    assert f'title="{importance:.2f}">lamb</mark> &lt;' in page.read_text() and "<script>a" not in page.read_text()
    assert main(["facets", "similarity", facets, MARKUP, "The lamb thorn", "--explain", "--out", str(page)]) == 0
    assert '<th>Only the second</th><td dir="auto">thorn</td>' in page.read_text()


def test_the_page_replaces_no_other_file(model, tmp_path):
    (tmp_path / "mine.html").write_text("<p>mine</p>")
    for name, message in (("mine.html", "other work"), ("page.csv", "must end in .html")):
        with pytest.raises(UserError, match=message):
            save_facet_page(model, "lamb", tmp_path / name)
    assert (tmp_path / "mine.html").read_text() == "<p>mine</p>"
