"""The sentences of a raw text, in any language."""

import re
import unicodedata
from collections.abc import Iterator

from ..errors import import_extra
from .languages import foreign_shares

# The splitter keeps a quotation or an aside whole, so a stray mark would join a paragraph. It is shown none that opens.
_QUOTE = re.compile(r"""((?<=[.!?…。！？])["'”’“»«」』)\]]+|(?<=[.!?] )»(?= |$))|["'`“”„‘’«»「」『』()\[\]{}]""")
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
    pieces = (piece for paragraph in paragraphs_of(text) for piece in _split_paragraph(paragraph, language))
    return [piece.strip() for piece in pieces if any(map(str.isalnum, piece))]


def _split_paragraph(paragraph: str, language: str) -> Iterator[str]:
    unquoted = _QUOTE.sub(lambda mark: "”".rjust(len(mark[0]), "!") if mark[1] else "_", paragraph)
    start = end = 0
    for piece in import_extra("sentencex", "facets").segment(language, unquoted):
        end += len(piece)
        following = paragraph[end : end + 1]
        in_code = piece.endswith((".", "?", "!")) and following.isascii()  # as in Ti.UI, or a link's query
        if following and not in_code and not (piece.endswith("” ") and following.islower()):
            yield paragraph[start:end]
            start = end
    yield paragraph[start:]
