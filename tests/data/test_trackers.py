"""Each tracker's export, read with no flags. The files are model-written, in the services' documented shapes."""

import csv
import json
import logging

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from keygen2vec import Columns, Corpus, DataSource, UserError, inspect_documents, load_documents
from keygen2vec.data.tag_changes import read_tag_changes
from keygen2vec.data.writers import write_table

FILED, CLOSED = "2024-03-12T15:05:00Z", "2024-03-20T09:00:00Z"
TITLE, BODY, TAGS = "VPN drops", "Every hour.", ["vpn", "net_work"]
JIRA_FIELDS = {"summary": TITLE, "description": BODY, "labels": TAGS, "reporter": {"name": "kim", "active": True}}
GITHUB = {"title": TITLE, "body": BODY, "labels": [{"name": tag} for tag in TAGS], "number": 7, "state": "closed"}
PAGES = ("issues", "pull", "issues")
REST_DATES = {"created_at": FILED, "closed_at": CLOSED}
EXPORTS = {
    "jira.csv": "Summary,Issue key,Issue id,Reporter,Created,Resolved,Labels,Labels,Description\n"
    f"{TITLE},IT-7,1007,kim,12/Mar/24 3:05 PM,20/Mar/24 9:00 AM,vpn,net_work,{BODY}\n",
    "jira.json": {
        "startAt": 0,
        "issues": [{"id": "1007", "key": "IT-7", "fields": JIRA_FIELDS | {"created": FILED, "resolutiondate": CLOSED}}],
    },
    "github.json": [GITHUB | REST_DATES | {"id": 1007, "user": {"login": "kim", "id": 3}}],
    "gh.json": [GITHUB | {"author": {"login": "kim"}, "createdAt": FILED, "closed": True, "closedAt": CLOSED}],
    "gitlab.json": {"id": 1007, "iid": 7, "title": TITLE, "description": BODY, "labels": TAGS, **REST_DATES}
    | {"author": {"name": "Kim Lee", "username": "kim"}, "assignees": [{"id": 4}]},
    "gitlab.csv": "Title,Description,Issue ID,Author,Author Username,Created At (UTC),Closed At (UTC),Labels\n"
    f'{TITLE},{BODY},7,Kim Lee,kim,2024-03-12 15:05:00,2024-03-20 09:00:00,"vpn,net_work"\n',
    "bugzilla.json": {
        "faults": [],
        "bugs": [
            {"id": 7, "summary": TITLE, "description": BODY, "keywords": TAGS, "creator": "kim"}
            | {"creation_time": FILED, "cf_last_resolved": CLOSED, "is_open": False}
        ],
    },
    "bugzilla.csv": "Bug ID,Summary,Description,Keywords,Reporter,Opened,Last Resolved\n"
    f'7,{TITLE},{BODY},"vpn, net_work",kim,2024-03-12 08:05:00 PDT,2024-03-20 02:00:00 PDT\n',
    "bugzilla.xml": '<!DOCTYPE bugzilla SYSTEM "bugzilla.dtd"><bugzilla><bug><bug_id>7</bug_id>'
    f"<creation_ts>2024-03-12 16:05:00 +0100</creation_ts><short_desc>{TITLE}</short_desc>"
    f'<keywords>vpn, net_work</keywords><reporter name="Kim">kim</reporter><cf_last_resolved>{CLOSED}'
    f"</cf_last_resolved><long_desc><thetext>{BODY}</thetext></long_desc>"
    "<long_desc><thetext>Me too</thetext></long_desc></bug></bugzilla>",
    "zendesk.csv": "Id,Requester,Subject,Description,Tags,Created at,Solved at\n"
    f"7,kim,{TITLE},{BODY},vpn net_work,2024-03-12 15:05,2024-03-20 09:00\n",
    "zendesk.json": {
        "tickets": [
            {"id": 7, "subject": TITLE, "description": BODY, "tags": TAGS, "created_at": FILED}
            | {"requester": {"id": 3, "name": "kim"}, "dates": {"solved_at": CLOSED}}
        ],
        "users": [{"id": 3}],
    },
    "zendesk.xml": f'<tickets><ticket><nice-id type="integer">7</nice-id><subject>{TITLE}</subject>'
    f"<description>{BODY}</description><current-tags>vpn net_work</current-tags><created-at>{FILED}</created-at>"
    f"<solved-at>{CLOSED}</solved-at><requester-id>kim</requester-id></ticket></tickets>",
    "bugzilla-comments.json": {
        "bugs": [
            {"id": 7, "summary": TITLE, "comments": [{"text": BODY}, {"text": "Me too"}], "keywords": TAGS}
            | {"creator": "kim", "creation_time": FILED, "cf_last_resolved": CLOSED}
        ],
    },
    "github-through-pandas.csv": "number,title,body,labels,user,created_at,closed_at\n"
    f"7.0,{TITLE},{BODY},\"['vpn', 'net_work']\",\"{{'login': 'kim', 'id': 3}}\",{FILED},{CLOSED}\n",
    "azure.csv": "ID,Title,Description,Created Date,Created By,Closed Date,Tags\n"
    f"7,{TITLE},{BODY},3/12/2024 3:05:00 PM,kim,3/20/2024 9:00:00 AM,vpn; net_work\n",
}


@pytest.fixture
def save(tmp_path, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")

    def save(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_flags_and_the_choice_is_said(save, caplog, name):
    (found,) = Corpus.of(save(name, EXPORTS[name]))
    assert (found.title, found.body, found.keywords) == (TITLE, BODY, TAGS)
    assert (found.id.removeprefix("IT-"), found.author, found.date, found.closed) == ("7", "kim", FILED, CLOSED)
    assert caplog.text.count("Taking the text from") == 1 and "the date from" in caplog.text


def test_parquet_reads_a_trackers_columns_though_it_skips_the_others(tmp_path):
    pq.write_table(pa.Table.from_pylist(EXPORTS["jira.json"]["issues"]), tmp_path / "a.parquet")
    assert inspect_documents(tmp_path / "a.parquet")["read_from"]["date"] == "fields.created"


def test_pull_requests_are_left_out_and_counted(save, caplog):
    marks = [{}, {"pull_request": {"url": "x"}}, {"pull_request": None}, {"pull_request": {}}]
    path = save("a.json", [GITHUB | mark | {"number": number} for number, mark in enumerate(marks)])
    assert Corpus.of(path).ids == ["0", "2"] and "Left out 2 pull requests" in caplog.text
    assert inspect_documents(path)["pull_requests"] == 2
    with pytest.raises(UserError, match="only pull requests"):
        Corpus.of([GITHUB | marks[1]])
    assert len(Corpus.of([{"summary": TITLE, "pull_request": "https://example.org/its/fix"}])) == 1


@pytest.mark.parametrize("first_rows", [1, 100])
def test_the_numbers_of_two_repositories_never_meet(first_rows):
    rows = [GITHUB | {"id": 900 + row, "number": row, "repository_url": "web"} for row in range(first_rows)]
    rows.append(GITHUB | {"id": 5000, "number": 0, "repository_url": "app"})
    assert len(set(Corpus.of(rows).ids)) == len(rows)


def test_a_pull_request_is_known_by_its_address_among_issues():
    rows = [GITHUB | {"number": n, "url": f"https://example.org/a/b/{kind}/{n}"} for n, kind in enumerate(PAGES)]
    assert Corpus.of(rows).ids == ["0", "2"]
    assert Corpus.of(rows[1:2]).ids == ["1"]


@pytest.mark.parametrize("first_rows", [1, 100])
def test_a_groups_export_with_no_unique_id_is_told_apart_by_address(first_rows):
    issues = [*(("web", number) for number in range(first_rows)), ("app", 0)]
    rows = [{"Title": TITLE, "Issue ID": n, "URL": f"https://example.org/{name}/-/issues/{n}"} for name, n in issues]
    ids = Corpus.of(rows).ids
    assert len(set(ids)) == len(rows) and ids[-1] == rows[-1]["URL"]


def test_an_articles_address_is_no_id():
    assert not Corpus.of([{"title": TITLE, "url": "https://example.org/news/1"}]).has_ids


def test_jiras_keys_hold_across_projects_and_beside_a_blank():
    rows = {"Key": ["IT-1", "HR-1", ""], "Summary": list("abc"), "project_id": [1, 2, 2], "id": [7, 8, 9]}
    assert Corpus.of(rows).ids[:2] == ["IT-1", "HR-1"]


def test_only_a_column_of_whole_numbers_loses_its_points():
    assert Corpus.of({"id": ["1.0", "1.1"], "text": ["a", "b"]}).ids == ["1.0", "1.1"]


@pytest.mark.parametrize("none", ["0001-01-01T00:00:00Z", "0000-00-00 00:00:00", "NaT", "-", "None"])
def test_open_issues_with_a_placeholder_leave_the_closed_their_date(caplog, none):
    corpus = Corpus.of({"title": list("abc"), "closedAt": [none, none, CLOSED]})
    assert [document.closed for document in corpus] == [None, None, CLOSED] and "not dates" not in caplog.text


def test_links_and_resolutions_reach_the_documents_columns(save):
    link = "Outward issue link (Duplicate)"
    (found,) = Corpus.of(save("a.csv", f"Summary,Issue key,Resolution,{link},{link}\na,IT-7,Duplicate,IT-5,IT-4\n"))
    assert found.columns == {"Resolution": "Duplicate", link: ["IT-5", "IT-4"]}
    links = [{"type": {"name": "Duplicate"}, "outwardIssue": {"key": "IT-5"}}]
    fields = JIRA_FIELDS | {"issuelinks": links, "resolution": {"name": "Duplicate"}}
    found, _ = Corpus.of(save("a.json", [{"fields": fields}, {"fields": JIRA_FIELDS | {"resolution": None}}]))
    assert (found.columns["fields.issuelinks"], found.columns["fields.resolution.name"]) == (links, "Duplicate")
    bugs = [{"id": 7, "summary": TITLE, "dupe_of": 5}, {"id": 5, "summary": TITLE, "dupe_of": None}]
    assert [bug.columns["dupe_of"] for bug in Corpus.of(save("b.json", {"bugs": bugs}))] == ["5", None]


def test_a_number_or_a_key_of_another_kind_is_no_id():
    assert Corpus.of({"id": ["a", "b"], "title": ["x", "y"], "number": [1, 2], "key": ["C", "D"]}).ids == [
        "a",
        "b",
    ]


def test_a_key_that_jira_leaves_out_of_one_file_is_empty(save, tmp_path, caplog):
    save("a.json", {"key": "IT-1", "id": "1", "fields": {"summary": "First"}})
    lone = Columns(text="fields.summary,fields.description", id="key")
    assert Corpus.of(tmp_path, lone).texts == ["First"]
    save("b.json", {"key": "IT-2", "id": "2", "fields": JIRA_FIELDS})
    for columns in (Columns(), Columns(text=lone.text, keywords="fields.labels")):
        corpus = DataSource(tmp_path, columns, keywords="required").load()
        assert (corpus.texts, corpus.tags) == (["First", f"{TITLE}\n{BODY}"], [[], TAGS])
    with pytest.raises(UserError, match='no column "fields.sumary"'):
        Corpus.of(tmp_path, Columns(text="fields.sumary"))


def test_remembered_columns_come_before_a_trackers_names(save):
    columns = Columns(remembered=Columns(text="description", id="issue id"))
    (found,) = Corpus.of(save("a.csv", EXPORTS["jira.csv"]), columns)
    assert (found.id, found.text) == ("1007", BODY)


def test_a_reopened_bug_is_open():
    (bug,) = EXPORTS["bugzilla.json"]["bugs"]
    assert next(iter(Corpus.of([bug | {"is_open": True}]))).closed is None


def test_tags_of_several_words_are_not_taken_for_zendesks():
    assert Corpus.of({"subject": ["a", "b"], "tags": ["feature request", "access request"]}).tags[0] == [
        "feature request"
    ]


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
def test_repeated_columns_come_back_as_they_came(save, tmp_path, ending):
    table = [
        ["Summary", "Component/s", "Component/s", "Labels", "Labels"],
        ["a", "iOS", "", "x", "y"],
        list("bcd") + [""] * 2,
    ]
    path, out = save("a.csv", "\n".join(map(",".join, table))), tmp_path / f"out{ending}"
    corpus = DataSource(path, other_columns="all").load()
    write_table(out, [part.other.to_pydict() for part in (corpus.select([0]), corpus.select([1]))])
    if ending == ".csv":
        assert list(csv.reader(out.read_text().splitlines())) == table
    else:
        assert [[cell or "" for cell in row] for row in openpyxl.load_workbook(out).active.values] == table
    assert load_documents(path, other_columns=True)[0]["Component/s"] == ["iOS", ""]
    assert write_table(tmp_path / "out.parquet", [(corpus + corpus).other.to_pydict()]) == 4


def test_tag_changes_that_excel_saved_in_a_code_page(tmp_path):
    content, path = "tag;action;to\ngrösse;rename;Größe\n", tmp_path / "changes.csv"
    for saved in ("utf-8", "cp1252"):
        path.write_text(content, encoding=saved)
        assert read_tag_changes(path, "cp1252") == {"grösse": "Größe"}
    with pytest.raises(UserError, match='save it as "CSV UTF-8"'):
        read_tag_changes(path)


def test_a_change_that_names_no_tag_is_refused(save):
    with pytest.raises(UserError, match="names no tag"):
        read_tag_changes(save("changes.csv", "tag,action,to\n,drop,\n"))
