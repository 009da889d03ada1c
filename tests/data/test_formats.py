import csv
import gzip
import io
import json
import logging

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keygen2vec import UserError
from keygen2vec.data import Columns, iter_documents, limits, load_documents, read_table

EXPECTED = {
    "id": ["007", "8", "9", "10"],
    "text": ['Is "null" a value, or; not?', "Café au lait\nin two lines", "", "NA"],
    "keywords": [["null", "c++"], ["3.10"], ["machine learning", "NA"], []],
}
RECORDS = [dict(zip(EXPECTED, row, strict=True)) for row in zip(*EXPECTED.values(), strict=True)]
HEADER = list(EXPECTED)
ROWS = [[record["id"], record["text"], ", ".join(record["keywords"])] for record in RECORDS]
POSTS = """<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="1" PostTypeId="1" Title="Is a &lt; b?" Tags="&lt;c++&gt;&lt;.net&gt;"
       Body="&lt;p&gt;Use &lt;code&gt;a &amp;lt;b&amp;gt;&lt;/code&gt;.&lt;/p&gt;&lt;p&gt;Why?&lt;/p&gt;" />
  <row Id="2" PostTypeId="2" Body="An answer" />
  <row Id="3" PostTypeId="1" Title="Second" Body="" Tags="|c#|f#|" />
</posts>"""


def delimited(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def short_id(value):
    # Gzip and zip bytes hold the time of day, and parallel workers must agree on each test's name.
    return "bytes" if isinstance(value, bytes) else value[:20]


CSV = delimited([HEADER, *ROWS])
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
FILES = {
    "plain.csv": CSV,
    "mark.CSV": "\ufeff" + CSV,
    "semicolons.csv": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": delimited([HEADER, *ROWS], delimiter="\t"),
    "old-mac.csv": CSV.replace("\r\n", "\r"),
    "mixed-line-ends.csv": CSV.replace("\r\n", "\n", 2),
    "title.csv": "Help desk, May\n\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "details.csv": delimited([["Title", "Export", ""], ["By", "me", "today"], ["", "", ""], HEADER, *ROWS]),
    "two-row-header.csv": delimited([["Ticket", "", "Sorting"], HEADER, *ROWS]),
    "total.csv": delimited([[*HEADER, "hours"], *([*row, "2"] for row in ROWS), ["Total", "", "", "8"]]),
    "sep-line.csv": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "empty-rows.csv": delimited([HEADER, ROWS[0], [], ["  "], *ROWS[1:], ["", "", ""]]),
    "header-case.csv": delimited([["ID ", " Text", "KEYWORDS"], *ROWS]),
    "trailing-separator.csv": delimited([[*row, ""] for row in (HEADER, *ROWS)]),
    "joined-exports.csv": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "decomposed.csv": CSV.replace("é", "e\u0301").replace("au lait", "au\xa0lait"),
    "pandas.csv": pd.DataFrame(EXPECTED).to_csv(),
    "lines.jsonl": JSON_LINES,
    "lines.json": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(RECORDS, indent=2),
    "array.jsonl": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"title": "Export", "tickets": RECORDS, "next_page": None}),
    "pages.json": json.dumps(RECORDS[:2]) + "\n" + json.dumps(RECORDS[2:]),
    "columns.json": json.dumps(EXPECTED),
    "pandas.json": pd.DataFrame(EXPECTED).to_json(),
    "pandas-split.json": pd.DataFrame(EXPECTED).to_json(orient="split"),
    "by-id.json": json.dumps({row["id"]: {"text": row["text"], "keywords": row["keywords"]} for row in RECORDS}),
    "table.parquet": pd.DataFrame(EXPECTED).to_parquet(),
    "book.xlsx": workbook(notes=[["Read me"]], data=[["Export"], [], [None, *HEADER], *([None, *row] for row in ROWS)]),
}


@pytest.fixture
def load(tmp_path):
    def load(name, content, *columns, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_documents(tmp_path / name, *columns, **options).to_dict()

    return load


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_documents(load, name):
    content = FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]
    assert load(name, content) == EXPECTED
    assert load(f"{name}.gz", gzip.compress(content)) == EXPECTED


def test_numbers_keep_their_spelling(load):
    lines = '{"id": 12345678901234567890, "text": 1e3, "keywords": [3.10, 7]}\n{"id": 0, "text": NaN}'
    assert load("a.jsonl", lines) == {
        "id": ["12345678901234567890", "0"],
        "text": ["1e3", ""],
        "keywords": [["3.10", "7"], []],
    }
    book = workbook(data=[HEADER, [7, 2024, 1.5]])
    assert load("a.xlsx", book) == {"id": ["7"], "text": ["2024"], "keywords": [["1.5"]]}


def test_posts_are_questions_with_title_and_body_as_text(load):
    assert load("Posts.xml", POSTS) == {
        "id": ["1", "3"],
        "text": ["Is a < b?\nUse a <b>.\nWhy?", "Second"],
        "keywords": [["c++", ".net"], ["c#", "f#"]],
    }
    assert load("Posts.xml", POSTS, Columns(text=("title",)))["text"] == ["Is a < b?", "Second"]


def test_dumps_in_one_folder_get_distinct_ids(tmp_path):
    for name in ("a-Posts.xml", "b-Posts.xml", "Users.xml"):
        (tmp_path / name).write_text(POSTS)
    assert load_documents(tmp_path)["id"][:] == ["a-Posts:1", "a-Posts:3", "b-Posts:1", "b-Posts:3"]


@pytest.mark.parametrize("top", ["Export\n", "sep=,\n", "# Exported: May\n# By: me\n", "```csv\n"])
def test_one_column_may_have_lines_above_it(load, top):
    assert load("a.csv", f"{top}text\nfirst\nTotal\n")["text"] == ["first", "Total"]


def test_one_column_keeps_commas_and_empty_texts(load):
    assert load("a.csv", 'text\nfirst, with a comma\n\n""\n"third; quoted"\n')["text"] == [
        "first, with a comma",
        "",
        "third; quoted",
    ]


@pytest.mark.parametrize("texts", [['"Unclosed', 'A 12" record', '"Quoted" start'], ['"Opens', "between", 'It is 12"']])
def test_tsv_without_quoting_loses_no_row(load, texts):
    assert load("a.tsv", "text\tkeywords\n" + "".join(f"{text}\ta\n" for text in texts))["text"] == texts


def test_commas_in_every_row_do_not_outvote_the_header(load):
    assert load("a.csv", "Title row\ntext;keywords\n" + "one;a,b,c,d\n" * 9)["keywords"] == [list("abcd")] * 9


def test_a_tag_that_is_a_column_name_is_not_a_header(load):
    with pytest.raises(UserError, match='Its columns are: "question", "label"'):
        load("a.csv", "question,label\nfirst,a\nsecond,text\nthird,b\n")


def test_repeated_columns_are_one_list(load):
    assert load("jira.csv", "text,tags,tags\nfirst,a,b\nsecond,c,\n")["keywords"] == [["a", "b"], ["c"]]


def test_short_rows_are_kept_and_counted(load, caplog):
    assert load("a.csv", "text,keywords\nfirst,a\nsecond\n")["keywords"] == [["a"], []]
    assert "fewer cells than the header: 1, the first at line 3" in caplog.text


def test_rows_passed_over_and_unread_sheets_are_said_aloud(load, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    load("a.xlsx", workbook(may=[["Export"], HEADER, ROWS[0], [], ROWS[1]], june=[HEADER, *ROWS]))
    assert "1 above the header, 1 wholly empty" in caplog.text
    assert 'only the sheet "may". To read another (june)' in caplog.text


def test_a_huge_cell_is_read_whole(load):
    text = "word, " * 200_000 + "end"
    assert load("a.csv", delimited([HEADER, ["1", text, "a"], *ROWS]))["text"] == [text, *EXPECTED["text"]]


def test_json_keys_may_be_nested_or_appear_late(load):
    lines = '{"fields": {"summary": "half \\ud83d"}}\n' * 50 + '{"fields": {"summary": "b"}, "tags": [{"name": "x"}]}'
    for need in ("required", "optional"):
        documents = load("a.jsonl", lines, Columns(text=("fields.summary",)), keywords=need)
        assert (documents["text"][0], documents["keywords"]) == ("half \ufffd", [[]] * 50 + [["x"]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *((name, "", "is empty") for name in ("a.csv", "a.jsonl", "a.xlsx", "Posts.xml")),
        ("a.parquet", "", "0 bytes"),
        ("a.csv", "text,keywords\n", "is empty"),
        ("a.json", "[]", "is empty"),
        ("a.csv", "text,keywords\nfirst,a\nsecond,b,c\n", "line 3 has 3 cells, but the header names 2"),
        ("a.csv", 'text,keywords\nfirst,a\n"second,b\nthird,c\n', "line 3 has a stray or unclosed quotation mark"),
        ("a.csv", "text\ncafé".encode("cp1252"), "not UTF-8"),
        ("a.csv", "text\ncafé".encode("utf-16"), "not UTF-8"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-20], "not a whole gzip file"),
        ("a.jsonl", JSON_LINES[:-9], "line 4 is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"} {"text": "c"}', "line 2 is not valid JSON"),
        ("a.json", "[[1, 2]]", "record 1 is not an object"),
        ("a.json", '{"posts": [{"text": "a"}], "users": [{"id": 1}]}', r"several lists of records \(posts, users\)"),
        ("a.json", "[" * 100_000, "nested over 32"),
        ("a.jsonl", '{"text":' * 40 + "1" + "}" * 40, "nested over 32"),
        ("a.parquet", FILES["table.parquet"][:-20], "cannot be read as Parquet"),
        ("a.xlsx", FILES["book.xlsx"][:-200], "workbook cannot be read"),
        ("Posts.xml", POSTS[:-20], "not whole, valid XML"),
        ("Posts.xml", '<!DOCTYPE posts [<!ENTITY a "aaa">]><posts><row Title="&a;"/></posts>', "never expanded"),
        ("Users.xml", "<users/>", "holds <users>, not <posts>"),
        ("a.zip", "PK", "not of a known format"),
    ],
    ids=short_id,
)
def test_a_bad_file_names_itself_and_the_cause(load, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        load(name, content)


@pytest.mark.parametrize(
    ("limit", "name", "content", "message"),
    [
        (
            "CELL_CHARACTERS",
            "a.jsonl",
            '{"text": "a"}\n' + json.dumps({"text": "x" * 200}),
            "row 2: a cell has over 100",
        ),
        ("RECORD_CHARACTERS", "a.csv", "text\n" + "x" * 100_000, "a line has over 100"),
        ("RECORD_CHARACTERS", "Posts.xml", POSTS, "a post has over 100"),
        ("WHOLE_FILE_BYTES", "a.json.gz", gzip.compress(FILES["array.json"].encode()), "Save it as JSON lines"),
        ("WHOLE_FILE_BYTES", "a.xlsx", FILES["book.xlsx"], "Save it as JSON lines"),
        ("COLUMNS", "a.csv", "text" + ",a" * 200, "over 100 columns"),
        ("COLUMNS", "a.jsonl", "\n".join(f'{{"text": "a", "{key}": 1}}' for key in range(200)), "over 100 columns"),
    ],
    ids=short_id,
)
def test_limits(load, monkeypatch, limit, name, content, message):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(UserError, match=message):
        load(name, content)


def test_read_table_keeps_every_column_as_text(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"score": 3.10, "words": "a"}\n{"words": ["b", 2], "same": true}\n')
    assert read_table(tmp_path / "a.jsonl").to_dict() == {
        "score": ["3.10", ""],
        "words": [["a"], ["b", "2"]],
        "same": ["", "true"],
    }


seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)


@seeded
@given(st.lists(st.text("ab ,;|\t\"'\né`", max_size=12), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_any_texts_survive_a_csv(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_bytes(
        delimited([["text", "keywords"], *([text, "a;b"] for text in texts)], delimiter=separator).encode()
    )
    (batch,) = iter_documents(path)
    assert (batch["text"], batch["keywords"]) == ([text.strip() for text in texts], [["a", "b"]] * len(texts))


@seeded
@given(st.sampled_from(["plain.csv", "lines.jsonl", "pandas.json", "Posts.xml"]), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, name, data):
    content = FILES.get(name, POSTS).encode()
    start = data.draw(st.integers(0, len(content)))
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(
        content[:start] + data.draw(st.binary(max_size=3)) + content[start + data.draw(st.integers(0, 30)) :]
    )
    try:
        batches = list(iter_documents(path))
    except UserError as error:
        assert name in str(error)
    else:
        assert all(isinstance(text, str) for batch in batches for text in batch["text"])


def test_an_arrow_file_as_pandas_writes_it(tmp_path):
    pd.DataFrame({"text": ["one", "two"], "tags": ["a", "b, c"]}).to_feather(tmp_path / "rows.arrow")
    assert load_documents(tmp_path / "rows.arrow")[:]["keywords"] == [["a"], ["b", "c"]]
