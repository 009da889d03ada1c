"""The rename-and-drop file that `tag --labels` writes and `train` reads."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import UserError
from .cells import cell_text
from .columns import Columns, MissingColumn, column_key
from .documents import iter_documents
from .parts import NoRows

TagChanges = Mapping[str, str | None]  # a tag's new name, or None to drop it
COLUMNS = ("tag", "action", "to")


def read_tag_changes(source: str | Path | TagChanges) -> dict[str, str | None]:
    """Each changed tag, without case, and what it becomes in the end: with a -> b and b -> c, a becomes c."""
    changes: dict[str, str | None] = {}
    for tag, target in source.items() if isinstance(source, Mapping) else _changes(source):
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


def _changes(path: str | Path) -> Iterable[tuple[str, str | None]]:
    for tag, action, target in read_decisions(path):
        if action == "drop":
            yield tag, None
        elif action == "rename" and target:
            yield tag, target
        elif action not in ("keep", ""):
            raise UserError(f'{path}, tag {tag!r}: the action must be keep, drop, or rename with a name in "to".')


def read_decisions(path: str | Path) -> Iterable[tuple[str, str, str]]:
    """Each row's `COLUMNS`."""
    if not Path(path).is_file():
        raise UserError(f"The tag changes {path} are not a file. `keygen2vec tag --labels --out FILE` writes one.")
    wrong = UserError(f"{path} needs the columns {', '.join(COLUMNS)}, as `keygen2vec tag --labels` writes them.")
    try:
        batches = list(iter_documents(path, Columns(text=("tag",)), keywords="ignored", other_columns=True))
    except MissingColumn as error:
        raise wrong from error
    except NoRows:
        return  # `tag --labels` found nothing to change
    for batch in batches:
        cells = {column_key(name): list(map(cell_text, column)) for name, column in batch.items() if name != "keywords"}
        if "action" not in cells:
            raise wrong
        targets = cells.get("to", [""] * len(cells["text"]))
        for tag, action, target in zip(cells["text"], map(str.casefold, cells["action"]), targets, strict=True):
            yield _unguarded(tag), action, _unguarded(target)


def _unguarded(cell: str) -> str:
    """Our CSV files put an apostrophe before what a spreadsheet would run as a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:2] in tuple("=+-@") else cell
