"""Tickets as a person reads them, side by side."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from ...models.boilerplate import READ_CHARACTERS
from ...models.markup import visible_text, without_embedded_files
from ...text.terms import fold
from ...text.titles import split_title
from ...text.words import word_spans


class Reading(NamedTuple):
    """Each part in pieces. The second, the fourth and so on are words that the other ticket lacks."""

    title: list[str]
    body: list[str]


def read_side_by_side(texts: Sequence[str]) -> list[Reading]:
    """Of one text or two, the words without their markup."""
    seen = [_visible(text) for text in texts]
    vocabularies = [{fold(text[start:end]) for start, end in word_spans(text)} for text in seen]
    return [
        Reading(*(_pieces(part.strip(), known) for part in split_title(text)))
        for text, known in zip(seen, reversed(vocabularies), strict=True)
    ]


def _visible(text: str) -> str:
    text = without_embedded_files(text)
    return visible_text(text[:READ_CHARACTERS]) + " […]" * (len(text) > READ_CHARACTERS)


def _pieces(text: str, known: Container[str]) -> list[str]:
    cuts = [0]
    for start, end in word_spans(text):
        if fold(text[start:end]) in known:
            continue
        if len(cuts) > 1 and text[cuts[-1] : start] in ("", " "):  # neighbours share a mark
            cuts[-1] = end
        else:
            cuts += [start, end]
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
