import json
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from support import write_jsonl
from vector_support import WordModel, themed

from keygen2vec import UserError, vectors
from keygen2vec.scripts.cli import main
from keygen2vec.search import close_pairs
from keygen2vec.search.duplicates import find_duplicates
from keygen2vec.search.search_index import SearchIndex
from keygen2vec.vectors import encode_cached


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def pairs_of(rows, threshold):
    batches = close_pairs.close_pairs(rows, threshold)
    return {(min(pair), max(pair)) for a, b, _ in batches for pair in zip(a.tolist(), b.tolist(), strict=True)}


def test_search_ranks_as_brute_force_does():
    model, documents = WordModel(), themed([10, 10, 10])
    scores = model.encode(documents["text"]) @ model.encode(["tulip item12"])[0]
    hits = SearchIndex(model, documents).search("tulip item12", top_k=12)
    assert [hit.id for hit in hits] == [f"d{row}" for row in np.argsort(-scores)[:12]]
    assert (hits[0].id, hits[0].score) == ("d12", pytest.approx(scores[12], abs=1e-4))


def test_search_skips_blank_documents_and_refuses_a_blank_query():
    index = SearchIndex(WordModel(), ["violin", "", "tulip"])
    assert [hit.id for hit in index.search("tulip", top_k=50)] == ["2", "0"]
    with pytest.raises(UserError, match="query is empty"):
        index.search(" ")


def test_only_new_texts_are_encoded_and_only_for_the_same_model(monkeypatch):
    monkeypatch.setattr(vectors, "SHARD_SIZE", 2)
    model, other = WordModel(), WordModel()
    encode_cached(model, ["a", "b", "c", "d", "e"])
    model.encoded.clear()
    texts = ["e", "new", "b", "e", "new", "a"]
    found = encode_cached(model, texts)
    assert [text for text in model.encoded if text] == ["new"]
    np.testing.assert_array_equal(found, model.encode(texts))
    encode_cached(other, ["a", "b"])
    assert [text for text in other.encoded if text] == ["a", "b"]


def test_a_damaged_or_unwritable_cache_changes_no_result(monkeypatch, tmp_path, caplog):
    model = WordModel()
    expected = encode_cached(model, ["a", "b"])
    (shard,) = Path(constants.HF_ASSETS_CACHE).rglob(f"{model.name}/*.npy")
    shard.write_bytes(shard.read_bytes()[:-9])
    np.testing.assert_array_equal(encode_cached(model, ["a", "b"]), expected)

    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "file"))
    np.testing.assert_array_equal(encode_cached(model, ["a", "b"]), expected)
    assert "Set HF_ASSETS_CACHE" in caplog.text


def test_duplicates_come_in_groups_surest_first():
    long = "how do I keep the leaves of a potted lemon tree from turning yellow and dropping in winter"
    texts = [long, "Tune a violin", "", "falcon", f"{long} please", "tune  a VIOLIN ", " "]
    model = WordModel()
    copies, near = find_duplicates(model, texts, threshold=0.9)
    assert (copies.ids, copies.scores) == (["1", "5"], [1.0, 1.0])
    assert near.ids == ["0", "4"]
    assert near.scores == pytest.approx([np.dot(*model.encode(near.texts))] * 2, abs=1e-4)
    assert find_duplicates(model, texts, threshold=1) == [copies]


def test_texts_that_the_model_cannot_read_are_not_all_duplicates():
    groups = find_duplicates(WordModel(), ["สวัสดี", "😀", "привет", "привет"])
    assert [group.ids for group in groups] == [["2", "3"]]


def test_thousands_of_copies_make_one_group_and_are_encoded_once():
    model = WordModel()
    (group,) = find_duplicates(model, ["out of office"] * 20_000 + ["falcon"])
    assert len(group.ids) == 20_000
    assert model.encoded.count("out of office") == 1


def test_a_crowd_of_near_copies_stays_one_group_through_few_pairs():
    model, texts = WordModel(), [f"{'order ' * 12}n{number}" for number in range(300)]
    assert len(pairs_of(model.encode(texts), 0.96)) <= 2 * close_pairs.PARTNERS * 300
    assert [len(group.ids) for group in find_duplicates(model, texts)] == [300]


@pytest.mark.parametrize("exact_up_to", [10_000, 100])
def test_close_pairs_match_brute_force_with_and_without_cells(monkeypatch, exact_up_to):
    monkeypatch.setattr(close_pairs, "EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(close_pairs, "CELL_SIZE", 50)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 32))
    rows = unit(np.concatenate([rows, rows[:300] + rng.normal(scale=0.25, size=(300, 32))]))
    expected = set(map(tuple, np.argwhere(np.triu(rows @ rows.T, 1) >= 0.96).tolist()))
    assert 200 < len(expected) < 300
    assert pairs_of(rows, 0.96) == expected


@pytest.mark.parametrize("threshold", [0, 95, float("nan")])
def test_a_threshold_must_be_a_cosine(threshold):
    with pytest.raises(UserError, match="a cosine"):
        find_duplicates(WordModel(), ["a"], threshold=threshold)


def test_the_commands_print_json_or_harmless_text(trained_model, tmp_path, capsys):
    hostile = "dough \x1b[2Jyeast\nloaf"
    rows = [{"id": "a", "text": "thorn petal"}, {"id": "b\x07", "text": hostile}, {"id": "c", "text": hostile}]
    where = [str(trained_model), str(write_jsonl(tmp_path / "data.jsonl", rows))]

    def output(*command):
        assert main(list(command)) == 0
        return capsys.readouterr().out

    hit = json.loads(output("search", *where, "thorn petal", "--top-k", "1", "--json"))
    assert hit == {"id": "a", "score": 1.0, "text": "thorn petal", "keywords": []}
    assert json.loads(output("duplicates", *where, "--json"))["ids"][1:] == ["c"]
    for text in (output("search", *where, "yeast"), output("duplicates", *where)):
        assert "[2Jyeast loaf" in text
        assert text.replace("\n", "").isprintable()
    with pytest.raises(SystemExit):
        main(["duplicates", "--help"])
