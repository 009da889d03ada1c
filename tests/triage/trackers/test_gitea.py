"""The whole loop against a real Gitea. The tests are one story, and share its server and its folder."""

import os
import socket
import threading
import time
from contextlib import contextmanager
from unittest import mock

import httpx2
import pytest
import uvicorn
from bs4 import BeautifulSoup
from gitea_server import running_gitea
from tools import tool
from triage_support import TINY, tickets

from keygen2vec import Action, TriageFolder, init_triage, run_triage, triage_log
from keygen2vec.errors import UserError
from keygen2vec.scripts.cli import main
from keygen2vec.serving.app import create_app
from keygen2vec.serving.service import Service
from keygen2vec.triage.lessons import lessons
from keygen2vec.triage.trackers import open_tracker
from keygen2vec.triage.webhooks import SECRET_VARIABLE

pytestmark = pytest.mark.slow

LIVELY = "`` ` @lead #2 team/app#3 [a](http://127.0.0.1/) <img src=x> **b** :smile: http://127.0.0.1/ `"
UNSEEN = iter(row for row in tickets(60, first=241) if not row["duplicate_of"])


class Repository:
    """A private one of an organisation, as its people use it. The `area/*` labels are the organisation's."""

    def __init__(self, gitea, past):
        self.api, self.source, self.label_ids = gitea.lead, f"gitea:{gitea.url}/team/app", {}
        self.api.post("orgs", json={"username": "team"})
        self.api.post("orgs/team/repos", json={"name": "app", "private": True})
        for name in ("bot", "visitor"):
            self.call("PUT", f"collaborators/{name}", permission="write")
        for name in sorted({name for _, labels, *_ in past for name in labels}):
            owner = "orgs/team" if "/" in name else "repos/team/app"
            label = {"name": name, "color": "#336699", "exclusive": "/" in name}
            self.label_ids[name] = self.api.post(f"{owner}/labels", json=label).json()["id"]
        for text, labels, *_ in past:
            self.file(text, labels, by="lead")

    def call(self, method, path, by="lead", **content):
        reply = self.api.request(method, f"repos/team/app/{path}", json=content or None, headers={"Sudo": by})
        return reply.content and reply.json()

    def file(self, text, labels=(), by="visitor"):
        title, _, body = text.partition("\n")
        labels = [self.label_ids[name] for name in labels]
        return str(self.call("POST", "issues", by, title=title, body=body, labels=labels)["number"])

    def file_unseen(self):
        """Its id, and the area that it belongs to."""
        row = next(UNSEEN)
        return self.file(row["text"]), row["keywords"][0]

    def labels_of(self, id):
        return {label["name"] for label in self.call("GET", f"issues/{id}/labels")}


@pytest.fixture(scope="module")
def repository(past):
    with running_gitea(tool("env/bin/gitea")) as gitea, mock.patch.dict(os.environ, GITEA_TOKEN=gitea.bot_token):
        yield Repository(gitea, past)


@pytest.fixture(scope="module")
def folder(repository, tiny_backbone, tmp_path_factory):
    repository.call("PATCH", "issues/9", state="closed", assignees=["lead"])
    path = tmp_path_factory.mktemp("gitea") / "folder"
    init_triage(repository.source, path, backbone=tiny_backbone, **TINY).close()
    with TriageFolder(path) as opened:
        (path / "triage.yaml").write_text(opened.settings.model_copy(update={"retrain_after": 0}).as_text())
        yield opened


def run(folder):
    return run_triage(folder.path, apply=True)


def outcomes(folder, id):
    return {entry.value: entry.outcome for entry in triage_log(folder.path) if entry.ticket == id}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_init_reads_every_page_and_a_run_follows_reopening_and_deleting(folder, repository, past):
    stored = folder.tickets(map(str, range(1, 241)))
    assert [(each.text, set(each.keywords)) for each in stored] == [(text, set(labels)) for text, labels, *_ in past]
    assert stored[8].closed and stored[8].columns["assignee"] == "lead" and "area/*" in folder.settings.fields
    repository.call("PATCH", "issues/9", state="open", assignees=[])
    repository.call("DELETE", "issues/10")
    assert run(folder).applied == [] and folder.index.get("10") is None
    assert (folder.index.get("9").closed, folder.index.get("9").columns["assignee"]) == (None, "")


def test_labels_are_set_a_persons_undoing_lasts_and_the_lead_undoes_the_rest(folder, repository, capsys):
    (first, area), (second, other_area) = repository.file_unseen(), repository.file_unseen()
    assert main(["triage", "run", str(folder.path)]) == 0 and repository.labels_of(first) == set()
    assert main(["triage", "run", str(folder.path), "--apply"]) == 0
    assert area in repository.labels_of(first) and other_area in repository.labels_of(second)
    assert f"#{first} label {area}" in capsys.readouterr().out

    better = next(name for name in repository.label_ids if name.startswith("area/") and name != area)
    repository.call("POST", f"issues/{first}/labels", labels=[repository.label_ids[better]])  # it takes off the other
    assert [(done.corrections, done.applied) for done in (run(folder), run(folder))] == [(1, []), (0, [])]
    assert [each.keywords for each in lessons(folder, folder.tickets([first, second]))] == [[better], []]

    assert main(["triage", "undo", str(folder.path), "--since", "2020-01-01"]) == 0 and run(folder).applied == []
    assert (repository.labels_of(first), repository.labels_of(second)) == ({better}, set())
    assert (outcomes(folder, first)[area], outcomes(folder, second)[other_area]) == ("corrected", "undone")
    token = os.environ["GITEA_TOKEN"].encode()
    assert not any(token in path.read_bytes() for path in folder.path.rglob("*") if path.is_file())


def test_an_exclusive_label_never_takes_off_a_persons(folder, repository, script):
    script.append(Action("tag", "area/code", 0.9))  # as a plain tag, so no rule on fields protects the other
    id = repository.file("Weeds in the kitchen", ["area/garden"])
    assert run(folder).applied == [] and repository.labels_of(id) == {"area/garden"}


def test_a_duplicate_gets_one_comment_in_which_a_title_stays_text(folder, repository):
    text = f"{LIVELY}\n{next(UNSEEN)['text']}"
    original = repository.file(text, by="lead")
    duplicate = repository.file(text)
    run(folder)
    run(folder)
    (comment,) = repository.call("GET", f"issues/{duplicate}/comments")
    assert repository.call("GET", f"issues/{original}/comments") == []

    shown = repository.api.post("markup", json={"Text": comment["body"], "Mode": "comment", "Context": "/team/app"})
    page = BeautifulSoup(shown.text, "html.parser")
    assert [code.text for code in page("code")] == [LIVELY] and "keygen2vec" not in page.text
    assert [(tag.name, tag.text) for tag in page.p.find_all()] == [("a", f"#{original}"), ("code", LIVELY)]
    references = [each for number in (2, 3, original) for each in repository.call("GET", f"issues/{number}/timeline")]
    assert [each["issue_url"].split("/")[-1] for each in references if each["type"] == "comment_ref"] == [original]

    repository.call("DELETE", f"issues/comments/{comment['id']}")
    assert run(folder).corrections == 1 and folder.index.decisions() == [(duplicate, original, False)]
    assert run(folder).applied == [] and repository.call("GET", f"issues/{duplicate}/comments") == []


def test_a_wrong_token_or_address_gets_one_line(repository, monkeypatch):
    with pytest.raises(UserError, match="404 .* Check the source"):
        open_tracker(f"{repository.source}s").fetch(None)
    monkeypatch.setenv("GITEA_TOKEN", "f" * 40)
    with pytest.raises(UserError, match="401 .* GITEA_TOKEN is valid"):
        open_tracker(repository.source).fetch(None)


@contextmanager
def serving(folder):
    """`serve DIR --apply`, with an API key that the tracker does not have. Gives the webhook's address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_app(Service(folder.path, apply=True), "a key")
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/webhook"
        finally:
            server.should_exit = True
            thread.join()


def test_its_signed_webhooks_drive_the_server_from_filing_to_undoing_and_deleting(folder, repository, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, "a secret")
    with serving(folder) as url:
        assert (
            httpx2.post(url, json={"issue": {"number": 1}, "repository": {"full_name": "team/app"}}).status_code == 401
        )
        hook = {"url": url, "content_type": "json", "secret": "a secret"}
        repository.call("POST", "hooks", type="gitea", active=True, events=["issues", "issue_comment"], config=hook)
        id, area = repository.file_unseen()
        until(lambda: outcomes(folder, id).get(area) == "done")
        assert area in repository.labels_of(id)
        repository.call("DELETE", f"issues/{id}/labels/{repository.label_ids[area]}")
        until(lambda: outcomes(folder, id)[area] == "corrected")
        assert run(folder).applied == [] and area not in repository.labels_of(id)
        repository.call("DELETE", f"issues/{id}")
        until(lambda: folder.index.get(id) is None)
