"""Why two texts were matched, and how they differ."""

from collections.abc import Iterable

import numpy as np

from .bags import term_keys
from .features import Featurizer
from .terms import fold, names_of, words_of

WORDS_SHOWN = 6
COMMON_SHARE, FEW_DOCUMENTS = 0.2, 20


def explain(featurizer: Featurizer, text: str, other: str) -> tuple[list[str], list[str], list[str]]:
    """The rarest words in both texts, those only in `text`, and those only in `other`, as they are written.

    Of two texts with the same words, the last two are the words that stand in other places.
    """
    words = [words_of(featurizer.cleaner.strip(each)) for each in (text, other)]
    ours, theirs = (_spellings(each) for each in words)
    # `NullPointerException` is shared with a text that has `java.lang.NullPointerException`.
    our_names, their_names = ({name for word in each for name in (word, *names_of(word))} for each in (ours, theirs))
    only_ours = {word: spelling for word, spelling in ours.items() if word not in their_names}
    only_theirs = {word: spelling for word, spelling in theirs.items() if word not in our_names}
    shared = {word: spelling for word, spelling in (theirs | ours).items() if word in our_names and word in their_names}
    if not only_ours and not only_theirs:
        moved = [pair for pair in zip(*words, strict=False) if fold(pair[0]) != fold(pair[1])]
        only_ours, only_theirs = (_spellings(pair[side] for pair in moved) for side in (0, 1))
    common = max(FEW_DOCUMENTS, COMMON_SHARE * featurizer.total)
    return _rarest(featurizer, shared, common), _rarest(featurizer, only_ours), _rarest(featurizer, only_theirs)


def _spellings(words: Iterable[str]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    for word in words:
        spellings.setdefault(fold(word), word)
    return spellings


def _rarest(featurizer: Featurizer, spellings: dict[str, str], common: float = np.inf) -> list[str]:
    """In the text's order. Its opening counts for more, or else a log's hashes and times would fill the list."""
    frequencies = featurizer.frequency(term_keys(names_of(word)[-1] for word in spellings))
    rarities = np.log((featurizer.total + 1) / frequencies) / np.log(np.arange(len(spellings)) + 8)
    words = list(spellings.values())
    chosen = [place for place in np.argsort(-rarities, kind="stable").tolist() if frequencies[place] <= common]
    return [words[place] for place in sorted(chosen[:WORDS_SHOWN])]
