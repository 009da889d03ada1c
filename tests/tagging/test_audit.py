import pytest
from support import make_documents
from tracker_support import make_tickets
from vector_support import WordModel

from keygen2vec import UserError, audit_tags, load_model


def test_mistakes_that_the_model_has_learnt_are_found_out_of_fold(train_fast, caplog):
    rows = make_tickets(450)
    wrong = [row for row in rows if "kitchen" in row["keywords"]][::50]
    missing = [row for row in rows if "kitchen" in row["keywords"]][1::30]
    for row, tag in zip(wrong, ["C++", "Roses", "007"], strict=True):
        row["keywords"].append(tag)
        row["text"] += f" {row['id']}"  # something to remember it by
    for row in missing:
        row["keywords"].remove("kitchen")
    model = load_model(train_fast(rows))
    model.rank_tags = None  # it must not be asked
    with caplog.at_level("INFO", "keygen2vec"):
        findings = audit_tags(model, rows)
    found = {(finding.id, finding.problem, finding.tag) for finding in findings}
    assert found >= {(row["id"], "wrong", row["keywords"][-1]) for row in wrong} | {
        (row["id"], "missing", "kitchen") for row in missing
    }
    assert len(found) < 50 and "urgent" not in {finding.tag for finding in findings}
    assert "cannot predict, such as 'urgent'" in caplog.text


def test_new_and_untagged_documents_are_judged_by_the_model(trained_model, caplog):
    rows = make_documents(30, seed=2)
    texts = ["dough yeast", "template pointer", *(row["text"] for row in rows)]
    tags = [[], ["C++", "roses", "unheard of"], *(row["keywords"] for row in rows)]
    findings = audit_tags(load_model(trained_model), {"text": texts, "keywords": tags})
    first = {finding.problem: (finding.id, finding.tag) for finding in reversed(findings)}
    assert first == {"missing": ("0", "bread"), "wrong": ("1", "roses")}
    assert "'unheard of'" in caplog.text


def test_the_audit_needs_a_tagger_and_tags(trained_model):
    for model, message in [(WordModel(), "knows tags"), (load_model(trained_model), "No document has tags")]:
        with pytest.raises(UserError, match=message):
            audit_tags(model, ["loaf"])
