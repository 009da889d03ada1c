"""One cell of tags as a list."""

from typing import Any


def split_keywords(cell: Any) -> list[str]:
    tags = cell.split(",") if isinstance(cell, str) else cell or []
    return list(dict.fromkeys(tag.strip() for tag in tags if tag.strip()))
