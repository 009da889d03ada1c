"""The rules of `--apply`, on the stand-in for GitHub. The answers are scripted, so that each rule meets its case."""

import copy
import json
import shutil
from itertools import count

import pytest
from github_server import TOKEN, Fault, Reply, error

from keygen2vec import Action, Desk, run_triage, triage_log, undo_triage
from keygen2vec.errors import UserError
from keygen2vec.scripts.cli import main
from keygen2vec.triage import applying, corrections
from keygen2vec.triage.comments import MARK
from keygen2vec.triage.lessons import lessons
from keygen2vec.triage.trackers import Tracker, open_tracker

AREA, TAG, DUPLICATE = (
    Action("field", "area/code", 0.9, "area/*"),
    Action("tag", "C++", 0.9),
    Action("duplicate", "5", 0.5),
)
BOTH = {"area/code", "C++"}


class Killed(BaseException):
    pass


@pytest.fixture
def new(folder, github, script):
    """The number of a ticket that was filed after `init`, and is answered with all three actions."""
    script += [AREA, TAG, DUPLICATE]
    return github.file("It crashes")


def run(folder):
    return run_triage(folder.path, apply=True)


def outcomes(folder):
    return [(entry.value, entry.outcome) for entry in triage_log(folder.path)]


def taught(folder, number):
    return set(lessons(folder, folder.tickets([str(number)]))[0].keywords)


def apply_after(change, folder):
    """A person acts between the fetch and the write."""
    run_triage(folder.path, apply=True, show=lambda answers: change())


def test_only_open_tickets_filed_after_init_are_touched_and_only_once(folder, github, new):
    github.close(github.file("Closed at once"))
    github.file("Transferred from another repository", date="2020-01-01T00:00:00Z")
    github.file_pull_request("A mend")
    github.edit(1, title="Edited")
    assert run_triage(folder.path).waiting == 1 and github.writes == []
    assert [entry.value for entry in run(folder).applied] == ["5", "area/code", "C++"]
    assert github.labels_of(new) == BOTH and "#5" in github.comments[new][0]["body"]
    assert run(folder).applied == []
    assert [(each.method, *each.path.split("/")[-2:]) for each in github.writes] == [
        ("POST", str(new), "comments"),
        ("POST", str(new), "labels"),
    ]
    assert not any(TOKEN.encode() in path.read_bytes() for path in folder.path.rglob("*") if path.is_file())


def test_a_ticket_from_an_export_is_neither_written_to_nor_named(folder, github, script):
    script += [AREA, Action("duplicate", "OLD-1", 0.5)]
    run_triage(folder.path, [{"id": "OLD-1", "text": "From another tracker", "date": "2099-01-01"}])
    new = github.file("It crashes")
    assert [(entry.ticket, entry.value) for entry in run(folder).applied] == [(str(new), "area/code")]


def test_a_run_changes_at_most_the_stated_number_of_tickets(folder, github, new, settings):
    settings(most_tickets=2)
    later = [github.file(f"Crash {number}") for number in range(2)]
    assert run(folder).waiting == 1 and [github.labels_of(each) for each in (new, *later)] == [BOTH, BOTH, set()]
    assert run(folder).waiting == 0 and github.labels_of(later[1]) == BOTH


def test_a_label_that_a_person_sets_just_before_the_write_stays_theirs(folder, github, new):
    apply_after(lambda: [github.set_label(new, name) for name in ("area/garden", "C++")], folder)
    assert github.labels_of(new) == taught(folder, new) == {"area/garden", "C++"}
    assert outcomes(folder) == [("5", "done")]


@pytest.mark.parametrize("change", ["close", "delete", "transfer", "edit"])
def test_a_ticket_that_changes_just_before_the_write_is_left(folder, github, new, change):
    changes = {
        "close": lambda: github.close(new),
        "delete": lambda: github.delete(new),
        "transfer": lambda: github.delete(new, 301),
        "edit": lambda: github.edit(new, title="Another matter"),
    }
    apply_after(changes[change], folder)
    assert github.writes == [] and (folder.index.get(str(new)) is None) == (change in ("delete", "transfer"))
    assert bool(run(folder).applied) == (change == "edit")


@pytest.mark.parametrize("case", ["closed original", "deleted original", "locked", "commented by a lost folder"])
def test_no_comment_where_it_would_mislead_or_be_a_second(folder, github, new, case):
    changes = {
        "closed original": lambda: github.close(5),
        "deleted original": lambda: github.delete(5),
        "locked": lambda: github.edit(new, locked=True),
        "commented by a lost folder": lambda: github.comment(new, f"{MARK}\n\nThis looks like #4"),
    }
    apply_after(changes[case], folder)
    assert [each.path.split("/")[-1] for each in github.writes] == ["labels"]


def test_what_a_person_removed_before_the_first_run_is_not_set(folder, github, new):
    for name in ("area/garden", "C++"):
        github.set_label(new, name)
        github.set_label(new, name, on=False)
    run(folder)
    assert github.labels_of(new) == set()


def test_a_label_that_the_tracker_no_longer_has_is_not_made(folder, github, new, caplog):
    del github.labels["C++"]
    run(folder)
    assert github.labels_of(new) == {"area/code"} and "C++" not in github.labels and "'C++'" in caplog.text


def test_a_persons_undoing_is_counted_once_learnt_and_never_reversed(folder, github, new):
    run(folder)
    assert taught(folder, new) == set()
    github.set_label(new, "area/code", on=False)
    github.set_label(new, "area/garden")
    github.set_label(new, "C++", on=False)
    github.comments[new].clear()
    github.exchanges.clear()
    folder.state.execute("UPDATE tickets SET settled = 0")  # as if a kill had come before that was noted
    assert [run(folder).corrections for _ in range(2)] == [3, 0] and github.writes == []
    assert taught(folder, new) == {"area/garden"} and folder.index.decisions() == [(str(new), "5", False)]


def test_its_own_label_is_learnt_only_once_a_person_sets_it_again(folder, github, new):
    run(folder)
    github.labels["area/code"]["name"] = "area/software"  # renamed, and still the bot's
    github.set_label(new, "C++", on=False)
    github.set_label(new, "C++")
    assert run(folder).corrections == 0 and taught(folder, new) == {"C++"}
    assert outcomes(folder)[1:] == [("area/software", "done"), ("C++", "adopted")]


def test_the_desk_overrules_the_bot_and_edits_its_comment_but_not_a_persons_label(folder, github, new):
    run(folder)
    Desk(folder).decide(str(new), fields={"area/*": "area/garden"}, tags=[], duplicate_of="6")
    before = github.labels_of(2)
    Desk(folder).decide(
        "2", fields={"area/*": next(name for name in github.labels if "/" in name and name not in before)}, tags=[]
    )
    assert run(folder).corrections == 0
    (comment,) = github.comments[new]
    assert github.labels_of(new) == {"area/garden"} and "#6" in comment["body"] and github.labels_of(2) == before
    Desk(folder).decide(str(new), fields={"area/*": "area/garden"}, not_duplicates=["6"])
    run(folder)
    assert github.comments[new] == []
    assert [outcome for _, outcome in outcomes(folder)] == ["replaced", "undone", "undone", "undone", "done"]


def test_undo_takes_back_its_own_for_good_and_leaves_what_a_person_took_over(folder, github, new, capsys):
    run(folder)
    github.comments[new][0]["body"] += " I agree."
    github.set_label(new, "area/garden")
    assert main(["triage", "undo", str(folder.path), "2", "9"]) == 2 and "no entry 9" in capsys.readouterr().err
    assert main(["triage", "undo", str(folder.path), "--since", "2100-01-01"]) == 0 and len(github.writes) == 2
    assert main(["triage", "undo", str(folder.path), "--since", "2020-01-01"]) == 0
    done = run(folder)
    assert (done.applied, done.corrections, github.labels_of(new), len(github.comments[new])) == (
        [],
        0,
        {"area/garden"},
        1,
    )
    capsys.readouterr()
    assert main(["triage", "log", str(folder.path), "--json"]) == 0
    assert [json.loads(line)["outcome"] for line in capsys.readouterr().out.splitlines()] == [
        "adopted",
        "undone",
        "undone",
    ]


@pytest.mark.parametrize("late", [False, True], ids=["before the write", "after it"])
@pytest.mark.parametrize(
    "reply", [Reply(502), Reply(0), error(403, "secondary rate limit", retry_after=90)], ids=["502", "hung up", "limit"]
)
def test_a_write_that_fails_is_made_exactly_once(folder, github, new, reply, late):
    github.faults += [Fault("POST .*/comments", reply, late), Fault("POST .*/labels", reply, late)]
    run(folder)
    assert len(github.comments[new]) == 1 and github.labels_of(new) == BOTH and github.faults == []
    assert outcomes(folder) == [("5", "done"), ("area/code", "done"), ("C++", "done")]


def test_a_refused_comment_is_passed_over_and_a_refused_label_stops_the_run_and_waits(folder, github, new, caplog):
    github.faults += [Fault("POST .*/issues", error(403, "Resource not accessible by integration"))] * 2
    with pytest.raises(UserError, match="not accessible .* GITHUB_TOKEN"):
        run(folder)
    assert "gets no comment" in caplog.text and outcomes(folder) == []
    assert len(run(folder).applied) == 3


@pytest.fixture
def kill_at(monkeypatch):
    """Kills before and after each write to the tracker or the log, at the point that the test names."""
    left = [0]

    def mortal(function):
        def step():
            left[0] -= 1
            if left[0] == 0:
                raise Killed

        return lambda *args, **options: (step(), function(*args, **options), step())[1]

    monkeypatch.setattr(Tracker, "_write", mortal(Tracker._write))
    for module in (applying, corrections):
        monkeypatch.setattr(module, "save_entries", mortal(module.save_entries))
    return lambda point: left.__setitem__(0, point)


@pytest.mark.slow
@pytest.mark.parametrize("job", ["apply", "overrule", "undo"])
def test_a_kill_at_any_point_loses_and_repeats_nothing(folder, github, new, kill_at, job, tmp_path):
    run_triage(folder.path, apply=job != "apply")
    if job == "overrule":
        Desk(folder).decide(str(new), fields={"area/*": "area/garden"}, duplicate_of="6")
    start = copy.deepcopy((github.issues[new], github.events[new], github.comments[new]))
    shutil.copy(folder.state.path, tmp_path / "start")
    stored, ends = folder.tickets([str(new)]), []
    with open_tracker("github:team/app") as tracker:
        work = (
            (lambda: undo_triage(folder.path, [1, 2, 3]))
            if job == "undo"
            else (lambda: applying.apply_actions(folder, tracker))
        )
        for point in count(1):
            github.issues[new], github.events[new], github.comments[new] = copy.deepcopy(start)
            shutil.copy(tmp_path / "start", folder.state.path)
            folder.store(stored)
            written, was_killed = len(github.writes), False
            kill_at(point)
            try:
                work()
            except Killed:
                was_killed = True
            kill_at(0)
            work()
            comments = [comment["body"] for comment in github.comments[new]]
            ends.append(
                (github.labels_of(new), comments, outcomes(folder), len(github.writes) - written, folder.pending())
            )
            if not was_killed:
                break
    assert len(ends) > 12 and ends[-1][3] >= 2 and ends == [ends[-1]] * len(ends)


def test_a_label_that_a_person_sets_after_a_kill_is_not_taken_for_the_bots(folder, github, new):
    github.faults += [Fault("POST .*/labels", Reply(502))]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(UserError):
        patch.setattr("keygen2vec.triage.trackers.api.TRIES", 1)
        run(folder)
    github.let_pass(600)
    github.set_label(new, "C++")
    run(folder)
    assert corrections.own_labels(folder) == {str(new): {"area/code"}}


def test_with_no_token_apply_is_refused_before_anything_is_fetched(folder, github, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(UserError, match="Set GITHUB_TOKEN"):
        run(folder)
    assert github.exchanges == []
