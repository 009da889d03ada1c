"""How much of a corpus a model cannot read, or cuts off."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from ..errors import option
from ..models.text_model import TextModel
from ..utils.progress import progress_bar
from ..utils.protocols import Encoder
from .languages import FOREIGN_SHARE, MULTILINGUAL_BACKBONE, OPENING_CHARACTERS, describe_foreign, foreign_shares
from .sampling import TextSample, sample_texts

logger = logging.getLogger(__name__)

SAMPLE_TEXTS = 1000
NOTABLE_SHARE = 0.01
# Any English vocabulary has the first word whole, and any multilingual one has some of the others.
ENGLISH_WORD, FOREIGN_WORDS = "because", ("nicht", "porque", "потому", "因为")
KNOWN_SHARE, _LONG_WORD = 0.75, re.compile(r"[^\W\d_]{4,}")


class HasTexts(Protocol):
    """A `Corpus`, which this package lies below."""

    @property
    def texts(self) -> list[str]: ...


B = TypeVar("B", bound=HasTexts)


def report_unread(model: Encoder, texts: Sequence[str], *, cuts: bool = True) -> None:
    """Warn of the share of `texts` that `model` cannot read or cuts off, as measured on a sample.

    `cuts=False` is for callers that read past the model's token limit.
    """
    if isinstance(model, TextModel):
        for warning in _warnings(model, _with_text(sample_texts(texts, SAMPLE_TEXTS)), cuts):
            logger.warning(warning)


def reporting_unread(model: Encoder, batches: Iterable[B], doing: str) -> Iterator[B]:
    """Pass on batches of documents under a progress bar named `doing`, and `report_unread` after the last."""
    sample = TextSample(SAMPLE_TEXTS)
    with progress_bar(desc=doing, unit=" documents") as bar:
        for batch in batches:
            sample.add(batch.texts)
            yield batch
            bar.update(len(batch.texts))
    report_unread(model, sample.texts)


def _with_text(texts: list[str]) -> list[str]:
    return [text.encode(errors="replace").decode() for text in texts if text and text.strip()]


def _warnings(model: TextModel, texts: list[str], cuts: bool) -> Iterator[str]:
    if not texts:
        return
    characters, unknown, cut = model.reader.count_unread(texts)
    total = max(1, characters.sum())
    foreign = foreign_shares(texts) if _knows_only_english(model) and not _knows_words(model, texts) else {}
    faults = []
    if sum(foreign.values()) > FOREIGN_SHARE:
        cure = option("backbone", MULTILINGUAL_BACKBONE)
        faults.append(f"The model knows only English, and {describe_foreign(foreign)}. Train one with {cure}.")
    unreadable = model.unreadable(texts).mean()
    if max(unknown.sum() / total, unreadable) >= NOTABLE_SHARE:
        lost = f", and cannot read {_percent(unreadable)} of the texts at all" if unreadable else ""
        faults.insert(0, f"The model has no tokens for {_percent(unknown.sum() / total)} of the characters{lost}.")
    if faults:
        yield " ".join(faults)
    if cuts and cut.any():
        yield (
            f"Only the first {model.config.max_tokens} tokens of a text are read: {_percent((cut > 0).mean())} of "
            f"the texts are longer, and {_percent(cut.sum() / total)} of all the text is cut off."
        )


def _knows_only_english(model: TextModel) -> bool:
    def knows(word: str) -> bool:
        backend = model.reader.backend
        return any((backend.id_to_token(token) or "").endswith(word) for token in backend.encode(f" {word}").ids)

    return knows(ENGLISH_WORD) and not any(map(knows, FOREIGN_WORDS))


def _knows_words(model: TextModel, texts: list[str]) -> bool:
    """Whether its vocabulary has most words of each text. That saves the second that languages take to load."""
    for text in texts:
        words = _LONG_WORD.findall(text[:OPENING_CHARACTERS].lower())
        known = sum(model.reader.backend.token_to_id(word) is not None for word in words)
        if not words or known < KNOWN_SHARE * len(words):
            return False
    return True


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"
