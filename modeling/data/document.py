"""The one kind of document, from reader to answer."""

from dataclasses import dataclass, field
from typing import Any

from ..text.titles import split_title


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
