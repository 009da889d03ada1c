"""Reading from the stand-in for GitHub, and what both trackers share."""

import logging

import pytest
from github_schemas import check
from github_server import TOKEN, Fault, Reply, error, running_github, user
from jsonschema import ValidationError

from keygen2vec import Document
from keygen2vec.errors import UserError
from keygen2vec.triage.trackers import open_tracker

LONG_AGO = "2024-03-12T15:05:00Z"
LISTING = "GET .*/issues$"


@pytest.fixture
def tracker(github):
    github.file("Crash on start\nIt crashes.\r\nEach time.", ["bug", "area/ui"], LONG_AGO, "ada", assignee=user("bo"))
    with open_tracker("github:team/app") as opened:
        yield opened


def ids(fetched):
    return [int(ticket.id) for ticket in fetched.tickets]


def test_all_pages_of_open_and_closed_issues_are_read_without_pull_requests(github, tracker):
    pull_request = github.file_pull_request("Mend the crash")
    for number in range(203):
        github.close(github.file(f"Issue {number}", author=None), duplicate_of=1 if number else None)
    fetched = tracker.fetch(None)
    assert ids(fetched) == [1, *range(3, 206)] and tracker.issue(str(pull_request)) is None
    columns = {
        "assignee": "bo",
        "milestone": "",
        "duplicate_of": "",
        "resolution": "",
        "url": "https://example.com/unused/1",
    }
    text = "Crash on start\nIt crashes.\nEach time."
    assert fetched.tickets[0] == Document("1", text, ["bug", "area/ui"], LONG_AGO, columns, "ada")
    states = [(each.columns["resolution"], each.columns["duplicate_of"], bool(each.closed)) for each in fetched.tickets]
    assert states[1:] == [("completed", "", True)] + [("duplicate", "1", True)] * 202


def test_an_original_in_another_repository_is_no_link(github, tracker):
    github.close(github.file("Crash"), duplicate_of=1, repository="team/other")
    assert tracker.fetch(None).tickets[1].columns["duplicate_of"] == ""


@pytest.mark.parametrize("hours_ahead", [-5, 0, 5])
def test_a_later_fetch_gives_only_what_has_changed_by_the_trackers_clock(github, tracker, hours_ahead):
    github.let_pass(hours_ahead * 3600)
    github.file("Slow", date=LONG_AGO)
    cursor = tracker.fetch(None).cursor
    github.set_label(2, "bug")
    github.file("New")
    github.let_pass(600)
    github.exchanges.clear()
    fetched = tracker.fetch(cursor)
    assert (ids(fetched), fetched.gone, len(github.exchanges)) == ([2, 3], [], 2)
    assert ids(tracker.fetch(fetched.cursor)) == []


@pytest.mark.parametrize("status", [410, 301, 404], ids=["deleted", "transferred", "transferred out of sight"])
def test_an_issue_that_is_gone_is_noticed_though_a_new_one_keeps_the_count(github, tracker, status):
    github.file("Spam", date=LONG_AGO)
    cursor = tracker.fetch(None).cursor
    github.delete(2, status)
    github.file("New")
    fetched = tracker.fetch(cursor)
    assert (ids(fetched), fetched.gone) == ([3], ["2"]) and tracker.fetch(fetched.cursor).gone == []


@pytest.mark.parametrize("status", [301, 404], ids=["renamed", "no longer open to the token"])
def test_a_repository_that_is_out_of_reach_is_not_taken_for_deleted_issues(github, tracker, status):
    github.faults += [Fault("GET", error(status, "No", location=f"{github.url}/repositories/7/issues"))] * 2
    with pytest.raises(UserError, match="has moved to" if status == 301 else "GITHUB_TOKEN is valid"):
        tracker.issue("1")


@pytest.mark.parametrize("status", [403, 429])
def test_the_hourly_limit_is_waited_out_until_its_reset(github, tracker, waits, status):
    reset = int(github.clock.timestamp()) + 900
    limit = error(status, "API rate limit exceeded", x_ratelimit_remaining=0, x_ratelimit_reset=reset)
    github.faults += [
        Fault(LISTING, limit),
        Fault("graphql", limit._replace(status=200, body={"errors": [limit.body]})),
    ]
    assert ids(tracker.fetch(None)) == [1] and github.clock.timestamp() > reset
    assert len(waits) == 2 and 800 < sum(waits) <= 903


def test_the_secondary_limit_is_waited_out_as_told_or_for_a_minute(github, tracker, waits):
    said = "You have exceeded a secondary rate limit."
    github.faults += [Fault(LISTING, error(403, said, retry_after=17)), Fault(LISTING, error(403, said))]
    assert ids(tracker.fetch(None)) == [1] and waits == [17, 62]


def test_with_no_token_a_public_repository_is_read_and_its_limit_names_the_cure(github, tracker, waits, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    github.close(github.file("Crash"), duplicate_of=1)
    with open_tracker("github:https://github.com/team/app.git") as anonymous:
        assert ids(anonymous.fetch(anonymous.fetch(None).cursor)) == [2]
        github.faults.append(Fault(LISTING, error(403, "API rate limit exceeded")))
        with pytest.raises(UserError, match="rate limit .* Set GITHUB_TOKEN"):
            anonymous.fetch(None)
        with pytest.raises(UserError, match="needs a token"):
            anonymous.require_token()
    assert waits == []


def test_a_servers_error_and_a_lost_connection_are_tried_again_but_not_for_ever(github, tracker, waits):
    github.faults += [Fault(LISTING, Reply(502)), Fault(LISTING, Reply(0)), Fault("graphql", Reply(503))]
    assert ids(tracker.fetch(None)) == [1] and waits == [1, 1, 3]
    github.faults += [Fault(LISTING, Reply(500))] * 5
    with pytest.raises(UserError, match="answered 500 .* try again later"):
        tracker.fetch(None)


def test_neither_a_link_nor_a_redirect_takes_the_token_to_another_server(github, tracker):
    for number in range(100):
        github.label(f"label {number}")
    with running_github() as other:
        github.link_root = other.url
        with pytest.raises(UserError, match="which is not asked"):
            tracker.labels()
        github.faults.append(Fault(LISTING, error(307, "Moved", location=f"{other.url}/repos/team/app/issues")))
        with pytest.raises(UserError, match="has moved"):
            tracker.fetch(None)
    assert other.tokens == [] and set(github.tokens) == {TOKEN}


@pytest.mark.parametrize("token", ["wrong-secret", "wrong-secret\nmore", "wrong-secret…"])
def test_a_wrong_token_reaches_no_message_though_the_server_repeats_it(github, token, monkeypatch, caplog):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    with caplog.at_level(logging.DEBUG), pytest.raises(UserError, match="GITHUB_TOKEN") as raised:
        open_tracker("github:team/app").fetch(None)
    assert "wrong-secret" not in f"{raised.value}{caplog.text}"


@pytest.mark.parametrize(
    "source",
    [
        *("github:", "github:team", "github:team/app/issues", "github:../app", "github:team/app?secret"),
        *("gitea:team/app", "gitea:http://{host}/app", "gitea:ftp://{host}/team/app"),
        *("gitea:http://me:secret@{host}/team/app", "gitea:http://{host}/?token=secret/team/app"),
    ],
)
def test_a_wrong_source_is_refused_before_any_request_and_is_not_repeated(github, source):
    with pytest.raises(UserError, match="like") as raised:
        open_tracker(source.format(host=github.url.removeprefix("http://")))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["area/ui", "c++ & c#?", "..", "100%"])
def test_a_labels_name_stays_a_name_in_a_path(github, tracker, name):
    github.set_label(1, name)
    tracker.remove_label("1", next(label for label in tracker.labels() if label.name == name))
    assert github.labels_of(1) == {"bug", "area/ui"} - {name}


def test_the_schemas_would_notice_a_wrong_request_or_reply(github, tracker):
    tracker.add_labels("1", tracker.labels())
    tracker.fetch(None)
    _, adding, counting, listing = github.exchanges
    check(listing)
    for wrong in (
        listing._replace(query={"state": "any"}),
        listing._replace(query={"limit": "50"}),
        listing._replace(reply=Reply(200, [listing.reply.body[0] | {"number": "1"}])),
        adding._replace(body={"labels": [1000]}),
        counting._replace(body=counting.body | {"query": counting.body["query"].replace("totalCount", "total")}),
        counting._replace(reply=Reply(200, {"data": {"repository": {"issues": {"totalCount": None}}}})),
    ):
        with pytest.raises((ValidationError, KeyError, AssertionError)):
            check(wrong)
