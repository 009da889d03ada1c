"""A vector for detail: a table of token vectors, taught by making each title pick its own body.

A model that is trained on tags forgets what tells two documents of one topic apart. A title and its body share just
that, so they teach it with no labels.
"""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from tokenizers import Tokenizer
from tqdm import tqdm

from ..utils.linalg import unit
from .bags import owners, term_keys

WIDTH = 256
SPARE_ROWS = 4096  # for hashed words that the tokenizer cannot read
TITLE_SHARE = 0.7
BODY_SHARE = 0.25
FEWEST_LANDMARKS, MOST_LANDMARKS, NEAREST_LANDMARKS = 50, 1000, 5

FEWEST_PAIRS, MOST_PAIRS, FEWEST_BODY_TOKENS = 200, 60_000, 5
EPOCHS, BATCH_SIZE, LEARNING_RATE, LOGIT_SCALE = 5, 512, 0.1, 12.0
TITLE_DROPOUT, BODY_DROPOUT = 0.2, 0.33


@dataclass(frozen=True)
class DetailEncoder:
    """A text's vector is the sum of the rows of its distinct tokens, each times its IDF."""

    tokenizer: Tokenizer | None
    unknown_id: int
    has_bodies: bool  # or are the texts mostly titles alone?
    table: np.ndarray  # (tokens + SPARE_ROWS, width)
    rarities: np.ndarray  # (tokens + SPARE_ROWS,)
    landmarks: np.ndarray  # the vectors of a sample of the corpus

    @classmethod
    def start_from(cls, model: Any) -> "DetailEncoder":
        """With the model's own token vectors. An encoder that has none starts from random ones for hashed words."""
        tokenizer, unknown_id, table = None, -1, np.empty((0, WIDTH))
        if (tokens := _token_vectors(model)) is not None:
            tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
            tokenizer.no_truncation()
            tokenizer.no_padding()
            unknown_id = -1 if model.tokenizer.unk_token_id is None else model.tokenizer.unk_token_id
            table = tokens - tokens.mean(0)
            if table.shape[1] > WIDTH:
                table = table @ np.linalg.eigh(table.T @ table)[1][:, -WIDTH:]
        table = unit(np.vstack([table, np.random.default_rng(0).normal(size=(SPARE_ROWS, table.shape[1]))]))
        return cls(tokenizer, unknown_id, False, table.astype(np.float16), np.ones(len(table), np.float32), table[:0])

    def tokenize(self, texts: list[str], terms: list[list[str]]) -> sparse.csr_array:
        """(texts, rows of the table): whether each text has each token."""
        ids: list[list[int]] = [[self.unknown_id] for _ in texts]
        if self.tokenizer:
            ids = [found.ids for found in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        for row, own in enumerate(ids):
            if self.unknown_id in own:
                unread = term_keys(term for term in terms[row] if not (self.tokenizer and term.isascii()))
                ids[row] = [*(i for i in own if i != self.unknown_id), *(len(self.table) - 1 - unread % SPARE_ROWS)]
        columns = np.fromiter(chain.from_iterable(ids), np.int32)
        rows = owners([len(own) for own in ids]).astype(np.int32)
        return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(ids), len(self.table)))

    def encode(self, titles: sparse.csr_array, bodies: sparse.csr_array) -> np.ndarray:
        """Unit vectors from `tokenize`'s results, or zeros for a text with no token."""
        tokens, used = _compact(sparse.vstack([titles + bodies, titles], "csr"))
        whole, title = np.split(unit(tokens @ (self.table[used] * self.rarities[used, None])), 2)
        return unit(whole + TITLE_SHARE * title)

    def learn(self, titles: sparse.csr_array, bodies: sparse.csr_array) -> "DetailEncoder":
        """A copy that is fitted to these texts. With too few bodies, it learns only how rare each token is."""
        frequencies = np.bincount((titles + bodies).indices, minlength=len(self.table))
        rarities = idf(frequencies, titles.shape[0])
        rows, learnt = _paired_rows(bodies), replace(self, rarities=rarities, has_bodies=has_bodies(bodies))
        if len(rows) >= FEWEST_PAIRS:
            table = _train(self.table * rarities[:, None], titles[rows], bodies[rows]) / rarities[:, None]
            learnt = replace(learnt, table=table.astype(np.float16))
        sample = landmark_rows(titles.shape[0])
        return replace(learnt, landmarks=learnt.encode(titles[sample], bodies[sample]))

    def distinctness(self, vectors: np.ndarray) -> np.ndarray:
        """Low for a hub: a vague text, which is near to many and duplicates none. As in CSLS (Conneau et al., 2018)."""
        if not len(self.landmarks):
            return np.zeros(len(vectors), np.float32)
        count = NEAREST_LANDMARKS + 1
        nearest = np.partition(unit(vectors) @ self.landmarks.T, -count)[:, -count:]
        return 1 - np.sort(nearest)[:, :-1].mean(1)  # the very nearest may be the text itself


def has_bodies(bodies: sparse.csr_array) -> bool:
    return len(_paired_rows(bodies)) >= min(BODY_SHARE * bodies.shape[0], MOST_PAIRS)


def _paired_rows(bodies: sparse.csr_array) -> np.ndarray:
    return np.flatnonzero(np.diff(bodies.indptr) >= FEWEST_BODY_TOKENS)[-MOST_PAIRS:]


def landmark_rows(count: int) -> np.ndarray:
    """A sample so thin that a text's duplicates are seldom in it. A small corpus has none."""
    size = min(count // 20, MOST_LANDMARKS)
    return np.linspace(0, count - 1, size if size >= FEWEST_LANDMARKS else 0).astype(int)


def idf(frequencies: np.ndarray, total: int) -> np.ndarray:
    """BM25's, as if there were a few more documents: among four, a word of three is not yet a common one."""
    return np.log((total + 10) / (np.maximum(frequencies, 1) + 0.5)).astype(np.float32)


def _token_vectors(model: Any) -> np.ndarray | None:
    if getattr(model, "tokenizer", None) is None or not hasattr(model, "modules"):
        return None
    tables = (part for part in model.modules() if getattr(part, "num_embeddings", 0) >= len(model.tokenizer))
    return next((table.weight.detach().float().cpu().numpy() for table in tables), None)


def _train(table: np.ndarray, titles: sparse.csr_array, bodies: sparse.csr_array) -> np.ndarray:
    """In-batch contrastive learning with row-wise Adagrad. It is NumPy, so that an index grows without torch."""
    rng, count = np.random.default_rng(0), titles.shape[0]
    batches = [rows for _ in range(EPOCHS) for rows in np.array_split(rng.permutation(count), -(-count // BATCH_SIZE))]
    squares = np.full(len(table), 1e-24, np.float32)
    for rows in tqdm(batches, desc="Learning", disable=None, leave=False, delay=2):
        both = [_dropout(titles[rows], TITLE_DROPOUT, rng), _dropout(bodies[rows], BODY_DROPOUT, rng)]
        tokens, used = _compact(sparse.vstack(both, "csr"))
        weights = table[used]
        gradient = tokens.T @ contrastive_gradient(tokens @ weights)
        squares[used] += np.einsum("ij,ij->i", gradient, gradient) / table.shape[1]
        gradient *= (LEARNING_RATE / np.sqrt(squares[used]))[:, None]
        table[used] = weights - gradient
    return table


def contrastive_gradient(sums: np.ndarray) -> np.ndarray:
    """Of the cross-entropy with which the first half of the rows pick their partners in the second, and the reverse."""
    vectors = unit(sums)
    titles, bodies = np.split(vectors, 2)
    odds = np.exp(LOGIT_SCALE * (titles @ bodies.T))
    slopes = odds / odds.sum(1, keepdims=True) + odds / odds.sum(0) - 2 * np.eye(len(odds), dtype=np.float32)
    gradient = LOGIT_SCALE * np.vstack([slopes @ bodies, slopes.T @ titles])
    gradient -= vectors * (gradient * vectors).sum(1, keepdims=True)  # a vector's length does not count
    return gradient / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)


def _dropout(tokens: sparse.csr_array, share: float, rng: np.random.Generator) -> sparse.csr_array:
    tokens.data = rng.random(tokens.nnz) >= share
    tokens.eliminate_zeros()
    return tokens


def _compact(tokens: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """`tokens` as ones, with only the columns that it uses, and those columns."""
    used, columns = np.unique(tokens.indices, return_inverse=True)
    ones = np.ones(tokens.nnz, np.float32)
    return sparse.csr_array((ones, columns, tokens.indptr), shape=(tokens.shape[0], len(used))), used
