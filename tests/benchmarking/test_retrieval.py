import pytest
from support import make_documents, write_jsonl

from keygen2vec import Columns, benchmark
from keygen2vec.benchmarking.baselines.method import Setup
from keygen2vec.benchmarking.corpora import load_splits
from keygen2vec.benchmarking.retrieval import RETRIEVERS, measure_retrieval


def tracker(tags):
    """The last ten repeat the first ten. The one before them is linked to a ticket of another topic."""
    rows = make_documents(60)
    rows += [
        row | {"id": f"again-{row['id']}", "text": f"{row['text']} why", "same_as": row["id"]} for row in rows[:10]
    ]
    rows[59]["same_as"] = rows[12]["id"]
    return [
        {"id": row["id"], "text": row["text"], "same_as": row.get("same_as"), "date": 1_600_000_000 + 3600 * number}
        | ({"keywords": row["keywords"]} if tags else {})
        for number, row in enumerate(rows)
    ]


@pytest.mark.parametrize("method", RETRIEVERS)
def test_each_method_finds_near_copies(method, tiny_backbone, tmp_path):
    corpus = load_splits(tracker(tags=True), Columns(), "same_as")
    result = measure_retrieval(method, corpus, Setup(tmp_path / "model", 0, tiny_backbone))
    assert result["dated"]["duplicates"] == result["undated"]["duplicates"] == 11
    assert result["dated"]["recall_at_10"] == result["undated"]["recall_at_10"] >= 0.9
    assert 0.5 < result["dated"]["recall_at_1"] < 1


@pytest.mark.slow
def test_a_tracker_with_no_tags_is_scored_on_its_links(tmp_path):
    data = write_jsonl(tmp_path / "tracker.jsonl", tracker(tags=False))
    (result,) = benchmark([data], tmp_path / "out", methods=["bm25", "lda"], duplicate_of="same_as")
    assert result["dated"]["recall_at_10"] == pytest.approx(10 / 11, abs=1e-4)
    assert ", bm25 | 11 | 0.909 | 0.909 |" in (tmp_path / "out" / "results.md").read_text()
