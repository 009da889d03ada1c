"""A `TagReport` as text, as a table, and as a page with a picture."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ..data.writers import claim_table, write_table
from ..utils.outputs import claim_output, staged_file
from .tag_trust import TagTrust
from .trust import TagReport

PICTURED = 30

COLUMNS = [field.name for field in fields(TagTrust)]


def report_lines(rows: list[TagTrust]) -> Iterator[tuple[str, str]]:
    """A heading and a line for each row, as aligned figures and the tag."""
    yield f"{'safe':<8}{'support':>7}{'threshold':>11}{'precision':>11}{'recall':>8}{'right':>14} ", "tag"
    for row in rows:
        threshold, precision, recall = map(_figure, (row.threshold, row.precision, row.recall))
        right = f"{row.right} of {row.suggested}"
        yield f"{row.safe:<8}{row.support:>7}{threshold:>11}{precision:>11}{recall:>8}{right:>14} ", row.tag


def save_tag_report(report: TagReport, path: str | Path) -> None:
    """Write a report.

    Args:
        report: from `report_tags`.
        path: an .html file gets a picture and the table, and a .csv, .xlsx or .parquet file the table alone.
    """
    path = Path(path)
    with claim_report(path):
        if not _is_page(path):
            rows = [asdict(row) for row in report.tags]
            write_table(path, [{name: [row[name] for row in rows] for name in COLUMNS}])
            return
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        environment.filters["figure"] = _figure
        template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
        pictured = [row for row in report.tags if row.suggested][:PICTURED]
        with staged_file(path) as staged:
            staged.write_text(template.render(report=report, pictured=pictured), encoding="utf-8")


def claim_report(path: Path, inputs: Sequence[object] = ()) -> AbstractContextManager[None]:
    if _is_page(path):
        return claim_output(path, "tag report", inputs=inputs)
    return claim_table(path, "tag report", inputs=inputs)


def _is_page(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
