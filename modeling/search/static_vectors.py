"""The static vectors: a table of token vectors, taught by making each title pick its own body.

A model that is trained on tags forgets what tells two documents of one topic apart. A title and its body share just
that, so they teach it with no labels.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from tokenizers import Tokenizer
from tqdm import tqdm

from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .bags import idf, owners, term_keys

if TYPE_CHECKING:
    from ..models.text_model import TextModel

logger = logging.getLogger(__name__)

WIDTH = 256
SPARE_ROWS = 4096  # for hashed words that the tokenizer cannot read
TITLE_SHARE = 0.7
BODY_SHARE = 0.25

FEWEST_PAIRS, MOST_PAIRS, FEWEST_BODY_TOKENS = 200, 60_000, 5
EPOCHS, BATCH_SIZE, LEARNING_RATE, LOGIT_SCALE = 5, 512, 0.1, 12.0
TITLE_DROPOUT, BODY_DROPOUT = 0.2, 0.33
FEWEST_TEXTS, MOST_TOKENS, RIDGE = 300, 60_000, 0.3  # for distilling


@dataclass(frozen=True)
class StaticEncoder:
    """A text's vector is the sum of the rows of its distinct tokens, each times its IDF."""

    tokenizer: Tokenizer | None
    unknown_id: int
    has_bodies: bool  # or are the texts mostly titles alone?
    table: np.ndarray  # (tokens + SPARE_ROWS, width)
    idfs: np.ndarray  # (tokens + SPARE_ROWS,)

    @classmethod
    def start_from(cls, model: Encoder) -> "StaticEncoder":
        """With the model's own token vectors. An encoder that has none starts from random ones for hashed words."""
        from ..models.text_model import TextModel

        tokenizer, unknown_id, table = None, -1, np.empty((0, WIDTH))
        if isinstance(model, TextModel) and (tokens := _token_vectors(model)) is not None:
            tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
            tokenizer.no_truncation()
            tokenizer.no_padding()
            unknown_id = -1 if model.tokenizer.unk_token_id is None else model.tokenizer.unk_token_id
            table = tokens - tokens.mean(0)
            if table.shape[1] > WIDTH:
                table = table @ np.linalg.eigh(table.T @ table)[1][:, -WIDTH:]
        table = unit(np.vstack([table, np.random.default_rng(0).normal(size=(SPARE_ROWS, table.shape[1]))]))
        return cls(tokenizer, unknown_id, False, table.astype(np.float16), np.ones(len(table), np.float32))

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
        whole, title = np.split(unit(tokens @ (self.table[used] * self.idfs[used, None])), 2)
        return unit(whole + TITLE_SHARE * title)

    def fit(self, titles: sparse.csr_array, bodies: sparse.csr_array) -> "StaticEncoder":
        """A copy that is fitted to these texts. With too few bodies, it learns only how rare each token is."""
        frequencies = np.bincount((titles + bodies).indices, minlength=len(self.table))
        idfs = idf(frequencies, titles.shape[0])
        rows, fitted = _paired_rows(bodies), replace(self, idfs=idfs, has_bodies=has_bodies(bodies))
        if len(rows) >= FEWEST_PAIRS:
            table = _train(self.table * idfs[:, None], titles[rows], bodies[rows]) / idfs[:, None]
            fitted = replace(fitted, table=table.astype(np.float16))
        return fitted


def has_bodies(bodies: sparse.csr_array) -> bool:
    return len(_paired_rows(bodies)) >= min(BODY_SHARE * bodies.shape[0], MOST_PAIRS)


def _paired_rows(bodies: sparse.csr_array) -> np.ndarray:
    return np.flatnonzero(np.diff(bodies.indptr) >= FEWEST_BODY_TOKENS)[-MOST_PAIRS:]


def backbone_of(model: Encoder) -> str | None:
    """The Hub encoder that a model started from, if any."""
    from ..models.text_model import TextModel

    return getattr(model.config, "backbone_name", None) if isinstance(model, TextModel) else None


def distil(name: str, start: StaticEncoder, tokens: sparse.csr_array, texts: Sequence[str]) -> StaticEncoder:
    """Titles with no bodies cannot teach the table, so the backbone `name` does, on a sample of them."""
    from ..utils.backbone import Backbone, BackboneUnavailable
    from ..utils.linalg import principal_components, procrustes_ridge, token_ridge

    lengths = np.diff(tokens.indptr)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(lengths))
    rows = rows[(lengths[rows] + 2).cumsum() <= MOST_TOKENS]
    if len(rows) < FEWEST_TEXTS or start.tokenizer is None:
        return start
    try:
        backbone = Backbone.load(name)
    except BackboneUnavailable:
        logger.warning(f"The backbone {name} cannot be fetched, so texts that differ in wording are found less often.")
        return start
    logger.info(f"The texts have no bodies to learn from, so the backbone reads {len(rows):,} of them.")
    targets = unit(principal_components(unit(backbone.embed([texts[row] for row in rows])), start.table.shape[1]))
    used, table = np.unique(tokens[rows].indices), start.table.astype(np.float32)
    idfs = idf(np.bincount(tokens.indices, minlength=len(table)), len(texts))
    bags = tokens[rows][:, used] @ sparse.diags_array(idfs[used])
    bags = sparse.diags_array(1 / np.linalg.norm(bags @ table[used], axis=1)) @ bags  # so each text has length 1
    table = table @ procrustes_ridge(bags @ table[used], targets, RIDGE)
    table[used] += token_ridge(bags, targets - bags @ table[used], RIDGE)
    return replace(start, table=table.astype(np.float16))


def _token_vectors(model: "TextModel") -> np.ndarray | None:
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
