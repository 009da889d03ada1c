import numpy as np
import pytest
import torch
from support import make_documents
from tracker_support import make_tickets

from keygen2vec import Corpus
from keygen2vec.models.tag_terms import HashedTexts, NameMatcher
from keygen2vec.tagging.mixer import count_usage, named_in_titles
from keygen2vec.tagging.predictability import tag_predictability
from keygen2vec.tagging.seen import has_sketched, sketch_texts
from keygen2vec.tagging.tag_matrix import ages, tag_matrix
from keygen2vec.tagging.word_model import fit_word_model, term_matrix


def terms(*texts):
    found = HashedTexts(list(texts)).features
    return [set(found.keys[found.rows == row].tolist()) for row in range(len(texts))]


def test_terms_ignore_case_punctuation_and_the_rest_of_the_batch():
    assert terms("Printer, JAMS!") == terms("", "ｐrinter jams", "???", "other")[1:2]
    assert terms("c++") != terms("c#") != terms("c")
    assert terms("printers")[0] & terms("printing")[0]
    assert terms("", "😡") == [set(), set()]


def test_the_hashes_that_saved_models_hold_never_change():
    assert sorted(terms("printer\n纸")[0]) == [35330192613, 47801716722, 51445810618, 61667361725, 61764052955]


def test_a_name_is_matched_inside_compounds_and_without_spaces():
    matcher = NameMatcher(["project-management", "r", "打印", "visa"])
    whole, title = matcher(HashedTexts(["Project management in R", "Visa\nprojectmanagement", "打印机卡纸", "rare"]))
    assert whole[0].tolist() == pytest.approx([1, 1, 0, 0])
    assert 0.5 < whole[1, 0] < 1 and title[1].tolist() == pytest.approx([0, 0, 0, 1])
    assert whole[2].tolist() == pytest.approx([0, 0, 1, 0]) and not whole[3].any()


def fitted(texts, keywords, tags, earlier=None):
    return fit_word_model(*term_matrix(texts), tag_matrix(keywords, tags), earlier)


def test_the_word_model_keeps_old_tags():
    def varied(*texts):
        return [f"{row['text']} {text}" for text in texts for row in make_documents(30)]

    first = fitted(varied("paper jam", "wifi down"), [["a"]] * 30 + [["b"]] * 30, ["a", "b"])
    second = fitted(varied("vpn slow", "wifi slow"), [["c"]] * 30 + [["b"]] * 30, ["a", "b", "c"], first)
    chances = second(HashedTexts(["paper jam", "wifi down", "vpn slow"])).sigmoid()
    assert torch.equal(chances > 0.5, torch.eye(3).bool())


def test_recent_use_is_counted_by_date_and_carried_forward():
    dates = np.arange(1000).astype("datetime64[D]").astype("datetime64[s]")
    corpus = Corpus([""] * 1000, [""] * 1000, [["old"]] * 500 + [["new"]] * 500, dates)
    whole, older, newer = (
        (tag_matrix(part.tags, ["old", "new"]), ages(part))
        for part in (
            corpus.select(range(999, -1, -1)),
            corpus.select(range(600)),
            corpus.select(range(600, 1000)),
        )
    )
    usage = count_usage(*whole)
    assert usage()["latest_trend"][0] < 0 < usage()["latest_trend"][1]
    torch.testing.assert_close(count_usage(*newer, count_usage(*older)).uses, usage.uses)
    assert count_usage(whole[0], np.zeros(1000))()["latest_trend"].abs().max() < 0.01


def test_a_tag_speaks_for_those_that_it_comes_with():
    tagged = tag_matrix([["battery", "hardware"]] * 9 + [["hardware"]] * 21, ["battery", "hardware"])
    usage = count_usage(tagged[6:], np.zeros(24), count_usage(tagged[:6], np.zeros(6)))
    implied = usage.implied(torch.tensor([[0, 1], [1, 0]]), torch.tensor([[1.0, 0.0], [1.0, 0.0]]))
    torch.testing.assert_close(implied, torch.tensor([[0, 9 / 10], [0, 9 / 31]]))


def test_a_name_counts_as_much_as_it_has_been_telling():
    corpus = Corpus([""] * 10, ["visa law\nbody"] * 8 + ["other\nvisa"] * 2, [["visa"]] * 8 + [["law"]] * 2)
    usage = count_usage(
        tag_matrix(corpus.tags, ["visa", "law"]), np.zeros(10), named=named_in_titles(corpus.texts, ["visa", "law"])
    )
    assert usage.named.tolist() == [[8, 8], [8, 0]]
    visa, law = usage.naming(torch.tensor([[0, 1]]), torch.tensor([[True, True]]))["naming_precision"][0]
    assert visa > 1 and law < -2


def test_the_sketch_tells_a_learnt_set_but_no_single_document():
    texts = [f"text {number}" for number in range(6000)]
    sketch = sketch_texts(texts[1000:5000], sketch_texts(texts[:1000]))
    assert (
        has_sketched(sketch, texts[:300])
        and has_sketched(sketch, texts[4000:])
        and not has_sketched(sketch, texts[5000:])
    )
    learnt, new = (np.mean([has_sketched(sketch, [text]) for text in part]) for part in (texts[:500], texts[5500:]))
    assert learnt == new == 0


def test_each_tag_is_judged_by_itself():
    rows, names = make_tickets(), ["bread", "kitchen", "urgent", "once", "never"]
    rows[0]["keywords"].append("once")
    judged = tag_predictability([row["text"] for row in rows], tag_matrix([row["keywords"] for row in rows], names))
    assert judged.unpredictable.tolist() == [False, False, True, False, False]
    assert judged.weights[:3].tolist() == [1, 1, 0] and 0 < judged.weights[3] == judged.weights[4]


@pytest.mark.parametrize("texts", [["", "", ""], ["a", "b", "c"], ["a b", "a b", "a b"]])
def test_texts_that_tell_nothing_give_chance(texts):
    assert tag_predictability(texts, tag_matrix([["x"], ["x"], []], ["x"])).auc == pytest.approx([0.5])
