from dataclasses import replace

import pytest
from triage_support import as_filed, documents, ticket, tickets

from keygen2vec import Desk, DeskDecision, Document, UserError, run_triage
from keygen2vec.triage import learning
from keygen2vec.triage.lessons import as_taught, count_new_lessons, lessons

NEW = as_filed(tickets(4, first=241))
FIELDS = ["team", "area/*"]


@pytest.fixture
def desk(folder):
    folder.receive(documents(NEW))
    return Desk(folder)


def queued(desk):
    return [each.id for each in desk.queue()]


def test_the_queue_holds_open_undecided_tickets_newest_first(desk):
    desk.folder.receive([replace(documents(NEW)[1], closed="2025-01-01T00:00:00Z")])
    desk.decide("243")
    assert (queued(desk), desk.waiting()) == (["244", "241"], 2)
    assert [each.id for each in desk.queue(limit=1)] == ["244"]


def test_a_decision_links_replaces_an_earlier_one_and_can_be_undone(desk):
    first = desk.decide("241", duplicate_of="5", not_duplicates=["6"])
    assert set(desk.folder.index.decisions()) == {("241", "5", True), ("241", "6", False)}
    second = desk.decide("241", fields={"team": " Garden "}, duplicate_of="7")
    assert desk.folder.index.decisions() == [("241", "7", True)]
    assert [(each.number, each.fields) for each in desk.decisions()] == [(second, {"team": "Garden"})]
    with pytest.raises(UserError, match="no decision"):
        desk.undo(first)
    desk.undo(second)
    assert "241" in queued(desk) and desk.folder.index.decisions() == desk.decisions() == []


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({"duplicate_of": "5", "not_duplicates": ["999"]}, "no ticket with the id 999"),
        ({"duplicate_of": "241"}, "cannot duplicate itself"),
        ({"duplicate_of": "5", "fields": {"colour": "red"}}, "no field 'colour'"),
        ({"fields": {"area/*": "garden"}}, "not a label of the form area/"),
    ],
)
def test_a_wrong_decision_changes_nothing(desk, decision, message):
    with pytest.raises(UserError, match=message):
        desk.decide("241", **decision)
    assert desk.waiting() == 4 and desk.folder.index.decisions() == []


def test_a_decision_goes_to_the_tracker_in_place_of_the_models_actions(desk):
    folder = desk.folder
    under_way = folder.pending()
    desk.decide("241", fields={"team": "Garden"}, tags=["mine"])
    folder.settle(*under_way)
    (pending,) = folder.pending()
    assert [(action.value, action.confirmed) for action in pending.actions] == [("Garden", True), ("mine", True)]
    folder.settle(pending)
    assert folder.pending() == []


def test_the_next_training_learns_decisions_and_not_the_bots_imported_labels(desk, monkeypatch):
    folder, taught = desk.folder, {}
    run_triage(folder.path)
    marked = [row | {"keywords": [*row["keywords"], "auto-triaged"], "priority": None} for row in tickets(3, first=241)]
    corrected = marked[1] | {"team": "Elsewhere"}
    run_triage(folder.path, [marked[0], corrected, marked[2], ticket(244)])
    desk.decide("243", fields={"area/*": "area/new"}, tags=["mine"])
    assert count_new_lessons(folder) == 3

    def train(corpus, out, **arguments):
        taught.update({each.id: (each.keywords, each.columns["team"]) for each in corpus})
        raise InterruptedError

    monkeypatch.setattr(learning, "train", train)
    with pytest.raises(InterruptedError):
        learning.retrain(folder)
    assert [taught[name] for name in ("241", "242", "243")] == [([], ""), ([], "Elsewhere"), (["mine", "area/new"], "")]
    assert taught["244"] == (ticket(244)["keywords"][::-1], ticket(244)["team"])  # taking the mark off confirms
    desk.undo(desk.decisions()[0].number)
    assert lessons(folder, folder.tickets(["243"]))[0].keywords == []


def test_the_bots_tag_is_learnt_neither_as_right_nor_as_wrong():
    labelled = Document("1", "a", ["bug", "iOS", "area/code"])
    assert as_taught(labelled, FIELDS, {"ios"}, None).keywords == ["area/code"]
    assert as_taught(labelled, FIELDS, {"area/code", "removed since"}, None).keywords == ["bug", "iOS"]


def test_what_people_set_after_a_decision_wins_over_it():
    decision = DeskDecision(1, "1", "", {"team": "Desk"}, ["kept"], None, [], seen=["dropped", "Before"])
    for team, expected in (("Before", "Desk"), ("After", "After")):
        taught = as_taught(Document("1", "a", ["dropped", "added"], columns={"team": team}), FIELDS, (), decision)
        assert (taught.keywords, taught.columns["team"]) == (["kept", "added"], expected)
