"""A source as documents: one for each input row, in order."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, get_args
from unicodedata import normalize

from ..errors import UserError
from .cells import cell_text
from .columns import Columns, MissingColumn, Need, column_key, match_columns, stand_ins, wanted_keys
from .parts import Part, add_column_names, no_rows
from .readers import Row
from .sources import Source, find_parts, source_name
from .storage import TEXT, TEXTS, to_dataset
from .tags import split_keywords

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)
Document = tuple[str, str, list[str], str]  # in the order of SCHEMA
Batch = dict[str, list[Any]]
DEFAULT_COLUMNS = Columns()
SCHEMA = {"id": TEXT, "text": TEXT, "keywords": TEXTS, "topic": TEXT}
BATCH_ROWS = 2048
BATCH_CHARACTERS = 32_000_000
LOOKAHEAD_ROWS = 16


class DocumentReader:
    """Yields documents, and keeps what it learnt on the way: the columns `found`, and those `used` for each role."""

    def __init__(
        self, source: Source, columns: Columns, split: str | None, keywords: Need, topic: Need, *, stream: bool
    ):
        if not {keywords, topic} <= set(get_args(Need)):
            raise UserError(f"keywords and topic must each be one of: {', '.join(get_args(Need))}.")
        self.name, self.columns, self.keywords, self.topic = source_name(source), columns, keywords, topic
        self.parts = find_parts(source, split, stream=stream)
        self.wanted = wanted_keys(columns, keywords, topic)
        self.found: dict[str, None] = {}
        self.used: list[Columns] = []
        self._topics: dict[str, str] = {}

    @property
    def has_topics(self) -> bool:
        return any(used.topic for used in self.used)

    def __iter__(self) -> Iterator[Document]:
        count, empty = 0, []
        for part in self.parts:
            number = 0
            for number, (row, used) in enumerate(self._matched_rows(part), 1):
                try:
                    key = cell_text(row.get(used.id)) if used.id else ""
                    yield (
                        part.id_prefix + key if key else str(count),
                        "\n".join(filter(None, map(cell_text, map(row.get, used.text or ())))),
                        split_keywords(row.get(used.keywords)) if used.keywords else [],
                        self._topic(cell_text(row.get(used.topic))) if used.topic else "",
                    )
                except UserError as error:
                    raise UserError(f"{part.name}, row {number}: {error}") from error
                count += 1
            if not number:
                empty.append(part.name)
        if not count:
            raise no_rows(empty[0] if len(empty) == 1 else self.name)
        for name in empty:
            logger.warning(f"{name} is empty.")

    def _topic(self, spelling: str) -> str:
        """Topics that differ only by case are one, in their first spelling."""
        return self._topics.setdefault(normalize("NFKC", spelling).casefold(), spelling)

    def _matched_rows(self, part: Part) -> Iterator[tuple[Row, Columns]]:
        rows = part.rows(self.wanted)
        first = list(islice(rows, LOOKAHEAD_ROWS))
        if not first:
            return
        found: dict[str, None] = {}
        add_column_names(found, first, part)
        try:
            used = self._match(found, part)
        except MissingColumn:
            if not part.ragged:
                raise
            add_column_names(found, part.rows(self.wanted), part)  # a JSON key may first appear anywhere
            used = self._match(found, part)
        for row in chain(first, rows):
            if not row.keys() <= found.keys():
                matters = any(column_key(name) in self.wanted for name in row if name not in found)
                add_column_names(found, [row], part)
                used = self._match(found, part) if matters else used
            yield row, used
        self.found |= found

    def _match(self, found: dict[str, None], part: Part) -> Columns:
        used = match_columns(self.columns, found, part.name, self.keywords, self.topic)
        if used not in self.used:
            notes = stand_ins(self.columns, used)
            if notes and all(notes != stand_ins(self.columns, earlier) for earlier in self.used):
                logger.info(f"Taking {' and '.join(notes)}. --text and --keywords name other columns.")
            self.used.append(used)
        return used


def _batches(documents: Iterable[Document], size: int) -> Iterator[Batch]:
    remaining = iter(documents)
    while True:
        batch, characters = [], 0
        for document in islice(remaining, size):
            batch.append(document)
            characters += len(document[1])
            if characters > BATCH_CHARACTERS:
                break
        if not batch:
            return
        yield dict(zip(SCHEMA, map(list, zip(*batch, strict=True)), strict=True))


def iter_documents(
    source: Source,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    split: str | None = None,
    keywords: Need = "optional",
    topic: Need = "ignored",
    batch_size: int = BATCH_ROWS,
) -> Iterator[Batch]:
    """Stream what `load_documents` returns, as dicts of lists with at most `batch_size` rows. Nothing is stored."""
    if batch_size < 1:
        raise UserError(f"batch_size must be 1 or more, not {batch_size}.")
    reader = DocumentReader(source, columns, split, keywords, topic, stream=True)
    return (
        {name: cells for name, cells in batch.items() if name != "topic" or reader.has_topics}
        for batch in _batches(reader, batch_size)
    )


def load_documents(
    source: Source,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    split: str | None = None,
    keywords: Need = "optional",
    topic: Need = "ignored",
) -> "Dataset":
    """One row for each input row, in order, with `id`, `text`, `keywords` and, if asked for and found, `topic`.

    `source` is a file, a folder, a Hub data set id, a Dataset, a DatasetDict or a DataFrame. `split` may join
    several, as in "train+validation"; None reads all. `keywords` and `topic` say whether that column is "required",
    "optional" or "ignored".
    """
    reader = DocumentReader(source, columns, split, keywords, topic, stream=False)
    documents = to_dataset(_batches(reader, BATCH_ROWS), SCHEMA)
    return documents if reader.has_topics else documents.remove_columns("topic")
