"""The index's copy of the model's search vector: a table of token vectors, which needs no torch."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy import sparse
from tokenizers import Tokenizer

from ..text.titles import BODY_SHARE
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .bags import idf, owners, term_keys

HASHED_WIDTH = 256
SPARE_ROWS = 4096  # for hashed words that the tokenizer cannot read
TITLE_SHARE = 0.7
FEWEST_BODY_TOKENS = 5


@dataclass(frozen=True)
class TokenTable:
    """A text's vector is the weighted sum of its tokens' rows, with the title's own vector added."""

    tokenizer: Tokenizer | None
    unknown_id: int
    has_bodies: bool  # or are the texts mostly titles alone?
    table: np.ndarray  # (tokens + SPARE_ROWS, width)
    weights: np.ndarray  # (tokens + SPARE_ROWS,)
    count_power: float = 0.5  # so that a token which a log repeats does not swamp the sum

    @classmethod
    def of(cls, model: Encoder, texts: list[str]) -> "TokenTable":
        """The model's own, or one that is trained for it on `texts`. Any other encoder gets only hashed words."""
        from ..models.text_model import TextModel

        tokenizer, unknown_id, table = None, -1, np.empty((0, HASHED_WIDTH))
        if isinstance(model, TextModel):
            from ..training.search_vector import search_table

            tokenizer, table = Tokenizer.from_str(model.reader.backend.to_str()), search_table(model, texts)
            tokenizer.no_truncation()
            tokenizer.no_padding()
            unknown_id = -1 if model.tokenizer.unk_token_id is None else model.tokenizer.unk_token_id
        table = np.vstack([table, unit(np.random.default_rng(0).normal(size=(SPARE_ROWS, table.shape[1])))])
        return cls(tokenizer, unknown_id, False, table.astype(np.float16), np.ones(len(table), np.float32))

    def tokenize(self, texts: list[str], terms: list[list[str]]) -> sparse.csr_array:
        """(texts, rows of the table): how often each text has each token."""
        ids: list[list[int]] = [[self.unknown_id] for _ in texts]
        if self.tokenizer:
            ids = [found.ids for found in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        for row, own in enumerate(ids):
            if self.unknown_id in own:
                unread = term_keys(term for term in terms[row] if not (self.tokenizer and term.isascii()))
                ids[row] = [*(i for i in own if i != self.unknown_id), *(len(self.table) - 1 - unread % SPARE_ROWS)]
        columns = np.fromiter(chain.from_iterable(ids), np.int32)
        rows = owners([len(own) for own in ids]).astype(np.int32)
        return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(ids), len(self.table)))

    def encode(self, titles: sparse.csr_array, bodies: sparse.csr_array) -> np.ndarray:
        """Unit vectors from `tokenize`'s results, or zeros for a text with no token."""
        counts = sparse.vstack([titles + bodies, titles], "csr")
        used, columns = np.unique(counts.indices, return_inverse=True)
        tokens = sparse.csr_array((counts.data**self.count_power, columns, counts.indptr), (counts.shape[0], len(used)))
        whole, title = np.split(unit(tokens @ (self.table[used] * self.weights[used, None])), 2)
        return unit(whole + TITLE_SHARE * title)

    def fit(self, titles: sparse.csr_array, bodies: sparse.csr_array) -> "TokenTable":
        """A copy whose hashed words weigh as much as they are rare in these texts. The model has weighed the rest."""
        frequencies = np.bincount((titles + bodies).indices, minlength=len(self.table))
        weights = np.append(self.weights[:-SPARE_ROWS], idf(frequencies[-SPARE_ROWS:], titles.shape[0]))
        has_bodies = np.mean(np.diff(bodies.indptr) >= FEWEST_BODY_TOKENS) >= BODY_SHARE
        return replace(self, weights=weights, has_bodies=bool(has_bodies))
