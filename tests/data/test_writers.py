import codecs
import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from keygen2vec.data import read_table
from keygen2vec.data.writers import claim_table, with_user_columns, write_table
from keygen2vec.errors import UserError

FORMATS = [".csv", ".xlsx", ".parquet"]
FORMULAS = [
    "=1+1",
    " @SUM(1)",
    "x;=1+1;y",
    'x;"=1+1',
    "x; =1+1",
    "x;-2+3",
    "a\n=1+1",
    "a\r\n- cmd|'/c calc'!A0",
    "a\n+SUM(1)",
    "a\n-1+webdienst(A1)",
    'a\n- see Hyperlink("http://example.org")',
]


def read_csv(path, separator=","):
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""), delimiter=separator))


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("text", FORMULAS)
def test_no_csv_cell_is_a_formula_in_either_locale(tmp_path, text, separator):
    write_table(tmp_path / "a.csv", [{"id": ["1"], "text": [text], "=name": [[text]]}])
    cells = [cell for row in read_csv(tmp_path / "a.csv", separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(("=", "+", "-", "@"))]


def test_ordinary_text_stays_whole_in_csv(tmp_path):
    texts = ['Steps:\n- open it (twice)\n- say "no"\n----\n====\n@ana; thanks', "-5", "a; b", "x = 1; y = 2", ""]
    texts += ["for (;i;--i) { f(i); }", "Do:\n- call win.open(a)\n-1 is wrong\n+1\n=> fails", "a;@Override\n- close()"]
    write_table(tmp_path / "a.csv", [{"text": texts}])
    assert read_csv(tmp_path / "a.csv") == [["text"], *([text] for text in texts)]
    assert b'"a; b"' in (tmp_path / "a.csv").read_bytes()


@pytest.mark.parametrize(("text", "marked"), [("Größe", True), ("size", False)])
def test_csv_has_a_byte_order_mark_where_excel_needs_one(tmp_path, text, marked):
    write_table(tmp_path / "a.csv", [{"text": ["first"]}, {"text": [text]}])
    assert (tmp_path / "a.csv").read_bytes().startswith(codecs.BOM_UTF8) == marked


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    batch = {"id": ["007", "12345678901234567"], "score": np.array([0.5, np.nan]), "text": ["=1+1", "x" * 40_000]}
    write_table(tmp_path / "a.xlsx", [batch | {"tags": [["a", "b"], []]}])
    header, first, second = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert [(cell.value, cell.data_type) for cell in first[:4]] == [
        ("007", "s"),
        (0.5, "n"),
        ("=1+1", "s"),
        ("a, b", "s"),
    ]
    assert [cell.value for cell in second] == ["12345678901234567", None, "x" * 32_767, None, "x" * 7_233]
    assert header[-1].value == "text (part 2)"


def test_parquet_takes_its_columns_and_types_from_every_batch(tmp_path):
    assert write_table(tmp_path / "a.parquet", [{"tags": [[]]}, {"tags": [["a"]], "late": [1.5]}]) == 2
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {"tags": [[], ["a"]], "late": [None, 1.5]}


@pytest.mark.parametrize("ending", FORMATS)
def test_a_users_column_may_hold_anything(tmp_path, ending):
    cells = [1, "half \ud83d", [{"name": "a", "id": 5}, 2], {"b": 1}, b"\xff", pd.NaT, 2**70]
    write_table(tmp_path / f"a{ending}", [{"text": ["t"], "any": [cell], "empty": [{}]} for cell in cells])
    assert read_table(tmp_path / f"a{ending}")["any"][:] == ["1", "half ?", "a, 2", '{"b": 1}', "ff", "", str(2**70)]


@pytest.mark.parametrize("ending", FORMATS)
def test_a_table_replaces_only_one_of_its_kind(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    for _ in range(2):
        with claim_table(path, "groups"):
            write_table(path, [{"id": ["é"], "group": [1], "theirs": ["x"]}])
    with pytest.raises(UserError, match="other work"), claim_table(path, "tags"):
        pass


def test_a_table_is_not_written_into_the_folder_that_is_read(tmp_path):
    with pytest.raises(UserError, match="would be read as part of it"):
        claim_table(tmp_path / "tagged.csv", "tags", inputs=[str(tmp_path)])


def test_a_users_column_never_hides_one_of_ours():
    columns = with_user_columns({"name": [1]}, {"Name": [2], "Name (input)": [3], "city": [4]})
    assert columns == {"name": [1], "Name (input) (input)": [2], "Name (input)": [3], "city": [4]}
