"""Which documents a model or its ancestors have learnt: told by their dates, or by a sketch that tells only of many."""

import numpy as np
import torch

from ..data.corpus import Corpus
from ..data.selection import text_key
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import TagSuggester

DOCUMENTS_PER_CELL = 5  # and at least half as many
FEWEST_CELLS, FEWEST_TO_TELL = 32, 20
LEARNT_SHARE = 0.1
DEVIATIONS = 2.5  # by which the estimate must pass what new documents would give


def unseen_rows(model: KeyGen2VecModel, corpus: Corpus) -> np.ndarray:
    """The rows that are newer than all that the model learnt, and the others too if its sketch shows them to be new."""
    later = is_after(corpus, model.config.learnt_until)
    others = [text for text, is_later in zip(corpus.texts, later, strict=True) if not is_later]
    return np.flatnonzero(later | (len(others) >= FEWEST_TO_TELL and not has_learnt(model, others)))


def has_learnt(model: KeyGen2VecModel, texts: list[str]) -> bool:
    """Whether the model learnt from a good part of `texts`. One with no sketch is taken to have."""
    return not (kept := sketches(model)) or any(has_sketched(sketch, texts) for sketch in kept)


def sketches(model: KeyGen2VecModel) -> list[torch.Tensor]:
    of_tags = [model.suggester.sketch] if isinstance(model.suggester, TagSuggester) else []
    return of_tags + ([model.router.sketch] if model.router else [])


def is_judged(model: KeyGen2VecModel, corpus: Corpus) -> np.ndarray:
    """True for the rows that have brought the model's record up to date since it was trained."""
    learnt, judged = model.config.learnt_until, model.config.judged_until
    return is_after(corpus, learnt) & ~is_after(corpus, judged) & (judged is not None)


def is_after(corpus: Corpus, date: str | None) -> np.ndarray:
    if corpus.dates is None or date is None:
        return np.zeros(len(corpus), bool)
    return corpus.dates > np.datetime64(date)


def newest_date(corpus: Corpus, earlier: str | None) -> str | None:
    """The latest of the corpus's dates and the `earlier` one."""
    dates = [] if corpus.dates is None else corpus.dates[~np.isnat(corpus.dates)]
    return max(filter(None, [earlier, str(np.max(dates)) if len(dates) else None]), default=None)


def sketch_texts(texts: list[str], earlier: torch.Tensor | None = None, *, may_grow: bool = True) -> torch.Tensor:
    """A count sketch (Charikar et al., 2002): each text adds 1 or -1 to a cell that it shares with several others.

    One text's sign is lost among theirs, and the signs of many add up.
    """
    size = max(FEWEST_CELLS, 2 ** (len(texts) // DOCUMENTS_PER_CELL).bit_length()) if may_grow else 0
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
