"""The rename-and-drop file that `tag --labels` writes and `train` reads."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import UserError
from .cells import cell_text
from .columns import Columns, MissingColumn, column_key
from .loader import Cells, Loader
from .parts import NoRows
from .readers import WrongEncoding

TagChanges = Mapping[str, str | None]  # a tag's new name, or None to drop it
COLUMNS = ("tag", "action", "to")


def read_tag_changes(source: str | Path | TagChanges, encoding: str | None = None) -> dict[str, str | None]:
    """Each changed tag, without case, and what it becomes in the end: with a -> b and b -> c, a becomes c."""
    changes: dict[str, str | None] = {}
    for tag, target in source.items() if isinstance(source, Mapping) else _changes(source, encoding):
        name = " ".join(target.split()) if target else None
        if changes.setdefault(" ".join(tag.split()).casefold(), name) != name:
            raise UserError(f"The tag {tag!r} is changed in two ways. Keep one of its rows.")
    return {tag: _final_name(tag, changes) for tag in changes}


def change_tags(keywords: Iterable[Iterable[str]], changes: TagChanges) -> list[list[str]]:
    """Each document's tags after `read_tag_changes`' result is applied."""
    changed = (filter(None, (changes.get(tag.casefold(), tag) for tag in tags)) for tags in keywords)
    return [list({tag.casefold(): tag for tag in tags}.values()) for tags in changed]


def _final_name(tag: str, changes: TagChanges) -> str | None:
    seen, name = [tag], changes[tag]
    while name and name.casefold() in changes and name.casefold() != seen[-1]:
        if name.casefold() in seen:
            raise UserError(f"The tags {' and '.join(map(repr, seen))} are renamed in a circle. Keep one of them.")
        seen.append(name.casefold())
        name = changes[seen[-1]]
    return name


def _changes(path: str | Path, encoding: str | None) -> Iterable[tuple[str, str | None]]:
    for tag, action, target in read_decisions(path, encoding):
        if action and not tag:
            raise UserError(f"{path} has a row that says {action!r} and names no tag. Fill it in, or delete it.")
        if action == "drop":
            yield tag, None
        elif action == "rename" and target:
            yield tag, target
        elif action not in ("keep", ""):
            raise UserError(f'{path}, tag {tag!r}: the action must be keep, drop, or rename with a name in "to".')


def read_decisions(path: str | Path, encoding: str | None = None) -> Iterable[tuple[str, str, str]]:
    """Each row's `COLUMNS`. We write the file as UTF-8, so the data's `encoding` counts only if it no longer is."""
    if not Path(path).is_file():
        raise UserError(f"The tag changes {path} are not a file. `keygen2vec tag --labels --out FILE` writes one.")
    wrong = UserError(f"{path} needs the columns {', '.join(COLUMNS)}, as `keygen2vec tag --labels` writes them.")
    try:
        rows = _rows(path, encoding)
    except MissingColumn as error:
        raise wrong from error
    except NoRows:
        return  # `tag --labels` found nothing to change
    columns = [{column_key(name): cell_text(cell) for name, cell in row.other.items()} for row in rows]
    if not any("action" in cells for cells in columns):
        raise wrong
    for row, cells in zip(rows, columns, strict=True):
        yield _unguarded(row.text), cells.get("action", "").casefold(), _unguarded(cells.get("to", ""))


def _rows(path: str | Path, encoding: str | None) -> list[Cells]:
    for choice in (None, encoding):
        with suppress(WrongEncoding):
            columns = Columns(text="tag", encoding=choice)
            return Loader(path, columns, None, "ignored", "ignored", other_columns=True, stream=True).read_all()
    raise UserError(f'{path} is not {encoding or "UTF-8"} text. In Excel, save it as "CSV UTF-8", or as a workbook.')


def _unguarded(cell: str) -> str:
    """Our CSV files put an apostrophe before what a spreadsheet would run as a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:2] in tuple("=+-@") else cell
