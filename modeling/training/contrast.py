"""What a text teaches by itself: among a batch's candidates, each title picks its own body."""

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse
from torch.nn import functional as F

from ..models.encoders import Bags
from ..models.text_reader import TextReader, Tokens
from ..tagging.privacy import FEWEST_DOCUMENTS, distinct_documents
from ..text.titles import title_of
from .task import Batch, Task

FEWEST_BODY_TOKENS = 7  # special ones included
TITLE_DROPOUT, BODY_DROPOUT = 0.2, 0.33
TEXTS_AT_ONCE = 8000
ID_BYTES = 4


class ContrastTask(Task):
    """A row's wrong answers are the batch's other rows. Nothing is held out."""

    dev = Dataset.from_dict({})
    splits_batches = False


class SplitTexts:
    """Texts, tokenised once. `examples` holds the token ids of each `title` and `body`, as bytes."""

    def __init__(self, reader: TextReader, texts: list[str]) -> None:
        self.reader, self.texts = reader, texts
        special = ID_BYTES * bool(reader.backend.num_special_tokens_to_add(False))  # at each end
        titles: list[bytes] = []
        bodies: list[bytes] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = texts[start : start + TEXTS_AT_ONCE]
            titles += _rows(reader.tokens(list(map(title_of, part))))
            wholes = zip(_rows(reader.tokens(part)), titles[start:], strict=True)
            bodies += [whole[:special] + whole[len(title) - special :] for whole, title in wholes]
        self.has_body = np.fromiter(map(len, bodies), int) >= ID_BYTES * FEWEST_BODY_TOKENS
        # One length for all, as batches that were sorted by it would give the answer away.
        self.examples = Dataset.from_dict({"title": titles, "body": bodies, "length": np.zeros(len(texts), int)})

    def __len__(self) -> int:
        return len(self.texts)

    def pairs(self) -> Dataset:
        """The examples that have a body."""
        return self.examples.select(np.flatnonzero(self.has_body), new_fingerprint="pairs")

    def counts(self, rows: np.ndarray, parts: tuple[str, ...] = ("title", "body")) -> sparse.csr_array:
        """(rows, vocabulary)"""
        cells = [self.examples.data[name].take(rows.astype(int)).to_pylist() for name in parts]
        return token_counts(list(map(b"".join, zip(*cells, strict=True))), self.reader)


def _rows(tokens: Tokens) -> list[bytes]:
    packed, ends = tokens.ids.astype(np.int32).tobytes(), (ID_BYTES * tokens.lengths.cumsum()).tolist()
    return [packed[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def token_counts(rows: list[bytes], reader: TextReader) -> sparse.csr_array:
    """(texts, vocabulary) from a column of `SplitTexts`, without the special tokens."""
    ids = np.frombuffer(b"".join(rows), np.int32).copy()
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32) // ID_BYTES
    is_word = ~np.isin(ids, list(reader.special_ids))
    counts = sparse.csr_array((is_word.astype(np.float32), ids, ends), (len(rows), reader.backend.get_vocab_size()))
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def shareable_tokens(counts: sparse.csr_array) -> np.ndarray:
    """The tokens that enough different texts hold. Only these learn, so the table shows no secret of a few."""
    keys = np.random.default_rng(0).integers(1 << 62, size=counts.shape[1])
    return np.flatnonzero(distinct_documents(keys, counts, counts) >= FEWEST_DOCUMENTS)


def with_dropout(counts: sparse.csr_array, share: float) -> sparse.csr_array:
    """Without a random `share` of each text's distinct tokens."""
    kept = counts.copy()
    kept.data *= torch.rand(kept.nnz).numpy() >= share
    kept.eliminate_zeros()
    return kept


def as_batch(parts: list[sparse.csr_array]) -> Batch:
    """The texts of all the `parts`, as the fields of `Bags`."""
    counts = sparse.vstack(parts, format="csr")
    ids, starts = (torch.from_numpy(array).long() for array in (counts.indices, counts.indptr[:-1]))
    return Bags(ids, starts, torch.from_numpy(counts.data).float())._asdict()


def contrastive_loss(vectors: torch.Tensor, scale: float) -> torch.Tensor:
    """Each of the first half of the `vectors` picks its partner in the second half, and the reverse.

    The `scale` of the cosines decides what is learnt: a high one tells near documents apart, and a low one topics.
    """
    first, second = F.normalize(vectors.float()).chunk(2)
    logits = scale * first @ second.T
    partners = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, partners) + F.cross_entropy(logits.T, partners)) / 2
