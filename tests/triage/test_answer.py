import json
from dataclasses import replace

import pytest
from triage_support import TEAMS, as_filed, documents, ticket, tickets

from keygen2vec import Action, Document, Policy, Triager, load_model

NEW = documents(as_filed(tickets(19, first=241)))


def with_policy(folder, **policy):
    return Triager(folder.triager().model, index=folder.index, policy=Policy(**policy))


def kinds(answers):
    return {action.field or action.kind for answer in answers for action in answer.actions}


def test_one_answer_has_fields_tags_a_shortlist_a_topic_and_only_proven_actions(folder):
    answers = folder.triager()(NEW)
    for answer, truth in zip(answers, tickets(19, first=241), strict=True):
        assert set(answer.fields) == {"team", "priority", "area/*"} and len(answer.shortlist) == 5 and answer.topic.name
        assert answer.fields["team"]["value"] == truth["team"] and answer.tags[0]["tag"] == truth["keywords"][1]
        assert {action.label for action in answer.actions} <= {None, *truth["keywords"]}
    assert kinds(answers) == {"team", "area/*", "tag"}  # the priority is random, so nothing can prove it
    assert json.loads(json.dumps(answers[0].to_dict()))["shortlist"][0]["id"] == answers[0].shortlist[0].id


def test_the_policy_chooses_among_the_safe_answers(folder):
    assert kinds(with_policy(folder, fields=["AREA*"], tags=[])(NEW)) == {"area/*"}
    only_slow = with_policy(folder, fields=[], tags=["slow*"])(NEW)
    assert {action.value for answer in only_slow for action in answer.actions} <= {"slow cooker", "slow-roast"}
    assert kinds(with_policy(folder, fields=["*", "!team"], tags=["*", "!*"])(NEW)) == {"area/*"}
    assert not kinds(with_policy(folder, precision=1.0)(NEW))


def test_nothing_that_a_person_set_is_overridden_and_a_closed_ticket_is_left_alone(folder):
    new, triager = NEW[0], folder.triager()
    assert {"team", "area/*"} <= kinds(triager([new]))
    set_by_people = replace(
        new, keywords=["area/a", "Area/b", ticket(241)["keywords"][1]], columns={"Team": ["a", "b"]}
    )
    closed, solved = replace(new, closed="2025-01-01T00:00:00Z"), replace(new, columns={"Status": "Resolved"})
    assert not kinds(triager([set_by_people, closed, solved]))


def test_a_comment_points_only_at_an_open_original(folder):
    copy = Document("300", ticket(232)["text"], date="2024-12-01T10:00:00Z", author="newcomer")
    (answer,) = folder.triager()([copy])
    assert [action.value for action in answer.actions if action.kind == "duplicate"] == ["232"]
    assert "duplicate" not in kinds(with_policy(folder, comment=False)([copy]))
    folder.index.put("232", closed="2024-11-01")
    (answer,) = folder.triager()([copy])
    assert [hit.id for hit in answer.duplicates] == ["232"] and "duplicate" not in kinds([answer])


def test_two_tickets_without_dates_do_not_point_at_each_other(folder):
    first, second = folder.receive([Document(name, "thorn petal qqq zzz\nprune xxx") for name in "ab"])
    assert "b" not in [hit.id for hit in first.shortlist] and [hit.id for hit in second.duplicates] == ["a"]


def test_a_model_alone_answers_bare_texts(trained_model):
    known, blank = Triager(load_model(trained_model))(["dough yeast loaf", " "])
    assert known.tags[0]["tag"] == "bread" and (known.fields, known.shortlist, known.topic) == ({}, None, None)
    assert blank.tags == blank.actions == []


def test_a_blank_text_gets_no_action(folder):
    assert folder.triager()("")[0].actions == []


@pytest.mark.parametrize(("confirmed", "needed"), [(False, False), (True, True)])
def test_only_a_person_replaces_a_value(confirmed, needed):
    action = Action("field", TEAMS["code"], 1.0, "team", confirmed)
    assert action.is_needed(Document("1", "a", columns={"team": "Kitchen"})) == needed
    assert not action.is_needed(Document("1", "a", columns={"team": "platform"}))
