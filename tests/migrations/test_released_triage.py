"""A triage folder that a release made answers as it did, remembers what was done, and goes on."""

import shutil

import pytest
from released_support import expected, gist_of, released, short_name
from triage_support import as_filed, tickets

from keygen2vec import TriageFolder, run_triage
from keygen2vec.triage.desk import Desk


@pytest.fixture(params=released("format-*/triage"), ids=short_name)
def path(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "triage")


def test_it_answers_as_it_did_and_keeps_its_settings_queue_and_decisions(path):
    saved = expected(path)
    with TriageFolder(path) as folder:
        assert list(map(gist_of, folder.triager()([row["text"] for row in saved["new"]]))) == saved["answers"]
        assert folder.settings.model_dump().items() >= saved["settings"].items()
        assert [ticket.id for ticket in Desk(folder).queue(3)] == ["124", "123", "122"]
        assert [(made.ticket, made.duplicate_of) for made in Desk(folder).decisions()] == [("121", "3")]


def test_a_run_answers_only_the_tickets_that_are_new(path):
    answers = run_triage(path, tickets(100) + as_filed(tickets(8, first=121))).answers
    assert [answer.id for answer in answers] == ["125", "126", "127", "128"]
