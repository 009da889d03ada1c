"""Whether a tag means anything: how well a document's words tell that it has the tag.

`battery` is told easily, and `P-medium` hardly at all. No model is asked, as a trained one has learnt these very tags.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..utils.linalg import sample_rows
from .word_model import term_matrix

OPENING = 400  # the characters of a text that are read
MOST_DOCUMENTS = 20_000
MOST_OF_A_TAG = 200  # documents with the tag, which are ranked against
OTHERS = 600  # documents drawn at random
TAGS_AT_ONCE = 2000
FEWEST_USES = 20  # to say that text cannot predict a tag
CHANCE_AUC, SUBJECT_AUC = 0.65, 0.9
PRIOR_USES = 10  # a tag with this many documents is judged half by those, and half by the typical tag


@dataclass(frozen=True)
class Predictability:
    """For each tag: the documents that were read with it, and its area under the ROC curve, where chance gives 0.5."""

    uses: np.ndarray
    auc: np.ndarray

    @property
    def unpredictable(self) -> np.ndarray:
        """True for a tag that is common enough to judge, and that text tells hardly better than chance."""
        return (self.uses >= FEWEST_USES) & (self.auc < CHANCE_AUC)

    @property
    def weights(self) -> np.ndarray:
        """From 0 for a tag that text cannot predict, to 1 for one that marks a subject."""
        judged = self.uses >= PRIOR_USES
        typical = np.median(self.auc[judged]) if judged.any() else SUBJECT_AUC
        evidence = (self.uses - 1).clip(min=0)
        auc = (evidence * self.auc + PRIOR_USES * typical) / (evidence + PRIOR_USES)
        return ((auc - CHANCE_AUC) / (SUBJECT_AUC - CHANCE_AUC)).clip(0, 1)


def tag_predictability(texts: Sequence[str], tagged: sparse.csr_array) -> Predictability:
    """How well nearness to a tag's other documents, by TF-IDF, ranks one that has it above one that has not.

    `tagged` is `tag_matrix`'s, for the same documents.
    """
    rows = np.random.default_rng(0).permutation(sample_rows(len(texts), MOST_DOCUMENTS))
    tagged, (_, terms) = tagged[rows], term_matrix([texts[row][:OPENING] for row in rows])
    frequencies = terms.sum(0)
    shared = np.flatnonzero(frequencies > 1)
    auc = np.full(tagged.shape[1], 0.5)
    if len(shared):
        words = normalize(terms[:, shared] @ sparse.diags_array(np.log((len(rows) + 1) / frequencies[shared])))
        # A tag with one document has no other to be told from.
        judged, by_tag = np.flatnonzero(tagged.sum(0) > 1), tagged.T.tocsr()
        for start in range(0, len(judged), TAGS_AT_ONCE):
            tags = judged[start : start + TAGS_AT_ONCE]
            auc[tags] = _leave_one_out_auc(sparse.csr_array(words), by_tag[tags])
    return Predictability(tagged.sum(0).astype(int), auc)


def _leave_one_out_auc(words: sparse.csr_array, by_tag: sparse.csr_array) -> np.ndarray:
    """`words` is (documents, terms), in a random order, and `by_tag` is (tags, documents)."""
    sums, uses, to_itself = (by_tag @ words).sorted_indices(), by_tag.sum(1), words.power(2).sum(1)
    to_all = (words @ words.sum(0) - to_itself) / (words.shape[0] - 1)

    tags, rows = by_tag.nonzero()
    kept = np.arange(len(tags)) - by_tag.indptr[tags] < MOST_OF_A_TAG
    tags, rows = tags[kept], rows[kept]
    cells = words[rows].tocoo()
    products = cells.data * sums[tags[cells.row], cells.col] if cells.nnz else cells.data
    own = (np.bincount(cells.row, products, len(rows)) - to_itself[rows]) / (uses[tags] - 1) - to_all[rows]
    others = (sums @ words[:OTHERS].T).toarray() / uses[:, None] - to_all[:OTHERS]  # (tags, OTHERS)
    lacks = by_tag[:, :OTHERS].toarray() == 0

    auc = np.empty(len(uses))
    for tag, scores in enumerate(np.split(own.round(6), tags.searchsorted(np.arange(1, len(uses))))):
        rivals = np.sort(others[tag, lacks[tag]].round(6))
        wins = (rivals.searchsorted(scores, "left") + rivals.searchsorted(scores, "right")).sum() / 2
        auc[tag] = (wins + 0.5) / (len(scores) * len(rivals) + 1)
    return auc
