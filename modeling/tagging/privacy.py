"""What a shared model may hold: only what many different documents have in common."""

from functools import reduce

import numpy as np
from scipy import sparse

from ..data.limits import FEWEST_DOCUMENTS as FEWEST_DOCUMENTS

BANDS, BAND_WIDTH = 4, 8


def distinct_documents(keys: np.ndarray, terms: sparse.csr_array, marks: sparse.csr_array) -> np.ndarray:
    """For each column of `marks` (documents, anything), the documents that have it, with copies counted once.

    `keys` and `terms` are `term_matrix`'s. Copies may differ a little, as a ticket does that is sent again.
    """
    counts = []
    for groups in _copy_groups(keys, terms):
        members = sparse.eye_array(len(groups), dtype=np.float32, format="csr")[groups].T.tocsr()
        counts.append(np.bincount((members @ marks).indices, minlength=marks.shape[1]))
    return np.median(counts, axis=0)  # in one band, short texts can be alike by chance


def without_copies(keys: np.ndarray, terms: sparse.csr_array) -> np.ndarray:
    """The rows of `term_matrix` that are no near copy of an earlier row."""
    firsts = [np.unique(groups, return_index=True)[1] for groups in _copy_groups(keys, terms)]
    return reduce(np.intersect1d, firsts)


def _copy_groups(keys: np.ndarray, terms: sparse.csr_array) -> list[np.ndarray]:
    """Each document's group in each band of a MinHash (Li et al., 2012). Near copies share a group in most bands."""
    # Rare terms are left out, as a number or a time is often all that tells two copies apart.
    common = np.flatnonzero(np.bincount(terms.indices, minlength=len(keys)) >= FEWEST_DOCUMENTS)
    rows, columns = terms[:, common].nonzero()
    hashes, bins = keys[common][columns], BANDS * BAND_WIDTH
    lowest = np.full(terms.shape[0] * bins, np.iinfo(np.int64).max)
    np.minimum.at(lowest, rows * bins + hashes % bins, hashes)
    sums = lowest.astype(np.uint64).reshape(-1, BANDS, BAND_WIDTH).sum(-1)
    return [np.unique(band, return_inverse=True)[1] for band in sums.T]
