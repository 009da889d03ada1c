import io
import json

import pytest
import yaml
from facet_support import facet_model_folder, glove_file, make_articles, tiny
from huggingface_hub import ModelCard

from keygen2vec import load_model
from keygen2vec.scripts.cli import main

ARTICLE = "The lamb is with the stew. The stew is with the lamb.\nThe thorn is with the petal \x1b[2J."


@pytest.fixture
def facets(capsys):
    def run(action, *arguments, status=0):
        assert main(["facets", action, str(facet_model_folder()), *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_train_reads_several_text_files_and_writes_a_card(tmp_path):
    files = [tmp_path / f"{number}.txt" for number in range(6)]
    for path, article in zip(files, make_articles(6), strict=True):
        path.write_text(article)
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(tiny()))
    options = ["--out", tmp_path / "out", "--config", tmp_path / "tiny.yaml", "--word-space", glove_file()]
    assert main(["facets", "train", *map(str, files + options), "--facets", "3", "--loss", "kmeans"]) == 0
    assert load_model(tmp_path / "out").encode_facets("oven").shape == (1, 3, 31)
    card = ModelCard.load(tmp_path / "out/README.md")
    assert "34 sentences" in card.text and "name: kmeans" in card.text and str(glove_file().parent) not in card.text
    assert card.data.eval_results[0].metric_type == "distinct_meanings"


def test_show_lists_the_heaviest_facets_first(facets):
    lines = facets("show", "The lamb\x1b is stew", "--top-k", 1).splitlines()
    assert lines[0] == "The lamb\ufffd is stew" and {line.split()[2] for line in lines[2:4]} == {"lamb", "stew"}
    assert len(lines) == 7 and lines[-1].startswith("importance: The ")
    shown = [json.loads(line) for line in facets("show", "oven", "thorn", "--json").splitlines()]
    assert [max(row["facets"], key=lambda facet: facet["weight"])["words"][0][0] for row in shown] == ["oven", "thorn"]


def test_similarity_prints_a_score_and_its_explanation(facets):
    assert facets("similarity", "lamb", "stew", "--method", "Prob_avg") == "0.3289\n"
    assert "lamb" in facets("similarity", "lamb oven", "lamb stew", "--explain").partition("~ closest")[2]
    pytest.importorskip("ot")
    found = json.loads(facets("similarity", "lamb", "stew", "--method", "wmd", "--importance", "--json"))
    assert found == {"method": "wmd", "score": pytest.approx(0.49 / 1.49)}


def test_summarize_takes_a_raw_article_from_a_file_or_a_pipe(facets, tmp_path, monkeypatch):
    (tmp_path / "my article.txt").write_text(ARTICLE)
    expected = "The lamb is with the stew.\nThe thorn is with the petal \ufffd[2J.\n"
    assert facets("summarize", tmp_path / "my article.txt", "--count", 2) == expected
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ARTICLE.encode())))
    assert len(facets("summarize", "-", "--count", 9, "--no-position").splitlines()) == 3


def test_mistakes_exit_with_one_line(facets, tmp_path):
    (tmp_path / "empty.txt").write_text("\n")
    for arguments, message in [
        (("show", " "), "text is empty"),
        (("similarity", "a", "b", "--importance"), "--importance weighs words"),
        (("summarize", tmp_path / "empty.txt"), "no sentences"),
        (("summarize", ARTICLE * 9), "Give the article as a file"),
        (("evaluate", tmp_path), "holds no test set"),
    ]:
        (line,) = facets(*arguments, status=2).splitlines()
        assert message in line


def test_the_main_evaluate_command_scores_a_facet_model_too(corpus, capsys):
    assert main(["evaluate", str(facet_model_folder()), str(corpus), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["purity"] > 0.8
