import csv
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest
from support import write_jsonl
from triage_support import TINY, as_filed, documents, ticket, tickets

from keygen2vec import Corpus, TriageFolder, UserError, init_triage, load_model, run_triage
from keygen2vec.triage import learning
from keygen2vec.triage.settings import TriageSettings, read_settings
from keygen2vec.triage.state import State

NEW = as_filed(tickets(10, first=241))


class Killed(BaseException):
    """No handler of the product's catches it."""


def change_settings(folder, **changes):
    (folder.path / "triage.yaml").write_text(folder.settings.model_copy(update=changes).as_text(), encoding="utf-8")


def ids(answers):
    return [answer.id for answer in answers]


def imported(folder):
    """The rows of all its CSV files, each as (header, cell) pairs."""
    tables = [
        list(csv.reader(path.read_text("utf-8-sig").splitlines())) for path in sorted(folder.glob("imports/*.csv"))
    ]
    return [list(zip(header, row, strict=True)) for header, *rows in tables for row in rows]


def test_init_makes_one_folder_and_proposes_the_fields(folder):
    assert {"model", "index", "topics", "triage.yaml", "trust.html"} <= {path.name for path in folder.path.iterdir()}
    assert set(folder.settings.fields) == {"team", "priority", "area/*"} and len(folder.index) == 240
    assert folder.pending() == [] and run_triage(folder.path).answers == []


def test_init_replaces_nothing_and_leaves_nothing_when_it_fails(folder, tmp_path):
    with pytest.raises(UserError, match="a triage folder already"):
        init_triage(tickets(), folder.path)
    with pytest.raises(UserError, match="other work"):
        init_triage(tickets(), tmp_path)
    with pytest.raises(UserError, match="no column 'colour'"):
        init_triage(tickets(), tmp_path / "new", fields="colour", **TINY)
    assert not (tmp_path / "new").exists()


def test_a_run_answers_each_new_ticket_once_from_a_whole_export_or_a_part(folder):
    assert ids(run_triage(folder.path, tickets() + NEW[:4]).answers) == ["241", "242", "243", "244"]
    assert ids(run_triage(folder.path, NEW[2:6][::-1]).answers) == ["245", "246"]
    again = run_triage(folder.path, NEW[:6])
    assert (again.answers, again.import_file, len(folder.index)) == ([], None, 246)


def test_the_folders_own_file_is_read_only_once_it_has_changed(folder, tmp_path):
    change_settings(folder, source=str(write_jsonl(tmp_path / "export.jsonl", tickets())))
    run_triage(folder.path, [ticket(5) | {"team": "Newer"}])
    run_triage(folder.path)
    assert folder.index.get("5").columns["team"] == "Newer"
    write_jsonl(tmp_path / "export.jsonl", NEW[:1])
    assert ids(run_triage(folder.path).answers) == ["241"]


def test_a_source_that_is_gone_does_not_pass_for_a_quiet_tracker(folder, tmp_path, caplog):
    change_settings(folder, source=str(tmp_path / "gone.csv"))
    with pytest.raises(UserError, match="gone.csv does not exist"):
        run_triage(folder.path)
    assert run_triage(folder.path, NEW[:1], apply=True).import_file and "go to a CSV file" in caplog.text


def test_the_import_keeps_what_people_set_and_users_text_stays_text(folder):
    by_people = NEW[0] | {"keywords": ["mine"], "team": "Theirs", "text": "=1+1 " + NEW[0]["text"]}
    copy = NEW[1] | {"text": ticket(232)["text"]}
    done = run_triage(folder.path, [by_people, copy, NEW[2] | {"closed": "2025-01-01"}])
    first, second = imported(folder.path)
    assert done.import_file == folder.path / "imports" / "0001.csv"
    assert first[:3] == [("Issue key", "241"), ("Summary", "'" + by_people["text"].split("\n")[0]), ("team", "Theirs")]
    assert {cell for name, cell in first if name == "Labels"} >= {"mine", ticket(241)["keywords"][1], "auto-triaged"}
    assert {("team", ticket(232)["team"]), ("Labels", ticket(232)["keywords"][0])} <= set(second)
    assert ("Comment", "This may duplicate 232.") in second


def test_turning_something_on_reaches_the_tickets_that_wait(folder):
    change_settings(folder, fields=[], tags=[])
    assert run_triage(folder.path, NEW[:3]).import_file is None
    change_settings(folder, fields=["team"])
    assert [{action.field for action in each.actions} for each in folder.pending()] == [{"team"}] * 3


def test_an_action_lapses_when_the_ticket_or_its_original_changes(folder):
    copy, other = documents([NEW[0] | {"text": ticket(232)["text"]}, NEW[1]])
    assert ids(folder.receive([copy, other])) == ["241", "242"] and folder.receive([copy]) == []
    assert "duplicate" in {action.kind for action in folder.pending()[0].actions}
    folder.receive([replace(copy, columns={"team": "Theirs"}), replace(other, closed="2025-01-01T00:00:00Z")])
    folder.forget(["232", "unknown"])
    (left,) = folder.pending()
    assert {action.field or action.kind for action in left.actions} == {"area/*", "tag"}
    folder.settle(left)
    assert folder.pending() == []


def test_a_tracker_may_rewrite_many_tickets_at_once(folder):
    folder.receive(replace(each, text=f"removed as spam {each.id}") for each in documents(tickets(5)))
    assert folder.index.get("3").text == "removed as spam 3"


def test_a_ticket_from_before_init_is_answered_and_never_touched(folder):
    folder.state.set_facts(started=NEW[1]["date"])
    with TriageFolder(folder.path) as tracked:
        assert len(tracked.receive(documents(NEW[:3]))) == 3
        assert [each.ticket.id for each in tracked.pending()] == ["242", "243"]


def test_a_second_run_at_once_is_refused_and_loses_nothing(folder):
    def start_another(answers):
        with ThreadPoolExecutor() as pool, pytest.raises(UserError, match="Another run"):
            pool.submit(run_triage, folder.path, NEW).result()

    assert len(run_triage(folder.path, NEW[:4], show=start_another).answers) == 4
    assert len(run_triage(folder.path, NEW).answers) == 6


def kill_at(monkeypatch, moment, after=lambda: True):
    """Before the transaction or the move of a file that has this number."""
    steps = count()
    for owner, name, original in ((State, "transaction", State.transaction), (Path, "replace", Path.replace)):

        def step(*arguments, real=original):
            if after() and next(steps) == moment:
                raise Killed
            return real(*arguments)

        monkeypatch.setattr(owner, name, step)


@pytest.mark.slow
def test_a_kill_at_any_step_loses_no_answer_and_repeats_no_action(first_folder, tmp_path):
    shown_twice = 0
    for moment in count():
        path, shown = shutil.copytree(first_folder, tmp_path / str(moment)), []
        try:
            with pytest.MonkeyPatch.context() as patch:
                kill_at(patch, moment)
                run_triage(path, NEW[:3], show=shown.extend)
            break
        except Killed:
            run_triage(path, NEW[:3], show=shown.extend)
        assert sorted(set(ids(shown))) == [row[0][1] for row in imported(path)] == ["241", "242", "243"]
        shown_twice += len(shown) > 3
    assert moment > 8 and shown_twice == 1  # only between the printing and the note of it


@pytest.mark.slow
def test_enough_new_labels_bring_a_new_model_and_the_topics_keep_their_names(folder):
    change_settings(folder, retrain_after=30)
    (folder.topics_path / "edits.yaml").write_text("rename: {0: My own name}\n", encoding="utf-8")
    before, newer = folder.triager(), tickets(30, first=241)
    assert run_triage(folder.path, as_filed(newer)).renewal is run_triage(folder.path, newer[:29]).renewal is None
    assert run_triage(folder.path, newer).renewal.promoted
    after, texts = folder.triager(), [row["text"] for row in tickets()]
    assert after.model.fingerprint() != before.model.fingerprint() and not (folder.path / "next").exists()
    old, new = ([topic.name for topic in each.topics.assign(texts)] for each in (before, after))
    assert "My own name" in new and sum(map(str.__eq__, old, new)) > 0.9 * len(texts)
    assert len(folder.index) == 270 and run_triage(folder.path, newer).renewal is None


@pytest.mark.slow
def test_the_bot_stays_on_although_only_its_mistakes_come_back_as_lessons(folder):
    newer = tickets(100, first=241)
    run_triage(folder.path, as_filed(newer))
    marked = [row | {"keywords": [*row["keywords"], "auto-triaged"]} for row in newer]
    corrected = [row | {"team": "Kitchen"} if int(row["id"]) % 10 == 0 else row for row in marked]
    assert run_triage(folder.path, corrected).renewal
    trust = folder.triager().trust
    assert set(trust.field_thresholds) == {"team", "area/*"} and len(trust.tag_thresholds) > 6


@pytest.mark.slow
def test_bare_texts_with_no_ids_dates_or_labels_still_get_duplicates_and_topics(tiny_backbone, tmp_path):
    texts = [row["text"] for row in tickets(60)]
    init_triage(texts, tmp_path / "bare", backbone=tiny_backbone, **TINY).close()
    (answer,) = run_triage(tmp_path / "bare", [*texts, texts[1] + " please"]).answers
    assert (answer.fields, answer.tags, answer.shortlist[0].text) == ({}, None, texts[1]) and answer.topic.name


@pytest.mark.slow
def test_a_jira_export_goes_in_and_comes_out_in_jiras_shape(tiny_backbone, tmp_path):
    def export(rows):
        header = ["Summary", "Issue key", "Status", "Created", "Component/s", "Labels", "Labels", "Description"]
        lines = [
            [title, f"APP-{row['id']}", "Open", f"{datetime.fromisoformat(row['date']):%d/%b/%y %I:%M %p}", row["team"]]
            + [*row["keywords"][1:], "", ""][:2]
            + [body]
            for row in rows
            for title, body in [row["text"].split("\n")]
        ]
        with (tmp_path / "jira.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([header, *lines[::-1]])
        return tmp_path / "jira.csv"

    init_triage(export(tickets()), tmp_path / "jira", backbone=tiny_backbone, **TINY).close()
    export(tickets() + NEW[:2])
    assert ids(run_triage(tmp_path / "jira").answers) == ["APP-241", "APP-242"]
    assert {("Issue key", "APP-241"), ("Component/s", ticket(241)["team"])} <= set(imported(tmp_path / "jira")[0])
    export(tickets(270))
    assert run_triage(tmp_path / "jira").renewal.parts


def test_a_worse_model_is_not_promoted(folder, monkeypatch):
    def train_worse(corpus, out, **arguments):
        model = load_model(shutil.copytree(folder.model_path, out))
        model.config.renewal = [{"part": "team", "documents": 30, "earlier": 0.9, "new": 0.5, "kept": "earlier"}]
        return model

    monkeypatch.setattr(learning, "train", train_worse)
    version = folder.version()
    assert not run_triage(folder.path, tickets(30, first=241)).renewal.promoted
    assert folder.version() == version and run_triage(folder.path).renewal is None


@pytest.mark.slow
@pytest.mark.parametrize("moment", [0, 1, 4])
def test_a_kill_during_a_promotion_leaves_one_whole_model(folder, monkeypatch, moment):
    earlier, ending, end_training = folder.triager().model.fingerprint(), [], TriageFolder.end_training
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(
            TriageFolder, "end_training", lambda *given, **named: [ending.append(1), end_training(*given, **named)]
        )
        kill_at(patch, moment, after=lambda: ending)
        run_triage(folder.path, tickets(30, first=241))
    with TriageFolder(folder.path) as reopened:
        assert (reopened.triager().model.fingerprint() != earlier) == (moment > 0)
        assert reopened.triager()("dough yeast loaf")[0].topic.name
    again = run_triage(folder.path)
    assert again.answers == [] and (again.renewal is None) == (moment > 0)


def test_a_folder_from_a_newer_release_and_other_folders_are_refused(folder, tmp_path):
    with closing(sqlite3.connect(folder.state.path)) as database:
        database.execute("PRAGMA user_version = 2")
    for path, message in ((folder.path, "newer KeyGen2Vec"), (tmp_path, "not a triage folder")):
        with pytest.raises(UserError, match=message):
            run_triage(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("precision: 80", "precision is '80': it should be less than or equal to 1"),
        ("comments: true", "Did you mean comment"),
        ("comment: true\ntags: *", "at line 2.*in quotes"),
        ("", "must hold settings"),
        ("fields: [tema]", "names the field 'tema'"),
    ],
)
def test_a_mistake_in_the_settings_is_named_and_loses_nothing(folder, text, message):
    written = (folder.path / "triage.yaml").read_bytes()
    (folder.path / "triage.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        run_triage(folder.path, NEW)
    (folder.path / "triage.yaml").write_bytes(written)
    assert len(run_triage(folder.path, NEW).answers) == len(NEW)


def test_settings_keep_any_label_and_read_as_people_write_them(tmp_path):
    settings, path = (
        TriageSettings(source="C:\\a: b", tags=["007", "*", "no", "a, b", "日本語", "{x}"]),
        tmp_path / "s.yaml",
    )
    path.write_text(settings.as_text(), encoding="utf-16")
    assert read_settings(path) == settings
    path.write_text("tags: 007\nfields:\ncomment: no\n", encoding="utf-8-sig")
    policy = read_settings(path).policy
    assert (policy.tags, policy.fields, policy.comment) == (("007",), (), False)


def test_documents_make_the_corpus_that_they_came_from():
    corpus = Corpus.of([*tickets(3), ticket(4) | {"closed": "2025-01-01", "date": None}])
    assert list(Corpus.from_documents(list(corpus))) == list(corpus)
