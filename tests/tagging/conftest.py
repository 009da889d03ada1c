import pytest
from support import PRESET_CHANGES
from tracker_support import make_tickets, with_fields

from keygen2vec import train
from keygen2vec.scripts.cli import main


@pytest.fixture(scope="session")
def train_fast(tiny_backbone, tmp_path_factory):
    def trained(rows, **arguments):
        out = tmp_path_factory.mktemp("model")
        config = {"training": PRESET_CHANGES["fast"]["training"] | {"epochs": 3, "min_steps": 30}}
        if "start_from" not in arguments:
            arguments |= {"preset": "fast", "backbone": tiny_backbone}
            config["model"] = PRESET_CHANGES["fast"]["model"]
        train(rows, out, config=config, **arguments)
        return out

    return trained


@pytest.fixture(scope="session")
def tracker_model(train_fast):
    """The folder of a model of `make_tickets()`."""
    return train_fast(make_tickets())


@pytest.fixture(scope="session")
def routing_model(train_fast):
    """The same, with fields."""
    return train_fast(with_fields(make_tickets()), fields="component, assignee,priority,T-*")


@pytest.fixture
def run(capsys):
    """Runs a command that must end with `code`, and gives what it printed."""

    def command(*words, code=0):
        capsys.readouterr()
        found, printed = main(list(map(str, words))), capsys.readouterr()
        assert found == code, printed.err
        return printed

    return command
