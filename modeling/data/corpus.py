"""The documents and the model, as this folder's functions take them."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from datasets import Dataset

from ..errors import UserError
from .tags import split_keywords

logger = logging.getLogger(__name__)

Documents: TypeAlias = Dataset | pd.DataFrame | Mapping[str, Iterable[Any]] | Iterable[str]


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> np.ndarray: ...

    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class Corpus:
    ids: list[str]
    texts: list[str]
    tags: list[list[str]]

    @classmethod
    def of(cls, documents: Documents) -> "Corpus":
        """From texts, or from a table with a `text` column and perhaps `id` and `keywords`."""
        columns = _columns(documents)
        texts = ["" if pd.isna(text) else str(text) for text in columns["text"]]
        ids = [str(value) for value in columns.get("id", range(len(texts)))]
        tags = [split_keywords(cell) for cell in columns["keywords"]] if "keywords" in columns else [[]] * len(texts)
        if not len(ids) == len(texts) == len(tags):
            raise UserError(f"Got {len(ids)} ids, {len(texts)} texts and {len(tags)} tag cells. Give as many of each.")
        return cls(ids, texts, tags)

    def rows_with_text(self) -> np.ndarray:
        """A blank text has a vector too, but it means nothing."""
        rows = np.flatnonzero([bool(text.strip()) for text in self.texts])
        if not len(rows):
            raise UserError("No document has any text. Name the text's column with --text.")
        if blank := len(self.texts) - len(rows):
            logger.warning(f"Left out {blank:,} of {len(self.texts):,} documents, which have no text.")
        return rows

    def select(self, rows: Iterable[int]) -> "Corpus":
        rows = list(rows)
        return Corpus([self.ids[r] for r in rows], [self.texts[r] for r in rows], [self.tags[r] for r in rows])


def _columns(documents: Documents) -> Mapping[str, Iterable[Any]]:
    if isinstance(documents, str):
        raise UserError("Got one string as the documents. Give a list of texts, or read a file with load_documents.")
    if isinstance(documents, Dataset):
        documents = documents.to_dict()
    if not isinstance(documents, Mapping | pd.DataFrame):
        return {"text": documents}
    if "text" not in documents:
        raise UserError(f"The documents need a column named text. They have: {', '.join(map(str, documents))}.")
    return documents
