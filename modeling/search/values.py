"""Texts, cells and names, in the form in which they are compared."""

import difflib
import re
from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import Any

from ..errors import UserError
from ..text.titles import title_of

NAMES_SHOWN = 12


def plain(text: str) -> str:
    """Texts that are equal in this form are identical."""
    return " ".join(text.casefold().split())


def digest(*parts: str) -> int:
    """Of a text, a tag, or a column's name and value, whatever their case and spacing."""
    joined = "\n".join(map(plain, parts)).encode(errors="replace")
    return int.from_bytes(blake2b(joined, digest_size=8).digest(), signed=True)


def title_digest(text: str) -> int:
    """The same for titles that differ only in their numbers."""
    return digest("", "title", re.sub(r"\d+", "0", title_of(text)))


def cell_texts(cell: Any) -> list[str]:
    """A cell's values as someone would type them. A column of whole numbers with gaps is often read as floats."""
    values = cell if isinstance(cell, list) else [cell]
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    return ["" if value is None else str(value).strip() for value in whole]


def check_column(name: str, known: Sequence[str]) -> str:
    """The one of `known` that `name` means."""
    for column in sorted(known, key=lambda column: column != name):
        if plain(column) == plain(name):
            return column
    raise UserError(f'There is no column "{name}". Beside id, text and tags, there are: {likeliest(name, known)}.')


def likeliest(name: str, known: Collection[str]) -> str:
    return ", ".join(difflib.get_close_matches(name[:80], known, NAMES_SHOWN, cutoff=0)) or "none"
