import os
import shutil
from unittest import mock

import pytest
from github_schemas import check
from github_server import TOKEN, running_github
from tools import TOOLS
from triage_support import TINY, tickets

from keygen2vec import Triage, TriageFolder, Triager, init_triage


@pytest.fixture
def waits():
    """The seconds of each wait for a busy tracker."""
    return []


@pytest.fixture
def github(monkeypatch, waits):
    """The stand-in, on whose clock a wait takes no time. Where the schemas are there, all its traffic is checked."""
    with running_github() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        monkeypatch.setattr(
            "keygen2vec.triage.trackers.api.sleep", lambda wait: (waits.append(wait), server.let_pass(wait))
        )
        monkeypatch.setattr("keygen2vec.triage.trackers.github.sleep", lambda pause: None)
        yield server
    if (TOOLS / "github.graphql").exists():
        for exchange in server.exchanges:
            check(exchange)


@pytest.fixture(scope="session")
def past():
    """The tickets from before `init`, as `GitHub.file` takes them."""
    return [(row["text"], row["keywords"], row["date"], row["author"]) for row in tickets()]


@pytest.fixture(scope="session")
def github_folder(past, tiny_backbone, tmp_path_factory):
    path = tmp_path_factory.mktemp("github") / "folder"
    with running_github() as server, mock.patch.dict(os.environ, GITHUB_API_URL=server.url, GITHUB_TOKEN=TOKEN):
        for ticket in past:
            server.file(*ticket)
        init_triage("github:team/app", path, backbone=tiny_backbone, **TINY).close()
    return path


@pytest.fixture
def folder(github_folder, github, past, tmp_path):
    """A copy of one that was made from the stand-in, which has the same past again."""
    for ticket in past:
        github.file(*ticket)
    with TriageFolder(shutil.copytree(github_folder, tmp_path / "folder")) as opened:
        yield opened


@pytest.fixture
def settings(folder):
    """Changes the folder's settings."""
    return lambda **changes: (folder.path / "triage.yaml").write_text(
        folder.settings.model_copy(update=changes).as_text()
    )


@pytest.fixture
def script(monkeypatch):
    """The actions that every ticket is answered with."""
    actions = []
    monkeypatch.setattr(
        Triager,
        "__call__",
        lambda _, tickets: [Triage(each.id, each.title, {}, [], [], None, actions) for each in tickets],
    )
    return actions
