"""The rules by which release 0.1 split sentences. Its checkpoints resume only on the very examples that they gave."""

import re

from ..text.sentences import paragraphs_of

_ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft gen col lt sgt capt maj adm sen rep gov rev hon jr sr vs v cf ca approx fig vol pp "
    "jan feb aug sept oct nov dec"
)
# A title, an initial or a dotted short form (U.S., e.g.) just before a full stop.
_SHORT_FORM = re.compile(rf"(?<![\w'’])(?:{'|'.join(_ABBREVIATIONS.split())}|[^\W\d]|ph\.d)$", re.IGNORECASE)
_END = re.compile(r"""(?<![.!?…])([.!?…।؟]+)(?:["'”’»)\]]| ''(?= ))*(?: |$)|[。！？]+[”」』）]*""")


def split_as_released(text: str) -> list[str]:
    sentences = []
    has_capitals = not text.islower()
    for paragraph in paragraphs_of(text):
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
