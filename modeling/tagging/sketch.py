"""Whether a model learnt from a set of documents, without a trace by which a single one could be told.

It is a count sketch (Charikar et al., 2002): each document adds 1 or -1 to a cell that it shares with several others.
One document's sign is lost among theirs, and the signs of many add up.
"""

import numpy as np
import torch

from ..data.selection import text_key

DOCUMENTS_PER_CELL = 5  # and at least half as many
FEWEST_CELLS = 32
LEARNT_SHARE = 0.1
DEVIATIONS = 2.5  # by which the estimate must pass what new documents would give


def sketch_texts(texts: list[str], earlier: torch.Tensor | None = None) -> torch.Tensor:
    size = max(FEWEST_CELLS, 2 ** (len(texts) // DOCUMENTS_PER_CELL).bit_length())
    # Sizes are powers of two, so copies of an earlier sketch side by side are a larger sketch of the same documents.
    sketch = np.zeros(size, np.int32) if earlier is None else np.resize(earlier.numpy(), max(size, len(earlier)))
    np.add.at(sketch, *_cells_and_signs(texts, len(sketch)))
    return torch.from_numpy(sketch)


def has_sketched(sketch: torch.Tensor, texts: list[str]) -> bool:
    """Whether a good part of `texts` went into `sketch`. A few dozen texts are too few to tell."""
    values = sketch.cpu().double().numpy()
    cells, signs = _cells_and_signs(texts, len(values))
    noise = np.sqrt(np.square(values[cells]).sum())
    return bool(signs @ values[cells] > max(LEARNT_SHARE * len(cells), DEVIATIONS * noise))


def _cells_and_signs(texts: list[str], size: int) -> tuple[np.ndarray, np.ndarray]:
    keys = np.unique(np.fromiter((text_key(text, seed=1) for text in texts), np.uint64, len(texts)))
    return (keys % size).astype(np.int64), 2 * (keys >> 63).astype(np.int32) - 1
