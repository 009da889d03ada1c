import hmac
import json

import pytest
from github_server import REPOSITORY, Fault, error
from tools import tool

from keygen2vec import Action, Desk, triage_log
from keygen2vec.errors import UserError
from keygen2vec.triage.webhooks import SECRET_VARIABLE, Webhooks

SECRET = "It's a Secret to Everybody"


@pytest.fixture
def hooks(folder, script, monkeypatch):
    script.append(Action("tag", "C++", 0.9))
    monkeypatch.setenv(SECRET_VARIABLE, SECRET)
    with Webhooks(folder, apply=True) as opened:
        yield opened


def signed(body, secret=SECRET):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


def event(number, repository=REPOSITORY):
    return json.dumps({"issue": {"number": number}, "repository": {"full_name": repository}}).encode()


def deliver(hooks, body):
    status, _ = hooks.receive(signed(body), body)
    hooks.wait()
    return status


def test_the_signature_is_that_of_githubs_own_example(hooks):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert hooks.receive({"x-hub-signature-256": signature}, b"Hello, World!")[0] == 400  # signed, but no JSON


def test_a_delivery_that_is_unsigned_or_not_ours_does_nothing(hooks, github):
    body = event(github.file("New"))
    wrong = [{}, signed(body, "another"), signed(body + b" "), {"X-Hub-Signature-256": "é"}]
    assert [hooks.receive(headers, body)[0] for headers in wrong] == [401] * 4
    others = [event(1, "team/other"), event("1/../2"), event(-1), b"[]", b"{}", b"payload=%7B%7D", b"\xff"]
    assert [deliver(hooks, body) for body in others] == [200] * 5 + [400] * 2 and github.exchanges == []


def test_with_no_secret_or_no_tracker_all_are_refused(folder, settings, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, "")
    with Webhooks(folder) as hooks:
        assert hooks.receive(signed(event(1), ""), event(1))[0] == 403
    with pytest.raises(UserError, match=SECRET_VARIABLE):
        Webhooks(folder, apply=True)
    monkeypatch.setenv(SECRET_VARIABLE, SECRET)
    settings(source="export.csv")
    with Webhooks(folder) as hooks:
        assert hooks.receive(signed(event(1)), event(1))[0] == 403


def test_a_repeated_delivery_changes_nothing_even_after_a_correction_or_a_deletion(hooks, folder, github):
    number = github.file("New")
    assert [deliver(hooks, event(number)) for _ in range(2)] == [202, 202] and github.labels_of(number) == {"C++"}
    github.set_label(number, "C++", on=False)
    deliver(hooks, event(number))
    assert [entry.outcome for entry in triage_log(folder.path)] == ["corrected"]
    github.delete(number)
    deliver(hooks, event(number))
    deliver(hooks, event(number))
    assert len(github.writes) == 1 and folder.index.get(str(number)) is None


def test_without_apply_a_ticket_only_joins_the_queue(hooks, folder, github):
    number = github.file("New")
    with Webhooks(folder) as dry:
        deliver(dry, event(github.file_pull_request("A mend")))
        deliver(dry, event(number))
    assert Desk(folder).queue(1)[0].id == str(number) and github.writes == []


def test_a_flood_changes_only_the_stated_number_of_tickets_an_hour(hooks, github, settings):
    settings(most_tickets=2)
    for number in range(3):
        deliver(hooks, event(github.file(f"Spam {number}")))
    assert len(github.writes) == 2
    github.let_pass(3601)
    deliver(hooks, event(1))
    assert len(github.writes) == 3


def test_a_failure_is_logged_and_the_next_delivery_works(hooks, github, caplog):
    number = github.file("New")
    github.faults.append(Fault("GET", error(403, "Not now")))
    deliver(hooks, event(number))
    deliver(hooks, event(number))
    assert "waits for the next run" in caplog.text and github.labels_of(number) == {"C++"}


def test_githubs_published_payloads_name_their_issue(hooks, github):
    for kind in json.loads(tool("github-webhooks.json").read_bytes()):
        for payload in kind["examples"] if kind["name"] in ("issues", "issue_comment", "ping", "label") else ():
            payload.get("repository", {})["full_name"] = REPOSITORY
            github.exchanges.clear()
            status = deliver(hooks, json.dumps(payload).encode())
            expected = [f"/repos/{REPOSITORY}/issues/{payload['issue']['number']}"] if "issue" in payload else []
            assert (status, [each.path for each in github.exchanges]) == (202 if expected else 200, expected)
