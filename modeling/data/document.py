"""The one kind of document, from reader to answer."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from ..text.titles import split_title

_MADE_UP_ID = re.compile(r"row-\d+-[0-9a-f]{8}")


def made_up_id(row: int, text: str) -> str:
    """For a document with no id among others that have one. A bare row number could be another document's id."""
    return f"row-{row}-{blake2b(text.encode(errors='replace'), digest_size=4).hexdigest()}"


def is_made_up(id: str) -> bool:
    return _MADE_UP_ID.fullmatch(id) is not None


@dataclass(frozen=True)
class Document:
    """A ticket, a question or any other short text, with what is known of it.

    Args:
        id: Its id.
        text: Its whole text: the `title` on the first line, and then the `body`.
        keywords: Its tags.
        date: When it was filed, in UTC, such as "2024-03-12T15:05:00Z", or None.
        columns: The source's other columns.
        author: Who filed it, or None.
        closed: When it was closed, written like `date`. None while it is open.
    """

    id: str
    text: str
    keywords: list[str] = field(default_factory=list)
    date: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    author: str | None = None
    closed: str | None = None

    @property
    def title(self) -> str:
        """The first line, or the first words of a long one."""
        return split_title(self.text)[0]

    @property
    def body(self) -> str:
        """What follows the title."""
        return split_title(self.text)[1].strip()

    def updated_by(self, new: "Document", given: Collection[str]) -> "Document":
        """This document with what `new` gives. What it leaves out stays.

        Args:
            new: the later version.
            given: the fields that its source has, as `Corpus.given` names them. Only these can empty the tags or
                reopen a document.
        """
        columns = {name: cell for name, cell in new.columns.items() if cell is not None or name not in self.columns}
        return Document(
            self.id,
            new.text or self.text,
            new.keywords if new.keywords or "keywords" in given else self.keywords,
            new.date or self.date,
            self.columns | columns,
            new.author or self.author,
            new.closed if new.closed or "closed" in given else self.closed,
        )
