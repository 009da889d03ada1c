import pytest
from github_schemas import check
from github_server import TOKEN, running_github
from tools import TOOLS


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
