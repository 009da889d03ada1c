"""Which of a table's columns hold the text, the tags, the topic and the id."""

from dataclasses import dataclass
from typing import Literal

Need = Literal["required", "optional", "ignored"]


@dataclass(frozen=True)
class Columns:
    """Column names. None stands for the default name, and several text columns are joined."""

    text: tuple[str, ...] | None = None
    keywords: str | None = None
    topic: str | None = None
    id: str | None = None
