"""The sentences of a raw text, in any language."""

import re
import unicodedata

import sentencex

from .languages import foreign_shares

_INSIDE_CODE = re.compile(r"[.!?][!-~]")  # as in Ti.UI or a link's query
_WRAP_WIDTHS = range(40, 133)


def paragraphs_of(text: str) -> list[str]:
    """A line is a paragraph, unless it stops only because the next word would not have fitted."""
    paragraphs: list[str] = []
    for block in re.split(r"\n\s*\n", "\n".join(unicodedata.normalize("NFC", text).splitlines())):
        lines = [" ".join(words) for line in block.split("\n") if (words := line.split())]
        width = max(map(len, lines), default=0)
        for previous, line in zip(["", *lines], lines, strict=False):
            was_full = len(previous) + len(line.partition(" ")[0]) >= 0.8 * width
            if previous and width in _WRAP_WIDTHS and was_full and not line.startswith(("- ", "* ", "#")):
                paragraphs[-1] += " " + line
            else:
                paragraphs.append(line)
    return paragraphs


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """The sentences of a raw text, in order, with runs of white space made single spaces.

    Args:
        text: its lines may be wrapped.
        language: the ISO 639-1 code that says which short forms end no sentence. None finds it from the text.
    """
    text = text.encode(errors="replace").decode()  # half an emoji stops the splitter
    language = language or next(iter(foreign_shares([text])), "en")
    sentences: list[str] = []
    for paragraph in paragraphs_of(text):
        previous = ""
        for piece in sentencex.segment(language, paragraph):
            if _INSIDE_CODE.fullmatch(previous[-1:] + piece[:1]):
                sentences[-1] += piece
            else:
                sentences.append(piece)
            previous = piece
    return [sentence.strip() for sentence in sentences if any(map(str.isalnum, sentence))]
