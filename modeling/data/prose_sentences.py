"""Rule-based sentence splitting, fast enough for a whole corpus."""

import re
import unicodedata

_ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft gen col lt sgt capt maj adm sen rep gov rev hon jr sr vs v cf ca approx fig vol pp "
    "jan feb aug sept oct nov dec"
)
# A title, an initial or a dotted short form (U.S., e.g.) just before a full stop.
_SHORT_FORM = re.compile(rf"(?<![\w'’])(?:{'|'.join(_ABBREVIATIONS.split())}|[^\W\d]|ph\.d)$", re.IGNORECASE)
_END = re.compile(r"""(?<![.!?…])([.!?…।؟]+)(?:["'”’»)\]]| ''(?= ))*(?: |$)|[。！？]+[”」』）]*""")
_WRAP_WIDTHS = range(40, 133)


def _paragraphs(text: str) -> list[str]:
    """A line is a paragraph, unless it stops only because the next word would not have fitted."""
    paragraphs: list[str] = []
    for block in re.split(r"\n\s*\n", "\n".join(text.splitlines())):
        lines = [" ".join(words) for line in block.split("\n") if (words := line.split())]
        width = max(map(len, lines), default=0)
        for previous, line in zip(["", *lines], lines, strict=False):
            was_full = len(previous) + len(line.partition(" ")[0]) >= 0.8 * width
            if previous and width in _WRAP_WIDTHS and was_full and not line.startswith(("- ", "* ", "#")):
                paragraphs[-1] += " " + line
            else:
                paragraphs.append(line)
    return paragraphs


def split_sentences(text: str) -> list[str]:
    """The sentences of a raw text, in order, with runs of white space made single spaces."""
    sentences = []
    has_capitals = not text.islower()
    for paragraph in _paragraphs(unicodedata.normalize("NFC", text)):
        start = 0
        for end in _END.finditer(paragraph):
            following = paragraph[end.end() : end.end() + 1]
            before = paragraph[max(0, end.start() - 10) : end.start()]
            if has_capitals and following.islower():
                continue
            if end[1] == "." and (_SHORT_FORM.search(before) or (before.endswith(" No") and following.isdigit())):
                continue
            sentences.append(paragraph[start : end.end()].strip())
            start = end.end()
        sentences.append(paragraph[start:].strip())
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]
