import csv
import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import write_jsonl
from tracker_support import later_tickets, make_tickets

from keygen2vec import UserError, load_model, report_tags, save_tag_report, tag_texts, tag_thresholds
from keygen2vec.tagging.record import bounds
from keygen2vec.tagging.trust import TagRecord, judge_tags


def record(**tags):
    """Each tag has (probability, right, wrong) counts."""
    rows = [
        (number, chance, is_right)
        for number, groups in enumerate(tags.values())
        for chance, right, wrong in groups
        for is_right in [True] * right + [False] * wrong
    ]
    numbers, chances, right = map(np.array, zip(*rows, strict=True))
    support = np.bincount(numbers[right], minlength=len(tags))
    return TagRecord(list(tags), numbers, 0 * numbers, chances, right, support, 500, 500)


def verdicts(found):
    return {row.tag: (row.safe, row.threshold) for row in judge_tags(found, 0.8)}


def test_wilsons_bounds():
    lowest, highest = bounds(np.array([8, 0]), np.array([10, 0]))
    assert [*lowest, *highest] == pytest.approx([0.602, 0, 0.914, 1], abs=1e-3)


def test_a_tag_is_judged_by_its_own_record_or_with_all_whose_record_is_short():
    short = {f"short {number}": [(0.9, 8, 0)] for number in range(6)}
    found = record(good=[(0.65, 40, 0), (0.61, 0, 20)], bad=[(0.9, 10, 30)], unlucky=[(0.9, 1, 1)], **short)
    assert verdicts(found) == {
        "good": ("yes", 0.65),
        "bad": ("no", None),
        "unlucky": ("unsure", None),
        **dict.fromkeys(short, ("yes", 0.8)),
    }
    assert "10 times of 40" in {row.tag: row.reason for row in judge_tags(found, 0.8)}["bad"]


def test_a_few_right_answers_prove_nothing():
    assert verdicts(record(a=[(0.99, 4, 0)])) == {"a": ("unsure", None)}


def test_rare_tags_that_were_right_once_do_not_prove_one_another_when_as_many_were_wrong():
    found = record(**{f"rare {number}": [(0.9, number % 2, 1 - number % 2)] for number in range(200)})
    assert set(verdicts(found).values()) == {("unsure", None)}


def test_newer_tickets_bring_the_one_record_up_to_date(run, tracker_model, tmp_path):
    model = shutil.copytree(tracker_model, tmp_path / "model")
    later = [row | {"keywords": [tag for tag in row["keywords"] if tag != "bread"]} for row in later_tickets()]
    data = write_jsonl(tmp_path / "later.jsonl", later)

    def applied():
        lines = run("tag", model, data, "--precision", 0.8).out.splitlines()
        return {tag["tag"] for line in lines for tag in json.loads(line)["tags"]}

    def safe():
        return {row.tag for row in report_tags(load_model(model)).tags if row.safe == "yes"}

    assert "'bread'. Add --update" in run("tag", model, data, "--report").err
    assert "bread" in applied() <= safe()
    assert (
        f"Added {sum(bool(row['keywords']) for row in later)} " in run("tag", model, data, "--report", "--update").err
    )
    assert "bread" not in safe() >= applied() >= {"kitchen", "C++"}
    assert not any(line.startswith("| bread |") and "| yes |" in line for line in (model / "README.md").open())
    assert "Added 0 " in run("tag", model, data, "--report", "--update").err
    assert load_model(model).fingerprint() == load_model(tracker_model).fingerprint()


def test_the_promise_holds_on_later_documents(tracker_model):
    model, later = load_model(tracker_model), later_tickets()
    found = tag_texts(model, [row["text"] for row in later], threshold=tag_thresholds(model, 0.9))
    applied = [(tag["tag"], row["keywords"]) for tags, row in zip(found, later, strict=True) for tag in tags]
    assert len(applied) > 600 and np.mean([tag in own for tag, own in applied]) >= 0.9
    with pytest.raises(UserError, match="No threshold reached.*The best is 0.9"):
        tag_thresholds(model, 1.0)


def test_the_report_measures_on_new_documents_only(tracker_model):
    model = load_model(tracker_model)
    report = report_tags(model, later_tickets())
    rows = {row.tag: row for row in report.tags}
    assert (report.measured_on, report.documents) == ("your documents", 400)
    assert rows["bread"].support == sum("bread" in row["keywords"] for row in later_tickets())
    assert (rows["bread"].safe, rows["urgent"].safe) == ("yes", "no")
    on_learnt = report_tags(model, make_tickets())  # they give examples, but no figure
    assert replace(on_learnt, tag_mistakes={}) == report_tags(model, ["dough"]) == report_tags(model)
    assert on_learnt.tag_mistakes


def test_the_report_as_text_a_table_a_page_and_the_card(run, tracker_model, tmp_path):
    data = write_jsonl(tmp_path / "later.jsonl", later_tickets())
    for name in ("report.csv", "report.html", "report.html"):
        printed = run("tag", tracker_model, data, "--report", "--out", tmp_path / name).out
    assert any(line.startswith("yes") and line.endswith(" kitchen") for line in printed.splitlines())
    assert pd.read_csv(tmp_path / "report.csv").set_index("tag").safe["urgent"] == "no"
    assert "The model can set" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert any(
        line.startswith("| kitchen |") and "| yes |" in line
        for line in (tracker_model / "README.md").read_text(encoding="utf-8").splitlines()
    )


def test_a_tag_stays_text_in_the_page(tracker_model, tmp_path):
    model = load_model(tracker_model)
    model.config.tags[0] = "<b>bold"
    save_tag_report(report_tags(model), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;bold" in page and "<b>" not in page


def test_the_note_is_about_the_threshold_given(run, tracker_model, tmp_path):
    data = write_jsonl(tmp_path / "new.jsonl", [{"text": "dough yeast oven lamb"}, {"text": ""}, {"text": "😡"}])
    printed, held_out = (
        run("tag", tracker_model, data, "--threshold", "0.37"),
        TagRecord.of([], load_model(tracker_model).suggester.evidence),
    )
    assert (
        f"{held_out.right[held_out.probabilities >= 0.37].mean():.0%} of the tags with a probability of 0.37"
        in printed.err
    )
    assert "1 have no text, and 1 have no words" in printed.err
    first, *others = (json.loads(line)["tags"] for line in printed.out.splitlines())
    assert {tag["tag"] for tag in first} >= {"bread", "slow-roast"} and others == [[], []]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_table_has_the_users_columns_and_then_the_tags(ending, run, tracker_model, tmp_path):
    rows = [["Key", "Summary", "Owner", "suggested_tags"], ["007", "template pointer", "Zoë", "x"], ["8", "", "", ""]]
    with (data := tmp_path / "export.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    out = tmp_path / f"tagged.{ending}"
    for _ in range(2):
        run("tag", tracker_model, data, "--text", "Summary", "--threshold", "0.8", "--out", out)
    read = {"csv": partial(pd.read_csv, dtype=str), "xlsx": partial(pd.read_excel, dtype=str, engine="calamine")}
    table = read.get(ending, pd.read_parquet)(out)
    assert list(table) == ["Key", "Summary", "Owner", "suggested_tags (input)", "suggested_tags", "tag_probabilities"]
    assert (
        list(table.Key) == ["007", "8"]
        and table.Owner[0] == "Zoë"
        and np.ravel(table.suggested_tags[0]).tolist() == ["C++"]
    )
    run("tag", tracker_model, data, "--text", "Summary", "--out", data, code=2)
    out.write_bytes(out.read_bytes() + b"mine")
    assert "was edited" in run("tag", tracker_model, data, "--text", "Summary", "--out", out, code=2).err


def test_an_added_tag_can_be_saved(run, tracker_model, tmp_path):
    data = write_jsonl(tmp_path / "new.jsonl", [{"text": "thorn petal"}])
    first = run(
        "tag", tracker_model, data, "--top-k", 30, "--add-tag", "flowers=thorn petal", "--save-model", tmp_path / "m"
    )
    assert '"flowers"' in first.out and run("tag", tmp_path / "m", data, "--top-k", 30).out == first.out
    assert "already knows" in run("tag", tracker_model, data, "--add-tag", "bread", code=2).err
