import json
from dataclasses import replace

import pytest
import yaml
from browser_support import DESKTOP, PHONE
from support import write_jsonl
from triage_support import TINY, ticket, tickets

from keygen2vec import UserError, build_index, evaluate_index, replay_triage, save_replay, train
from keygen2vec.scripts import cli

PAST, LATER = tickets(), tickets(80, first=241)
SINCE = LATER[0]["date"][:10]
HOSTILE = "<script>alert(1)</script> \x1b[2J"


@pytest.fixture(scope="module")
def replay_of(tiny_backbone):
    return lambda rows, **more: replay_triage(rows, SINCE, backbone=tiny_backbone, **TINY, **more)


@pytest.fixture(scope="module")
def replay(replay_of):
    return replay_of((PAST + LATER)[::-1])  # exports often have the newest first


def test_it_turns_on_what_follows_from_the_text_and_not_what_is_random(replay):
    team, priority = (next(own for own in replay.fields if own.name == name) for name in ("team", "priority"))
    assert (replay.learnt, replay.tickets, team.tickets) == (240, 80, 80)
    assert team.right == team.applied > 60 and team.commonest_accuracy < 0.5 and priority.applied == 0
    assert set(replay.settings["fields"]) == {"team", "area/*"}
    assert replay.duplicates.tickets == replay.duplicates.first == 4
    assert all(
        example.answer.split()[0] == ticket(int(example.id))["duplicate_of"] for example in replay.duplicates.rights
    )


@pytest.mark.slow
def test_it_agrees_with_the_model_and_the_index_on_the_same_split(replay_of, tiny_backbone, tmp_path):
    later = [row | {"team": "Kitchen"} if int(row["id"]) % 4 == 0 else row for row in LATER]
    later[0] = later[0] | {"duplicate_of": "3"}  # which nothing can find
    replay = replay_of(PAST + later, fields="team,priority")
    model = train(PAST, tmp_path / "model", fields="team,priority", backbone=tiny_backbone, **TINY)
    suggested = model.suggest_fields([row["text"] for row in later], [row["author"] for row in later])
    for own in replay.fields:
        right = sum(fields[own.name][0] == row[own.name] for fields, row in zip(suggested, later, strict=True))
        assert own.accuracy == pytest.approx(right / 80) and right < 80
    with build_index(model, PAST, tmp_path / "index") as index:
        index.add(later, refit=False)
        scores = evaluate_index(index, later, "duplicate_of")
    duplicates, recalls = replay.duplicates, scores.rankings["index"]
    assert duplicates.tickets == scores.duplicates == 5
    assert (duplicates.first / 5, duplicates.shortlisted / 5) == (recalls["recall_at_1"], recalls["recall_at_5"])


@pytest.mark.slow
def test_no_answer_depends_on_what_came_later(replay, replay_of):
    changed = {"keywords": ["other"], "team": "Other", "priority": "low", "duplicate_of": "1", "closed": "2030-01-01"}
    echoes = [row | {"id": f"x{row['id']}", "date": "2029-01-01T10:00:00Z"} for row in LATER]
    other = replay_of((PAST + [row | changed for row in LATER[:40]] + echoes)[::-1])

    def seen(answer):
        return answer.fields, answer.tags, answer.actions, [(hit.id, hit.score) for hit in answer.shortlist]

    unlinked = replay_of((PAST + [row | changed | {"duplicate_of": None} for row in LATER[:40]])[::-1])
    assert list(map(seen, other.answers[:40])) == list(map(seen, unlinked.answers))
    assert [seen(answer)[:2] for answer in other.answers[:40]] == [seen(answer)[:2] for answer in replay.answers[:40]]


@pytest.mark.parametrize(
    ("rows", "since", "message"),
    [
        (PAST, "2030-01-01", "No ticket is from after 2030-01-01: they run from 2024-01-02 to 2024-08-28.*2024-07-12"),
        (PAST, "2024-01-05", "Too few tickets are from before 2024-01-05.*2024-07-12"),
        (PAST[:10], "2024-01-09", "10 tickets with a date are too few"),
        (PAST, "last quarter", "is not a date"),
        ([{"text": "a", "keywords": ["b"]}], SINCE, "when each ticket was filed"),
    ],
)
def test_a_date_that_splits_nothing_is_explained(rows, since, message):
    with pytest.raises(UserError, match=message):
        replay_triage(rows, since)


@pytest.mark.slow
def test_the_report_works_on_a_desktop_and_a_phone_and_shows_users_text_as_text(replay, browser, tmp_path):
    examples = [replace(example, title=HOSTILE, answer=HOSTILE) for example in replay.fields[0].rights]
    fields = [replace(own, name=HOSTILE, wrongs=examples, applied=5, turn_on=True) for own in replay.fields]
    save_replay(replace(replay, fields=fields), tmp_path / "replay.html")
    for size in (DESKTOP, PHONE):
        browser.open((tmp_path / "replay.html").as_uri(), *size)
        browser.click("summary")
        assert browser.faults() == [] and "<script>alert(1)</script>" in browser.text("details")
    assert browser.texts("h2")[-1] == "What to turn on"


@pytest.mark.slow
def test_the_commands_go_from_a_replay_to_a_run(tiny_backbone, tmp_path, monkeypatch, capsys):
    def run(*arguments):
        assert cli.main(["triage", *arguments]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "past.jsonl", PAST + LATER)
    new = [ticket(321) | {"keywords": [], "team": None, "text": f"{HOSTILE} {ticket(321)['text']}"}]
    write_jsonl(tmp_path / "new.jsonl", new)
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY["config"]))
    training = ["--preset", "fast", "--backbone", tiny_backbone, "--config", "tiny.yaml", "--fields", "team"]

    page = run("replay", "past.jsonl", "--since", SINCE, *training)
    assert "yes  team" in page and (tmp_path / "replay.html").is_file()
    figures = json.loads(run("replay", "past.jsonl", "--since", SINCE, "--json", *training))
    assert figures["fields"][0]["precision"] == 1 and figures["duplicates"]["tickets"] == 4

    assert "team  will be set" in run("init", "past.jsonl", "--out", "folder", *training)
    (tmp_path / "folder" / "triage.yaml").write_text(page.rpartition("init`:\n")[2])
    printed = run("run", "folder", "new.jsonl")
    assert f"set       team: {ticket(321)['team']}" in printed and "0001.csv" in printed and "\x1b" not in printed
    write_jsonl(tmp_path / "new.jsonl", [*new, ticket(322)])
    assert json.loads(run("run", "folder", "new.jsonl", "--json"))["id"] == "322"
