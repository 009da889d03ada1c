from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from babel.dates import format_datetime
from support import write_jsonl

from keygen2vec import Columns, Corpus, UserError, inspect_documents, load_documents
from keygen2vec.data.dates import as_datetime64, parse_date, parse_dates
from keygen2vec.data.writers import write_table
from keygen2vec.scripts.cli import main

MOMENT, DAY = "2024-03-12T15:05:00", "2024-03-12T00:00:00"


def read(*cells, order=None):
    return [str(value) for value in as_datetime64(parse_dates(cells, "created", order))]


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
        "202403121505",
        "12/3월/24 3:05 오후",
        "12/三月/24 3:05 下午",
        "24年3月12日 15:05",
        "12-Mrz-24 15:05",
        "mar, 12 de marzo de 2024 3:05 p. m.",
        "12 марта 2024 г., 15:05",
        "2024-03-12 16:05 Europe/Paris",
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


@pytest.mark.parametrize("cell", ["soon", "now", "May", "3:05 PM", "7", "12/03", "2024-00-00", "1e99", "9" * 400])
def test_nothing_is_made_up_for_a_cell_that_is_no_date(cell, caplog):
    assert read("2024-03-12", "", cell) == [DAY, "NaT", "NaT"] and "not dates" in caplog.text
    with pytest.raises(UserError, match="not dates"):
        read(cell)


def test_a_short_year_at_the_start_is_not_taken_for_the_day():
    with pytest.raises(UserError, match="short year"):
        read("23-12-30", "24-01-02", "24-01-15")
    with pytest.raises(UserError, match="short year"):
        read("24/03/12", "25/01/12")
    assert read("24-03-12", order="year-first") == read("12/03/24", "25/03/24")[:1] == [DAY]


@pytest.mark.slow
def test_the_months_of_every_language_that_has_a_country():
    codes = "ar bg ca cs da de de_AT el es et fi fr he hi hr hu id it ja ko lt lv nb nl pl pt ro ru sk sl sv th tr uk"
    moments = [datetime(2024, month, 14, 15, 5) for month in range(1, 13)]
    for code in [*codes.split(), "vi", "zh", "zh_Hant"]:
        for pattern in ("dd/MMM/yy h:mm a", "d MMMM y HH:mm", "EEEE, d LLLL y HH:mm"):
            cells = [format_datetime(moment, pattern, locale=code) for moment in moments]
            assert read(*cells, order="day-first") == [moment.isoformat() for moment in moments], cells


def test_a_month_that_languages_disagree_on_needs_its_neighbours():
    with pytest.raises(UserError, match="different languages"):
        read("12 lis 2024")  # November in Poland, and October in Croatia
    assert read("12 lis 2024", "12 paź 2024")[0] == "2024-11-12T00:00:00"


def test_zone_abbreviations_are_read_or_refused():
    assert read("2024-03-12 07:05 PST", "Tue Mar 12 08:05:00 PDT 2024", "12/Mar/24 4:05 PM CET") == [MOMENT] * 3
    assert read("2024-03-12 09:05 CST", "2024-03-12 10:05 CDT") == [MOMENT] * 2
    for zone in ("CST", "IST", "XYZ"):
        with pytest.raises(UserError, match=f'"{zone}" names'):
            read(f"2024-03-12 09:05 {zone}")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (20240312, (DAY, False, False)),
        ("45363", (DAY, False, False)),
        (date(2024, 3, 12), (DAY, False, False)),
        ("12 March 2024", (DAY, False, False)),
        ("2024-03-12 15:05", (MOMENT, False, True)),
        (datetime(2024, 3, 12, 15, 5, tzinfo=UTC), (MOMENT, True, True)),
        (1710255900, (MOMENT, True, True)),
    ],
)
def test_one_date_is_read_as_in_a_file_and_says_how_exact_it_is(value, expected):
    moment = parse_date(value)
    assert (moment.iso.removesuffix("Z"), moment.has_zone, moment.has_time) == expected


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


def test_a_date_column_may_hold_something_else_but_an_ambiguous_one_is_refused(tmp_path, capsys):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "a", "date": "last week"}])
    assert main(["inspect", str(path)]) == 0 and "not dates" in capsys.readouterr().err
    assert main(["inspect", str(path), "--date", "date"]) == 2 and "--date" in capsys.readouterr().err
    assert "date" not in load_documents(path).column_names
    with pytest.raises(UserError, match="Columns"):
        load_documents(path, Columns(date="date"))
    path = write_jsonl(tmp_path / "b.jsonl", [{"text": "a", "date": "03/04/2024"}])
    assert main(["inspect", str(path)]) == 2 and "--date-order day-first" in capsys.readouterr().err


def test_the_dates_of_filing_and_closing_show_each_other_their_order():
    corpus = Corpus.of([{"text": "a", "date": "12/03/2024", "closed": "25/03/2024"}])
    assert str(corpus.dates[0]) == DAY and not corpus.has_zones


@pytest.mark.parametrize("cell", ["13.03.2024 15.05", "13. maaliskuuta 2024 klo 15.05", "2024/03/13 15.05.00"])
def test_a_time_with_points(cell):
    assert parse_date(cell).iso == "2024-03-13T15:05:00Z"


def test_the_year_of_an_era_is_not_taken_for_a_day():
    with pytest.raises(UserError, match="not a date"):
        parse_date("令和6年3月12日")


def test_a_short_year_before_a_months_name():
    cells = ["24-Mar-12", "24-Apr-30"]
    with pytest.raises(UserError, match="a day or a short year"):
        parse_dates(cells, "date")
    assert parse_dates(cells, "date", "year-first")[1].iso == "2024-04-30T00:00:00Z"
    assert parse_dates(["12-Mar-24", "30-Apr-24"], "date")[1].iso == "2024-04-30T00:00:00Z"
