import pytest
from support import make_documents
from tracker_support import make_tickets
from vector_support import WordModel

from keygen2vec import UserError, audit_tags, load_model


def test_mistakes_that_the_model_has_learnt_are_found_out_of_fold(train_fast, caplog):
    rows = make_tickets(450)
    wrong = [row for row in rows if "kitchen" in row["keywords"]][::50]
    for row, tag in zip(wrong, ["C++", "Roses", "007"], strict=True):
        row["keywords"].append(tag)
        row["text"] += f" {row['id']}"  # something to remember it by
    model = load_model(train_fast(rows))
    model.rank_tags = None  # it must not be asked
    with caplog.at_level("INFO", "keygen2vec"):
        findings = audit_tags(model, rows)
    found = {(finding.id, finding.problem, finding.tag) for finding in findings}
    assert found >= {(row["id"], "wrong", row["keywords"][-1]) for row in wrong}
    assert len(found) < 50 and "urgent" not in {finding.tag for finding in findings}
    assert "cannot predict, such as 'urgent'" in caplog.text


def test_new_documents_are_judged_by_the_model(trained_model, caplog):
    rows = make_documents(30, seed=2)
    texts = ["dough yeast", "template pointer", *(row["text"] for row in rows)]
    tags = [[], ["C++", "roses", "unheard of"], *(row["keywords"] for row in rows)]
    findings = audit_tags(load_model(trained_model), {"text": texts, "keywords": tags})
    assert (findings[0].id, findings[0].tag) == ("1", "roses") and "0" not in {finding.id for finding in findings}
    assert "'unheard of'" in caplog.text


def test_the_audit_needs_a_tagger_and_tags(trained_model):
    for model, message in [(WordModel(), "knows tags"), (load_model(trained_model), "No document has tags")]:
        with pytest.raises(UserError, match=message):
            audit_tags(model, ["loaf"])
