"""Files as trackers, spreadsheets and data tools really write them."""

import gzip
import io
import json
import os
import sys
import uuid

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from keygen2vec import UserError
from keygen2vec.data import Columns, inspect_documents, iter_documents, list_splits, load_documents


@pytest.fixture
def load(tmp_path):
    def load(name, content, **columns):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_documents(tmp_path / name, Columns(**columns)).to_dict()

    return load


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("title", ["", "Export of May\n\n"])
@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ('"See:\n\n| id | title | text |\n|---|---|---|\n' + "| 1 | a | b |\n" * 60 + '"', "bug"),
        ('"See:\nid\ttitle\tbody\n' + "1\ta\tb\n" * 60 + '"', "bug"),
        ("A page", "html|title|body"),
        ("A page", "html;id;title;body"),
    ],
    ids=["markdown", "tabs", "pipes", "semicolons"],
)
def test_no_cell_is_taken_for_the_header(load, title, cell, tags):
    documents = load("a.csv", f"{title}text,labels\n" + f"{cell},{tags}\n" * 3)
    assert documents["text"] == [cell.strip('"\n')] * 3


def test_a_sound_first_line_is_the_header_whatever_follows(load):
    table = "question,first,second\nWhy?,css,html\nWhere?,title,body\nHow?,js,dom\n"
    assert load("a.csv", table, text="question")["text"] == ["Why?", "Where?", "How?"]
    with pytest.raises(UserError, match='Its columns are: "question", "first", "second"'):
        load("a.csv", table)
    with pytest.raises(UserError, match="line 3 has 4 cells"):
        load("a.csv", "text,labels\nWhy?,css\nWhere?,html,title,body\nHow?,js\n")


def test_a_short_row_or_a_single_column_opens_no_hunt(load):
    table = "subject\tlabels\n" + "a\thtml,title,body\n" * 4 + "b\n"
    assert load("a.tsv", table, text="subject")["text"] == list("aaaab")
    assert load("a.csv", "text\n" + "a|title|body\n" * 4)["text"] == ["a|title|body"] * 4


def test_details_as_wide_as_the_table_are_passed_over_if_an_empty_row_follows(load):
    assert load("a.csv", "Title,My export\nBy,me\n,\ntext,tags\nfirst,a\n")["text"] == ["first"]


@pytest.mark.parametrize("row", [0, 3, 90])
@pytest.mark.parametrize("stray", [None, "A note"])
def test_a_stray_text_key_changes_no_row(load, row, stray):
    records = [{"title": f"T{number}", "body": "B"} for number in range(100)]
    records[row]["text"] = stray
    assert load("a.jsonl", lines(records))["text"] == [f"T{number}\nB" for number in range(100)]


def test_a_body_that_first_appears_late_is_read(load):
    assert load("a.jsonl", lines([{"title": "T"}] * 90 + [{"title": "T", "body": "B"}]))["text"][-2:] == ["T", "T\nB"]


@pytest.mark.parametrize(
    ("encoding", "written", "text"),
    [
        ("cp1252", "cp1252", "Größe – 5 €"),
        ("utf-16", "utf-16", "Größe 工单"),
        ("utf-16-le", "utf-16", "Größe"),
        ("utf-16-be", "utf-16-be", "plain"),
        ("gbk", "gbk", "工单"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(load, encoding, written, text):
    for name, content in {"a.txt": f"text\ttags\r\n{text}\ta\r\n", "a.json": f'[{{"text": "{text}"}}]'}.items():
        assert load(name, content.encode(written), encoding=encoding)["text"] == [text]
        with pytest.raises(UserError, match="is not UTF-8 text.*Name its encoding"):
            load(name, content.encode(written))


@pytest.mark.parametrize(
    ("encoding", "cause"), [("ansi-ish", "not a known"), ("hex", "not a known"), ("utf-16", "BOM")]
)
def test_a_wrong_encoding_is_named(load, encoding, cause):
    with pytest.raises(UserError, match=cause):
        load("a.csv", "text\nabc", encoding=encoding)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content",
    [
        b"text;tags\nfirst;a\nsecond;b\n",
        b'\xef\xbb\xbf{"text": "first"}\n{"text": "second"}\n',
        b' ["first", "second"]',
        b'<posts><row PostTypeId="1" Title="first"/><row PostTypeId="1" Title="second"/></posts>',
        parquet(text=["first", "second"]),
    ],
    ids=["csv", "jsonl", "json", "xml", "parquet"],
)
def test_standard_input_is_read_in_any_format_and_more_than_once(monkeypatch, content, pack):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content))))
    assert list_splits("-") == []
    assert load_documents("-")["text"][:] == load_documents("-")["text"][:] == ["first", "second"]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no process substitution")  # noqa: PTH112
def test_a_shells_process_substitution_is_read():
    reading, writing = os.pipe()
    os.write(writing, b"text\nfirst\n")
    os.close(writing)
    assert load_documents(f"/dev/fd/{reading}")["text"][:] == ["first"]
    os.close(reading)


@pytest.mark.parametrize("content", ["My printer is broken\n", "My printer is broken\nNo wifi\n"])
def test_bare_lines_are_refused_with_the_cure(load, content):
    with pytest.raises(UserError, match='a first line that says "text"'):
        load("a.txt", content)


def test_jiras_rich_text_gives_its_words(load):
    def node(kind, *content, **attrs):
        return {"type": kind, "attrs": attrs, "content": list(content)}

    def text(words):
        return {"type": "text", "text": words, "marks": [{"type": "strong"}]}

    nested = node("paragraph", text("Deep"))
    for _ in range(12):
        nested = node("bulletList", node("listItem", nested))
    first = node(
        "paragraph", text("Ask "), node("mention", id="5b", text="@Ana"), text("."), node("hardBreak"), text("Now")
    )
    description = node("doc", first, node("mediaSingle", node("media", id="7f")), nested) | {"version": 1}
    issue = {"id": "1", "key": "IT-1", "fields": {"summary": "VPN", "description": description, "labels": ["a"]}}
    page, columns = {"startAt": 0, "issues": [issue]}, {"text": "fields.summary,fields.description"}
    for content, count in ((page, 1), ([page, page], 2), (lines([page, page]), 2)):
        assert load("a.json", content, **columns)["text"] == ["VPN\nAsk @Ana.\nNow\nDeep"] * count


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_objects_that_went_through_a_csv_file(load, write):
    text = {
        "version": 1,
        "type": "doc",
        "content": [{"type": "paragraph", "content": [{"type": "text", "text": "Hi"}]}],
    }
    tags = [{"nodes": [{"name": "bug"}]}, {"bug": 1, "ui": 0}]
    documents = load("a.csv", pd.DataFrame({"text": write(text), "tags": list(map(write, tags))}).to_csv())
    assert (documents["text"], documents["keywords"]) == (["Hi"] * 2, [["bug"]] * 2)


LABELS = [{"id": 5, "name": "bug"}, {"id": 6, "name": "area: ui, core"}]


def issue(number, labels=LABELS):
    return {"id": number, "title": f"T{number}", "body": None, "labels": labels, "assignees": [{"id": 1}]}


def reply(**issues):
    return {"data": {"repository": {"id": "R", "issues": issues | {"pageInfo": {"endCursor": None}}}}}


GITHUB = {
    "slurped pages": [[issue(1)], [issue(2)], []],
    "a page a line": lines([[issue(1)], [issue(2)]]),
    "search pages": [{"total_count": 2, "items": [issue(number)]} for number in (1, 2)],
    "nodes": reply(nodes=[issue(number, {"totalCount": 2, "nodes": LABELS}) for number in (1, 2)]),
    "edges": reply(
        edges=[{"cursor": "c", "node": issue(n, {"edges": [{"node": label} for label in LABELS]})} for n in (1, 2)]
    ),
    "hidden nodes": reply(nodes=[issue(1), None, issue(2)]),
    "replies a line": lines([reply(nodes=[issue(1)]), reply(nodes=[issue(2)]), reply(nodes=[])]),
    "replies joined": json.dumps(reply(nodes=[issue(1)])) + json.dumps(reply(nodes=[issue(2)])),
    "slurped replies": [reply(nodes=[issue(1)]), reply(nodes=[issue(2)])],
}


@pytest.mark.parametrize("shape", GITHUB)
def test_githubs_shapes_give_the_issues_with_their_labels(load, shape):
    expected = {"id": ["1", "2"], "text": ["T1", "T2"], "keywords": [["bug", "area: ui, core"]] * 2}
    assert load("a.json", GITHUB[shape]) == load("a.json", GITHUB[shape], keywords="labels") == expected


@pytest.mark.parametrize("key", ["comments", "items"])
def test_a_records_own_list_is_not_taken_for_the_documents(load, key):
    with pytest.raises(UserError, match='Its columns are: "question"'):
        load("a.json", [{"question": "No wifi", key: [{"body": "Me too"}]}] * 2)


def test_a_partitioned_folder_keeps_its_columns_and_has_no_splits(tmp_path):
    frame = pd.DataFrame({"text": list("abcd"), "topic": ["dev/ops", "food", "train travel", None], "year": 2024})
    frame.to_parquet(tmp_path / "data", partition_cols=["year", "topic"])
    assert list_splits(tmp_path / "data") == []
    rows = load_documents(tmp_path / "data", topic="required", other_columns=True)
    assert sorted((row["text"], row["topic"], row["year"]) for row in rows) == [
        (text, topic, "2024") for text, topic in zip("abcd", ["dev/ops", "food", "train travel", ""], strict=True)
    ]
    frame.assign(split=["train", "train", "test", "dev"]).to_parquet(tmp_path / "split", partition_cols=["split"])
    assert list_splits(tmp_path / "split") == ["train", "validation", "test"]


def test_parquet_maps_give_fields_or_tags(load):
    content = parquet(
        fields=pa.array([[("summary", "No wifi"), ("team", "it")]], pa.map_(pa.string(), pa.string())),
        tags=pa.array([[("network", 1), ("billing", 0), ("wifi", 3)]], pa.map_(pa.string(), pa.int8())),
    )
    documents = load("a.parquet", content, text="fields.summary")
    assert (documents["text"], documents["keywords"]) == (["No wifi"], [["network", "wifi"]])
    with pytest.raises(UserError, match='objects with no "name", only: summary, team'):
        load("a.parquet", content, text="fields.summary", keywords="fields")


def test_binary_ids_stay_apart(load):
    ids = [uuid.UUID(int=2**127 + number).bytes for number in (200, 201)]
    assert load("a.parquet", parquet(id=[*ids, b"T-1"], text=list("abc")))["id"] == [ids[0].hex(), ids[1].hex(), "T-1"]


def test_long_numbers_in_a_workbook_keep_their_digits(load, caplog):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["id", "text"], [1.23456789012345e16, "a"], [1e22, "b"], [123456789012345, "c"]]:
        book.active.append(row)
    book.save(content)
    assert load("a.xlsx", content.getvalue())["id"] == ["12345678901234500", "1" + "0" * 22, "123456789012345"]
    assert "over 15 digits" in caplog.text


@pytest.mark.parametrize(
    "write", [list, json.dumps, lambda flags: [float(flag) for flag in flags], lambda flags: list(map(bool, flags))]
)
@pytest.mark.parametrize("width", [2, 1500])
def test_lists_of_zeros_and_ones_are_indicators(load, caplog, write, width):
    cells = [write(flags + [0] * (width - 2)) for flags in ([0, 1], [1, 1], [0, 0])]
    documents = load("a.jsonl", lines({"text": "a", "y": cell} for cell in cells), keywords="y")
    assert documents["keywords"] == [["label_1"], ["label_0", "label_1"], []]
    assert caplog.text.count("but not their names") == 1


def test_numbers_of_classes_are_not_indicators(load):
    cells = [[0, 1], [1], [0, 1, 2], "[0. 1. 0.]"]
    documents = load("a.jsonl", lines({"text": "a", "tags": cell} for cell in cells))
    assert documents["keywords"] == [["0", "1"], ["1"], ["0", "1", "2"], ["label_1"]]
    assert load("a.csv", "text,tags\na,0\nb,1\n")["keywords"] == [["0"], ["1"]]


def test_a_column_for_each_tag(load, tmp_path):
    table = "text,Bug,UI,rare\n" + "a,1,0,\nb,TRUE,x,\nc,0,no,\n" * 30 + "d,0,0,1\n"
    tags = load("a.csv", table, keywords="bug,ui,rare")["keywords"]
    assert tags == [["Bug"], ["Bug", "UI"], []] * 30 + [["rare"]]
    assert "Bug,UI" in inspect_documents(tmp_path / "a.csv")["warnings"][-1]
    with pytest.raises(UserError, match="one for each tag.*Bug,UI"):
        load_documents(tmp_path / "a.csv", keywords="required")
    with pytest.raises(UserError, match='row 92: "UI" marks a tag with 0 or 1, but here it holds "0.7"'):
        load("a.csv", table + "e,0,0.7,\n", keywords="bug,ui")


def test_several_columns_of_tags_are_joined(load):
    table = "text,Components,Labels,urgent\na,iOS,crash; ios,1\nb,,docs,0\n"
    assert load("a.csv", table, keywords="components,labels,urgent")["keywords"] == [
        ["iOS", "crash", "urgent"],
        ["docs"],
    ]


@pytest.mark.parametrize(
    ("separator", "cell", "tags"),
    [
        (" ", "billing  c++ a,b", ["billing", "c++", "a,b"]),
        (" ", "['a b', 'c']", ["a", "b", "c"]),
        ("/", "a, b / c", ["a, b", "c"]),
        ("\\n", "a;b\nc", ["a;b", "c"]),
    ],
)
def test_a_named_separator_is_the_only_one(load, separator, cell, tags):
    assert load("a.csv", f'text,tags\na,"{cell}"\n', tag_separator=separator)["keywords"] == [tags]


def test_a_stream_can_carry_the_whole_rows():
    table = {"Key": ["A-1"], "Title": ["VPN"], "Body": ["drops"], "Tags": ["a;b"]}
    (batch,) = iter_documents(table, Columns(id="key"), other_columns="all")
    assert batch == {"id": ["A-1"], "text": ["VPN\ndrops"], "keywords": [["a", "b"]], "columns": table}
