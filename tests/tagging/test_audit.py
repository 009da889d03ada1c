import pytest
from support import make_documents
from vector_support import WordModel

from keygen2vec import UserError, load_model
from keygen2vec.tagging.audit import audit_tags


class FixedTagger:
    class config:
        tags = ["Bread", "oven", "roses"]

    chances = {"bread": 0.6, "oven": 0.399, "roses": 0.001}

    def generate_keywords(self, texts, top_k):
        return [[(tag, self.chances[tag.lower()]) for tag in self.config.tags] for _ in texts]

    def score_keywords(self, texts, keywords):
        return [[self.chances.get(tag.lower()) for tag in tags] for tags in keywords]


def test_the_audit_flags_only_tags_that_the_model_can_judge(caplog):
    tags = [["bread", "oven"], ["oven"], ["bread", "oven", "roses"], ["bread", "oven", "unheard of"]]
    findings = audit_tags(FixedTagger(), {"text": ["loaf"] * 4, "keywords": tags})
    assert [(f.id, f.problem, f.tag) for f in findings] == [("1", "missing", "Bread"), ("2", "wrong", "roses")]
    assert findings[0].score == pytest.approx(0.6 / 0.701, abs=1e-4)
    assert "unheard of" in caplog.text


def test_the_audit_ranks_a_removed_and_a_planted_tag_first(trained_model):
    rows = make_documents(30, seed=2)
    texts = ["dough yeast", "template pointer", *(row["text"] for row in rows)]
    tags = [[], ["C++", "Roses"], *(row["keywords"] for row in rows)]
    findings = audit_tags(load_model(trained_model), {"text": texts, "keywords": tags}, threshold=0)
    first = {finding.problem: (finding.id, finding.tag) for finding in reversed(findings)}
    assert first == {"missing": ("0", "bread"), "wrong": ("1", "Roses")}


@pytest.mark.parametrize(("model", "message"), [(WordModel(), "knows tags"), (FixedTagger(), "No document has tags")])
def test_the_audit_needs_a_tagger_and_tags(model, message):
    with pytest.raises(UserError, match=message):
        audit_tags(model, ["loaf"])
