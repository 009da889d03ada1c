import csv

import numpy as np
import pytest
from vector_support import WordModel

from keygen2vec import UserError, find_duplicates, load_model, write_without_duplicates
from keygen2vec.search.features import quantize
from keygen2vec.search.neighbours import nearest_pairs

LONG = "how do I keep the leaves of a potted lemon tree from turning yellow and dropping in winter"
PROBLEMS = "printer jams|wifi drops hourly|forgot my password|invoice shows wrong VAT|battery swollen|screen flickers"


def test_duplicates_come_in_groups_surest_first():
    texts, model = [LONG, "Tune a violin", "", "falcon", f"{LONG} please", "tune  a VIOLIN ", " "], WordModel()
    copies, near = find_duplicates(model, texts)
    assert (copies.ids, copies.scores, copies.probabilities, copies.identical) == (["1", "5"], [1, 1], [1, 1], True)
    assert (near.ids, near.differences, near.identical) == (["0", "4"], [[], ["please"]], False)
    assert near.scores == pytest.approx([np.dot(*model.encode(near.texts))] * 2, abs=1e-4)
    assert find_duplicates(model, texts, min_probability=1) == [copies]


def test_the_same_words_in_another_order_are_not_identical():
    (group,) = find_duplicates(WordModel(), ["Flights from London to Paris", "Flights from Paris to London"])
    assert not group.identical
    assert max(*group.scores, *group.probabilities) < 1
    assert group.differences == [["London", "Paris"], ["Paris", "London"]]


def test_a_drift_of_close_pairs_is_not_one_group():
    texts = [
        " ".join(f"w{chr(97 + n % 26) * 3}{chr(97 + n // 26)}" for n in range(start, start + 20))
        for start in range(0, 60, 2)
    ]
    groups = find_duplicates(WordModel(), texts, min_probability=0.1)
    assert len(groups) > 2
    assert all(len(set(group.texts[0].split()) & set(text.split())) >= 8 for group in groups for text in group.texts)


def test_a_shared_form_or_notice_makes_no_duplicates():
    form = "### Before you start\n- [x] I searched the old tickets\n### What happened?\n{}\n### Logs\n_No response_"
    notice = "".join(f"Clause {number}: the sender of this mail has not been verified. " for number in range(9))
    assert find_duplicates(WordModel(), [form.format(text) for text in PROBLEMS.split("|")]) == []
    texts = [notice + text for text in PROBLEMS.split("|")[:3]]
    assert find_duplicates(WordModel(), texts) == []
    assert len(find_duplicates(WordModel(), texts, keep_boilerplate=True)) == 1
    (group,) = find_duplicates(WordModel(), [form.format(t) for t in [*PROBLEMS.split("|"), LONG, f"{LONG} now"]])
    assert group.previews == [LONG, f"{LONG} now"]


def test_unreadable_texts_are_counted_and_only_their_copies_are_duplicates(trained_model, caplog):
    texts = ["วันนี้รหัสผ่านผิดพลาด", "วันนี้รหัสยืนยันผิดพลาด", "😀", "🔥🔥", "🎉", "🎉", "dough"]
    assert [group.ids for group in find_duplicates(load_model(trained_model), texts)] == [["4", "5"]]
    assert "6 of 7 texts are unreadable" in caplog.text


def test_an_encoder_that_cannot_say_what_it_reads_joins_no_unread_texts():
    groups = find_duplicates(WordModel(), ["สวัสดี", "😀", "привет", "привет"])
    assert [group.ids for group in groups] == [["2", "3"]]


def test_a_crowd_of_copies_and_near_copies_is_one_group():
    texts = [f"{LONG}\n{LONG} {LONG} ref {number}" for number in range(150)] + [f"{LONG}\n{LONG} {LONG} ref 0"] * 2000
    groups = find_duplicates(WordModel(), [*texts, *(f"other{number} thing{number}" for number in range(300))])
    assert [len(group.ids) for group in groups] == [2150]


def test_nearest_pairs_hold_what_brute_force_finds():
    chance = np.random.default_rng(0)
    rows = chance.normal(size=(1000, 32))
    vectors = quantize(np.concatenate([rows, rows[:200] + chance.normal(scale=0.25, size=(200, 32))]))
    assert {(1000 + row, row) for row in range(200)} <= set(zip(*nearest_pairs(vectors, 3), strict=True))


@pytest.mark.parametrize("value", [0, 50, float("nan")])
def test_limits_are_checked(value):
    with pytest.raises(UserError, match="up to 1"):
        find_duplicates(WordModel(), ["a"], min_probability=value)


def test_the_file_without_duplicates_keeps_the_oldest_and_every_column(tmp_path):
    data, out = tmp_path / "data.csv", tmp_path / "clean.csv"
    data.write_text("id,title,body,date\na,Violin,out of tune,2024-02-01\nb,,,\nc,violin,out of tune,2024-01-01\n")
    assert write_without_duplicates(data, find_duplicates(WordModel(), data), out) == 2
    assert list(csv.reader(out.read_text().splitlines())) == [
        ["id", "title", "body", "date", "removed_duplicates"],
        ["b", "", "", "", ""],
        ["c", "violin", "out of tune", "2024-01-01", "a"],
    ]
    with pytest.raises(UserError, match="which this command reads"):
        write_without_duplicates(data, [], data)
