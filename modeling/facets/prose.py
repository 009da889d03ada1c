"""Plain text from files, folders, tables and Hub data sets, as documents made of sentences."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from datasets import Dataset

from ..data.columns import DEFAULT_COLUMNS, Columns
from ..data.corpus import Corpus
from ..data.sources import Source, list_splits
from ..data.splits import NO_SPLIT, USUAL_SPLITS, canonical_split, is_bookkeeping, is_data_file
from ..data.storage import TEXTS, to_dataset
from ..data.views import iter_documents
from ..errors import UserError, first_line, option
from ..models.markup import visible_text
from ..text.sentences import split_sentences

BATCH_TEXTS = 256
TEXT_SUFFIXES = (".txt", ".txt.gz", ".md", ".text")


def read_text(path: Path, encoding: str | None = None) -> str:
    content = path.read_bytes()
    try:
        return decode_text(gzip.decompress(content) if path.suffix == ".gz" else content, str(path), encoding)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged ({first_line(error)}). Copy it again.") from error


def decode_text(content: bytes, name: str, encoding: str | None = None) -> str:
    with suppress(UnicodeError, LookupError):
        if "\0" not in (text := content.decode(encoding or "utf-8")):  # UTF-16 can pass for UTF-8, but for its zeros
            return text.removeprefix("\ufeff")
    raise UserError(f"{name} is not {encoding or 'UTF-8'} text. Name its encoding with {option('encoding')}.")


def visible_sentences(text: str) -> list[str]:
    return split_sentences(visible_text("\n".join(text.splitlines())))


def iter_prose(
    sources: Sequence[Source], *, columns: Columns = DEFAULT_COLUMNS, split: str | None = None
) -> Iterator[Corpus]:
    """Batches with a text for each text file and each row of a table, and no ids or tags."""
    for source in sources:
        for texts in _texts(source, columns, split):
            yield Corpus([""] * len(texts), texts, [[]] * len(texts), has_ids=False)


def as_sentences(batches: Iterable[Corpus], split: Callable[[str], list[str]] = visible_sentences) -> Dataset:
    parts = (
        batch.texts[start : start + BATCH_TEXTS] for batch in batches for start in range(0, len(batch), BATCH_TEXTS)
    )
    documents = ({"sentences": list(filter(None, map(split, texts)))} for texts in parts)
    return to_dataset(documents, {"sentences": TEXTS})


def _texts(source: Source, columns: Columns, split: str | None) -> Iterator[list[str]]:
    text_files, has_tables = _find_text_files(source, split)
    for path in text_files:
        yield [read_text(path, columns.encoding)]
    if has_tables or not text_files:
        split = split or ("train" if "train" in list_splits(source) else None)  # a test split is not read unasked
        for batch in iter_documents(source, columns, split=split, keywords="ignored", batch_size=BATCH_TEXTS):
            yield batch["text"]


def _find_text_files(source: Source, split: str | None) -> tuple[list[Path], bool]:
    """The source's text files, and whether it holds tables too. A README describes the data, so it is none of it."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        return [], True
    root = Path(source).expanduser()
    if root.is_file():
        is_text = root.name.lower().endswith(TEXT_SUFFIXES) or not root.suffix
        return ([root], False) if is_text else ([], True)
    inside = [path.relative_to(root) for path in sorted(root.rglob("*")) if path.is_file()]
    visible = [path for path in inside if not is_bookkeeping(path.as_posix())]
    texts = [path for path in visible if path.name.lower().endswith(TEXT_SUFFIXES) and path.stem.lower() != "readme"]
    has_tables = any(is_data_file(path.as_posix()) for path in visible)
    return [root / path for path in _in_split(texts, split)], has_tables


def _in_split(paths: list[Path], split: str | None) -> list[Path]:
    """Only a folder, or a whole name such as test.txt, marks a split: "Night train.txt" is just an article."""
    names = ([canonical_split(part.partition(".")[0]) for part in path.parts] for path in paths)
    splits = [next((name for name in own if name in USUAL_SPLITS), NO_SPLIT) for own in names]
    if split is None and "train" not in splits:
        return paths
    wanted = {canonical_split(name) for name in (split or "train").split("+")}
    return [path for path, own in zip(paths, splits, strict=True) if own in wanted or own == NO_SPLIT]
