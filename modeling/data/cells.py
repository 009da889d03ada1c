"""Any cell as text, Jira Cloud's trees of rich text among them."""

import json
from ast import literal_eval
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize
from warnings import catch_warnings

from ..errors import UserError
from . import limits

PANDAS_MISSING = ("NAType", "NaTType")
PERSON_FIELDS = ("login", "username", "name", "displayName", "accountId", "emailAddress", "email", "id")
_INLINE = {"text", "mention", "emoji", "inlineCard", "status", "date", "mediaInline", "placeholder"}


class Repeated(list):
    """One row's cells in the columns that share a name, as Jira's labels do. A table out gets them back as columns."""


def clean_text(text: str) -> str:
    """The same text however it was stored: composed accents, plain spaces and line ends, none around it."""
    if len(text) > limits.CELL_CHARACTERS:
        raise UserError(f"a cell has over {limits.CELL_CHARACTERS:,} characters. Shorten it or split the document.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        # JSON can hold half of an emoji, which neither Arrow nor a tokenizer accepts.
        text = normalize("NFC", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        text = text.replace("\xa0", " ")
    return text.strip()


def as_python(cell: Any) -> Any:
    """NumPy's and other containers as lists, and NumPy's numbers as Python's."""
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, tuple):
        return list(cell)
    return cell.tolist() if hasattr(cell, "tolist") else cell


def check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise UserError(f"a value is nested over {limits.NESTING} levels deep. Flatten it.")


def written_object(text: str) -> dict[Any, Any] | None:
    """The object in a cell that went through a CSV file, as JSON or as Python prints it."""
    for parse in (json.loads, literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError), catch_warnings(action="ignore"):
            return parsed if isinstance(parsed := parse(text), dict) else None
    return None


def cell_text(cell: Any, depth: int = 0) -> str:
    """A missing cell is empty, and a list has one item a line."""
    if isinstance(cell, str):
        written = written_object(cell) if cell.startswith("{") and "doc" in cell[:60] else None
        return clean_text(rich_text_words(written) if written and is_rich_text(written) else cell)
    if cell is None or type(cell).__name__ in PANDAS_MISSING:
        return ""
    check_depth(depth)
    cell = as_python(cell)
    if isinstance(cell, list):
        return clean_text("\n".join(filter(None, (cell_text(item, depth + 1) for item in cell))))
    if isinstance(cell, dict) and is_rich_text(cell):
        return clean_text(rich_text_words(cell))
    if isinstance(cell, dict):
        items = {str(key): cell_text(value, depth + 1) for key, value in cell.items()}
        return clean_text("\n".join(f"{key}: {value}" for key, value in items.items() if value))
    if isinstance(cell, bool):
        return json.dumps(cell)
    if isinstance(cell, Real):  # Excel and pandas store the whole number 7 as 7.0
        spelling = str(cell).removesuffix(".0") if cell == cell else ""
        return f"{Decimal(spelling):f}" if "e+" in spelling else spelling
    return clean_text(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell))


def id_text(cell: Any) -> str:
    """Binary ids, such as packed UUIDs, become hexadecimal: decoding them would make different ones equal."""
    if not isinstance(cell, bytes):
        return cell_text(cell)
    with suppress(UnicodeDecodeError):
        if cell.decode().isprintable():
            return clean_text(cell.decode())
    return cell.hex()


def person_text(cell: Any) -> str:
    """A tracker's API gives an author as an object."""
    if isinstance(cell, str) and cell.startswith("{"):
        cell = written_object(cell) or cell
    if isinstance(cell, dict):
        cell = next(filter(None, map(cell.get, PERSON_FIELDS)), None)
    return cell_text(cell)


def is_rich_text(cell: dict[str, Any]) -> bool:
    """Whether a cell is in Atlassian Document Format, as a description from Jira Cloud's API is."""
    return cell.get("type") == "doc" and "content" in cell


def rich_text_words(document: dict[str, Any]) -> str:
    """One line for each paragraph, heading, list item and table cell. Pictures and styles are dropped."""
    pieces: list[str] = []
    waiting: list[Any] = [document]  # a stack, since lists within lists nest deeply
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(node, list):
            waiting += reversed(node)
        elif isinstance(node, dict):
            about = node["attrs"] if isinstance(node.get("attrs"), dict) else {}
            link = about.get("url") if str(node.get("type")).endswith("Card") else None
            edge = "" if str(node.get("type")) in _INLINE else "\n"
            own = node.get("text") or about.get("text") or about.get("title") or link
            waiting += [edge, node.get("content"), edge, own, edge]
    return "\n".join(filter(str.strip, "".join(pieces).split("\n")))
