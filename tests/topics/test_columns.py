"""Which of the user's columns reach the files that are passed on."""

import pytest
from vector_support import WordModel, themed

from keygen2vec import Corpus, cluster_documents
from keygen2vec.topics.columns import page_columns

PEOPLE = ["Ada Quill", "Bo Marsh", "Cy Oduya"]


def with_columns(**columns):
    return themed([18, 12]) | {
        name: [values[row % len(values)] for row in range(30)] for name, values in columns.items()
    }


def on_page(**columns):
    return [column["name"] for column in page_columns(Corpus.of(with_columns(**columns)), None)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("assignee", ["u17", "u23"]),
        ("closedBy", ["ada", "bo"]),
        ("requester_id", [17, 23]),
        ("Component Lead", ["ada", "bo"]),
        ("Bearbeiter", ["ada", "bo"]),
        ("担当", ["山田", "佐藤"]),
        ("column 7", PEOPLE),
        ("category", PEOPLE),
        ("queue", ["billing", "ada@example.org"]),
        ("status", ["open", "waiting for @ada"]),
        ("channel", ["web", "+44 20 7946 0000"]),
        ("milestone", [{"title": "1.0", "creator": "ada"}, {"title": "1.1", "creator": "bo"}]),
    ],
)
def test_a_column_that_may_name_people_stays_off_the_page(name, values):
    assert on_page(**{name: values}) == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Status", ["Open", "In Progress", "Needs Review"]),
        ("Fix Version/s", ["Release 3.1.0", "2024-03-12", ""]),
        ("Priorität", ["hoch", "niedrig"]),
        ("状态", ["打开", "关闭"]),
        ("component", ["Android", "iOS"]),
        ("customer satisfaction", ["good", "bad"]),
        ("stars", [1, 2, 5]),
        ("locked", [True, False]),
    ],
)
def test_a_plain_category_is_on_the_page(name, values):
    assert on_page(**{name: values}) == [name]


def test_an_author_is_known_in_any_column():
    assert on_page(author=["ada", "bo"], queue=["billing", "Ada"], area=["billing", "search"]) == ["area"]


def test_people_reach_the_page_and_the_json_only_when_asked_for(tmp_path):
    clustering = cluster_documents(WordModel(), with_columns(author=["ada@example.org", "bo@example.org"], who=PEOPLE))
    for by, shown in ((None, False), ("who", True)):
        clustering.save(tmp_path, draw_map=False, by=by)
        for text in ((tmp_path / name).read_text() for name in ("report.html", "clusters.json")):
            assert "example.org" not in text and ("Ada Quill" in text) == shown
