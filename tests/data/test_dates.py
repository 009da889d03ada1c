from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import write_jsonl

from keygen2vec import Columns, Corpus, UserError, inspect_documents, load_documents
from keygen2vec.data.dates import parse_dates
from keygen2vec.data.writers import write_table
from keygen2vec.scripts.cli import main

MOMENT, DAY = "2024-03-12T15:05:00", "2024-03-12T00:00:00"


def read(*cells, order=None):
    return [str(value) for value in parse_dates(cells, "created", order)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-12T15:05:00Z",
        "2024-03-12 15:05",
        "2024-03-12T16:05:00.000+0100",
        "2024-03-12 15:05:00 UTC",
        "2024/03/12 15:05",
        "12/Mar/24 3:05 PM",
        "Tue, 12 Mar 2024 10:05:00 -0500",
        "March 12, 2024 3:05pm",
        "1710255900",
        "1710255900.0",
        "1710255900000",
        "1710255900000000000",
        "1.7102559e+12",
        "45363.62847222222",
        "20240312150500",
        "2024-03-12 16:05 GMT+1",
        "Tue Mar 12 2024 16:05:00 GMT+0100 (Central European Standard Time)",
        "2024-03-12 16:05:00 +0100 CET",
        "2024-03-12T16:05:00+01:00[Europe/Paris]",
        "/Date(1710255900000)/",
        "45363,62847222222",
        "2024年3月12日 下午3:05",
        "2024. 3. 12. 오후 3:05:00",
        "12/Mär/24 3:05 PM",
        "12. März 2024, 15:05 Uhr",
        "12 de marzo de 2024 15:05",
    ],
)
@pytest.mark.parametrize("order", [None, "day-first", "month-first"])
def test_a_moment_however_it_is_written(cell, order):
    assert read(cell, order=order) == [MOMENT]


@pytest.mark.parametrize("mark", "/.-")
def test_one_cell_shows_the_order_of_the_whole_column(mark):
    def cells(*written):
        return [cell.replace("/", mark) for cell in written]

    assert read(*cells("12/03/2024 15:05", "25/03/24", "2024/03/12"))[::2] == [MOMENT, DAY]
    assert read(*cells("3/12/2024 3:05 PM", "3/25/24", "2024/03/12"))[::2] == [MOMENT, DAY]


def test_an_unclear_order_is_refused_until_it_is_given():
    with pytest.raises(UserError, match="cannot be told apart.*12/03/2024.*date_order='day-first'"):
        read("12/03/2024", "04/04/2024")
    assert read("12/03/2024", order="day-first") == read("03/12/2024", order="month-first") == [DAY]
    assert read("04/04/2024") == ["2024-04-04T00:00:00"]
    with pytest.raises(UserError, match="mixes"):
        read("25/03/2024", "03/25/2024")
    with pytest.raises(UserError, match="is not month-first"):
        read("25/03/2024", order="month-first")


@pytest.mark.parametrize("cell", ["soon", "now", "May", "3:05 PM", "7", "12/03", "0000-00-00", "1e99", "9" * 400])
def test_nothing_is_made_up_for_a_cell_that_is_no_date(cell, caplog):
    assert read("2024-03-12", "", cell) == [DAY, "NaT", "NaT"] and "not dates" in caplog.text
    with pytest.raises(UserError, match="not dates"):
        read(cell)


def test_a_short_year_at_the_start_is_not_taken_for_the_day():
    with pytest.raises(UserError, match="short year"):
        read("24-03-12", "24-03-13", "24-04-02")


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([2**60], pa.timestamp("ms")),
        pa.array([0], pa.timestamp("s", "Mars/Olympus")),
        pa.array([2**30], pa.date32()),
        pa.array([[2**60]], pa.list_(pa.timestamp("ms"))),
        pa.array([b"\xff"]).view(pa.string()),
        pa.array([1], pa.time64("ns")),
        pa.array([[(f"key {number}", 1) for number in range(30_000)]], pa.map_(pa.string(), pa.int8())),
    ],
    ids=lambda array: str(array.type),
)
@pytest.mark.parametrize("name", ["date", "seen"])
def test_an_odd_column_that_nobody_asked_for_stops_nothing(tmp_path, odd, name):
    pq.write_table(pa.table({"text": ["a"], name: odd}), tmp_path / "a.parquet")
    corpus = Corpus.of(tmp_path / "a.parquet")
    assert corpus.texts == ["a"]
    for ending in ("csv", "xlsx", "parquet"):
        assert write_table(tmp_path / f"out.{ending}", [corpus.other.to_pydict()]) == 1


def test_typed_cells_of_workbooks_frames_and_parquet(tmp_path):
    book = openpyxl.Workbook()
    for row in [("text", "Date"), ("a", datetime(2024, 3, 12, 15, 5)), ("b", date(2024, 3, 12)), ("c", None)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    moments = [datetime(2024, 3, 12, 15, 5, tzinfo=UTC), datetime(2024, 3, 12, tzinfo=UTC), None]
    frame = pd.DataFrame({"text": list("abc"), "date": pd.Series(moments).dt.tz_convert("Asia/Tokyo")})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (tmp_path / "a.xlsx", tmp_path / "a.parquet", frame, load_documents(frame)):
        assert np.datetime_as_string(Corpus.of(source).dates).tolist() == [MOMENT, DAY, "NaT"]
    assert load_documents(frame)[0]["date"] == datetime(2024, 3, 12, 15, 5)
    assert inspect_documents(frame)["dates"] == {"first": DAY, "last": MOMENT}


@pytest.mark.parametrize(("cell", "cure"), [("last week", "--date"), ("03/04/2024", "--date-order day-first")])
def test_only_a_named_column_has_to_be_readable(cell, cure, tmp_path, capsys):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "a", "date": cell}])
    assert main(["inspect", str(path)]) == 0
    assert "Going on without dates" in (errors := capsys.readouterr().err) and cure in errors
    assert main(["inspect", str(path), "--date", "date"]) == 2 and cure in capsys.readouterr().err
    assert "date" not in load_documents(path).column_names
    with pytest.raises(UserError, match="Columns"):
        load_documents(path, Columns(date="date"))
