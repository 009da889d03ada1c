import shutil
import sys

import pytest
from support import make_documents, write_jsonl
from triage_support import tickets

from keygen2vec import Columns, Corpus, UserError, benchmark
from keygen2vec.benchmarking.baselines.annif import Annif
from keygen2vec.benchmarking.baselines.method import Setup
from keygen2vec.benchmarking.baselines.registry import methods
from keygen2vec.benchmarking.corpora import load_splits
from keygen2vec.benchmarking.routing import measure_fields


@pytest.fixture
def tracker(tmp_path):
    (folder := tmp_path / "tracker").mkdir()
    write_jsonl(folder / "train.jsonl", tickets(160))
    write_jsonl(folder / "test.jsonl", tickets(60, first=161))
    return folder


@pytest.mark.parametrize("method", ["fast", "tfidf-ovr"])
def test_a_field_that_the_text_tells_is_set_and_a_random_one_is_not(method, tracker, tiny_backbone, tmp_path):
    setup = Setup(tmp_path / "model", 0, tiny_backbone)
    shares = measure_fields(methods()[method].make, load_splits(tracker, Columns()), setup)
    assert shares["team"] > 0.95 and shares["priority"] < 0.6


@pytest.mark.slow
def test_the_page_has_the_fields_and_only_the_test_splits_duplicates(tracker, tmp_path):
    benchmark([tracker], tmp_path / "out", methods=["tfidf-ovr", "bm25"], studies=["fields"])
    page = (tmp_path / "out" / "results.md").read_text()
    assert "| tracker, team | 1.000 |" in page and "| tracker, bm25 | 3 |" in page


def test_a_missing_annif_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", sys.prefix)
    with pytest.raises(UserError, match="pipx install"):
        Annif(Setup(tmp_path)).fit(Corpus.of(make_documents(30)))


@pytest.mark.skipif(not shutil.which("annif"), reason="Annif needs an environment of its own")
def test_annif_suggests_tags_as_they_are_spelt(tmp_path):
    (annif := Annif(Setup(tmp_path))).fit(Corpus.of(make_documents(120)))
    found = annif.generate_keywords(["stew simmer broth", "template pointer"])
    assert {"slow cooker"} <= dict(found[0][:2]).keys() and {"C++"} <= dict(found[1][:2]).keys()
