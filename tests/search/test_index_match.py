from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

from keygen2vec import Index, UserError, build_index, evaluate_index, load_model
from keygen2vec.data.document import Document
from keygen2vec.search import ranking
from keygen2vec.search.evaluation import bm25_scorer, rank_of, summarize_ranks
from keygen2vec.search.links import Links


def ids(hits):
    return [hit.id for hit in hits]


def test_a_document_meets_neither_itself_nor_a_newer_one(index_of):
    dates = ["2024-01-03", "2024-01-01", "2024-01-03", "2024-01-04", None]
    rows = [{"id": name, "text": f"disk full {name}", "date": date} for name, date in zip("abcde", dates, strict=True)]
    found = index_of(rows).match([*rows, {"id": "f", "text": " ", "date": None}])
    assert ["".join(sorted(ids(hits))) for hits in found] == ["be", "e", "abe", "abce", "abcd", ""]


def test_a_row_number_is_not_taken_for_an_id(index_of):
    index = index_of(["the printer jams", "wifi drops"])
    assert ids(index.match(["printer jams again"])[0])[0] == "0"
    assert ids(index.match(["the printer jams"])[0]) == ["1"]


def test_of_two_equally_close_documents_the_recent_one_is_first(index_of, tickets):
    rows = tickets(100)
    rows[0]["text"] = rows[95]["text"] = "printer jams in tray two"
    index = index_of(rows)
    assert ids(index.match_one("the printer jams", date="2030-01-01"))[:2] == ["T0-95", "T0-0"]
    assert ids(index.match_one("the printer jams"))[:2] == ["T0-0", "T0-95"]


def test_a_match_says_why_and_how_likely(index_of, tickets):
    index = index_of([*tickets(40), {"id": "p", "text": "Engine code P0420 when the engine is cold"}])
    near, same, far = (
        index.match_one(text)[0]
        for text in (
            "Engine code P0402 when the engine is cold",
            "engine code P0420  when the engine is COLD",
            "violin lessons",
        )
    )
    assert (near.only_in_query, near.only_in_document) == (["P0402"], ["P0420"])
    assert {"Engine", "cold"} <= set(near.shared)
    assert far.probability < near.probability < same.probability == 1


def test_a_text_that_is_near_to_many_is_a_hub(index_of):
    vague = [" ".join(words) for words in permutations(["it", "fails", "again", "help", "now", "why"], 4)]
    with index_of([*vague, *(f"word{number} only{number}" for number in range(640))]).session.reading() as now:
        hub, loner = now.store.features(np.array([3, 703])).hubness
    assert hub > loner + 0.1


def test_the_word_signals_are_cosines(index_of):
    with index_of(["a b c", "c d"]).session.reading() as now:
        features = now.state.featurizer(["b c\nd d e", "c d\ne f", "?"])
    signals = ranking.compare(features, np.array([0, 0, 2]), features[np.array([0, 1, 2])])
    words = sparse.csr_array(features.bags[:, : 1 << 29])
    assert [signals[name][0] for name in ranking.SIMILARITIES[:6]] == pytest.approx([1] * 6, abs=1e-5)
    assert signals["words"][1] == pytest.approx(words[[0]].multiply(words[[1]]).sum())
    assert signals["copied"][1] == pytest.approx(2 / 5)
    assert signals["words"][2] == 0


def test_evaluation_counts_what_match_gives(index_of, tickets):
    rows = tickets(100)
    rows[50]["duplicate_of"] = "T0-0"  # they have nothing in common
    index = index_of(rows, duplicate_of="")
    result = evaluate_index(index, rows, "Duplicate_Of")
    assert result.duplicates == 21
    assert result.rankings["index"]["recall_at_1"] == result.rankings["bm25"]["recall_at_1"] == round(20 / 21, 4)
    firsts = [(hits[0], row) for hits, row in zip(index.match(rows), rows, strict=True) if hits]
    for figures in result.thresholds:
        right = [hit.id == row["duplicate_of"] for hit, row in firsts if hit.probability >= figures["probability"]]
        assert figures["flagged"] == pytest.approx(len(right) / 100)
        assert figures["recall"] == pytest.approx(sum(right) / 21, abs=1e-4)


def test_ranks_and_bm25_by_hand():
    assert rank_of(np.array([3, 5, 3, 3]), np.array([False, False, True, True])) == 3
    assert summarize_ranks([1, 4, 10, np.inf]) == {
        "recall_at_1": 0.25,
        "recall_at_5": 0.5,
        "recall_at_10": 0.75,
        "mrr": 0.3375,
    }
    expected = np.log(2) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2))
    assert bm25_scorer(["disk disk full", "wifi"])("disk") == pytest.approx([expected, 0])


def test_links_move_the_weights_and_the_probabilities(index_of, tickets, caplog):
    rows = tickets(200)
    for number, row in enumerate(rows):  # here a duplicate is always the ticket just before, whatever its words
        row["duplicate_of"] = rows[number - 1]["id"] if number % 5 == 3 else None
    usual, fitted = index_of(rows, duplicate_of=""), index_of(rows)
    before, after = (evaluate_index(index, rows, "duplicate_of").rankings["index"]["mrr"] for index in (usual, fitted))
    assert after > 1.2 * before
    assert caplog.text.count("flatters") == 1
    unlinked = rows[4::5]  # they reword an earlier one
    before, after = (np.mean([hits[0].probability for hits in index.match(unlinked)]) for index in (usual, fitted))
    assert after < before / 2


def test_links_as_trackers_write_them(caplog):
    cells = {"1": None, "2": 1.0, "3": "#2", "4": "none", "5": "none", "6": "7, 8", "7": "", "8": "8"}
    documents = [Document(name, "text", columns={"link": cell}) for name, cell in cells.items()]
    links = Links(documents, "link")
    assert [links.partners(name) for name in "3467"] == [{"1", "2"}, set(), {"7", "8"}, {"6", "8"}]
    assert "Left out 2 links" in caplog.text
    with pytest.raises(UserError, match="No cell"):
        Links(documents[3:5], "link")


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_an_index_with_a_transformer_stands_alone(train_tiny, preset, tiny_backbone, corpus, tmp_path):
    build_index(load_model(train_tiny(preset)), corpus, tmp_path / "a", transformer=tiny_backbone, split="test").close()
    with Index((tmp_path / "a").rename(tmp_path / "b")) as index:
        index.add(corpus, split="train")  # enough to learn again
        index.put("new", "a violin of dough and thorn")
        assert index.search("violin of dough")[0].id == "new"
        with index.session.reading() as now:
            assert now.state.dense.name.startswith(str(tmp_path / "b"))
            rows = np.array([1, 200, 301])
            signals = ranking.compare(now.state.features(now.store.texts(rows)), np.arange(3), now.store.features(rows))
        assert np.array(list(signals.values())) == pytest.approx(1, abs=1e-3)
