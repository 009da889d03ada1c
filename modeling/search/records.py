"""What an index takes in and gives back."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.document import Document
from ..errors import UserError
from .cleaning import whole_characters

if TYPE_CHECKING:
    from ..data.corpus import Corpus

When = str | date | datetime
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Hit(Document):
    """A document that was found, and why.

    Args:
        score: The ranking's figure, from about 0 to 1. It compares only the hits of one query.
        probability: That the query is its duplicate: 1 only for an identical text. None from `search`.
        preview: Its title, without boilerplate.
        shared: The rarest words that both have.
        only_in_query: The rarest words that the document lacks, or has in another place.
        only_in_document: The same for the document's words.
    """

    score: float
    probability: float | None
    preview: str
    shared: list[str]
    only_in_query: list[str]
    only_in_document: list[str]


@dataclass(frozen=True)
class Changes:
    """How many documents a write `added`, `replaced`, and found `unchanged`."""

    added: int
    replaced: int
    unchanged: int


def new_document(id: object, text: str, keywords: list[str], when: When | None, columns: dict[str, Any]) -> Document:
    """With its values as they will come back from the index."""
    return Document(
        whole_characters(str(id)),
        whole_characters(text),
        [whole_characters(tag) for tag in keywords],
        iso(seconds(when)),
        json.loads(json.dumps(columns, default=_as_json), parse_constant=lambda _: None) if columns else {},
    )


def documents_of(corpus: "Corpus") -> list[Document]:
    count = len(corpus.ids)
    dates = [None] * count if corpus.dates is None else corpus.dates.astype("datetime64[s]").tolist()
    columns = corpus.other.to_pylist() if corpus.other.num_columns else [{}] * count
    return [new_document(*row) for row in zip(corpus.ids, corpus.texts, corpus.tags, dates, columns, strict=True)]


def seconds(when: When | None) -> int | None:
    """Since 1970. A time with no zone is in UTC."""
    if when is None:
        return None
    try:
        moment = when if isinstance(when, datetime) else datetime.fromisoformat(str(when).strip())
    except ValueError:
        raise UserError(f'"{when}" is not a date. Write it like 2024-03-12 or 2024-03-12T15:05.') from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(seconds=1)


def iso(since_1970: int | None) -> str | None:
    return None if since_1970 is None else f"{np.datetime64(since_1970, 's')}Z"


def cell_texts(cell: Any) -> list[str]:
    """A cell's values as someone would type them. A column of whole numbers with gaps is often read as floats."""
    values = cell if isinstance(cell, list) else [cell]
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    return ["" if value is None else str(value).strip() for value in whole]


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value.isoformat() if isinstance(value, date) else str(value)
