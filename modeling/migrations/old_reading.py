"""How releases 0.1 and 0.2 read texts, where that differs from text/.

Their checkpoints keep only a hash of their examples, so only these rules can tell which tags and tokens they meant.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import regex

from ..models.boilerplate import Boilerplate, without_any_mail
from ..text.boilerplate import SAMPLE_TEXTS, count_lines
from ..text.sampling import sample_texts
from ..text.sentences import paragraphs_of

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED = rf"(?V1)[\p{{L}}--[{_UNSPACED}]](?:[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]++[+#]*|[+#]++)"
_NOT_PROSE = regex.compile(r"https?://\S++|</?[a-z][^<>]*+>|\b\w{1,6}n['’]t\b|(?<=\w)['’](?:s|ve|ll|re)\b")

_ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft gen col lt sgt capt maj adm sen rep gov rev hon jr sr vs v cf ca approx fig vol pp "
    "jan feb aug sept oct nov dec"
)
# A title, an initial or a dotted short form (U.S., e.g.) just before a full stop.
_SHORT_FORM = re.compile(rf"(?<![\w'’])(?:{'|'.join(_ABBREVIATIONS.split())}|[^\W\d]|ph\.d)$", re.IGNORECASE)
_END = re.compile(r"""(?<![.!?…])([.!?…।؟]+)(?:["'”’»)\]]| ''(?= ))*(?: |$)|[。！？]+[”」』）]*""")


def words_of_0_1(text: str) -> list[str]:
    text = _NOT_PROSE.sub(" ", text[:2000].lower())
    words = [word for word in regex.findall(_SPACED + r"|[\p{Katakana}ー]{2,}", text) if len(word) <= 40]
    runs = r"\p{Han}{2}|(?:[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}](?<!\p{M})\p{M}*+){3}"
    return words + regex.findall(runs, text, overlapped=True)


def stop_words_of_0_1(counts: Counter[str]) -> set[str]:
    import stopwordsiso

    lists = [stopwordsiso.stopwords(language) for language in sorted(stopwordsiso.langs())]
    chosen: set[str] = set()

    def newly_covered(words: set[str]) -> int:
        return sum(counts[word] for word in words - chosen)

    while newly_covered(best := max(lists, key=newly_covered)) > 0.02 * counts.total():
        chosen |= best
    return chosen


def sentences_of_0_1(text: str) -> list[str]:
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


def boilerplate_of_0_2(texts: Sequence[str]) -> Boilerplate:
    """It read markup as words, and took forwarded mail and common stack traces for boilerplate."""
    sample = list(dict.fromkeys(sample_texts(texts, SAMPLE_TEXTS)))
    found = count_lines(sample, list(map(without_any_mail, sample)), is_trace=lambda line: False)
    return replace(found.boilerplate, markup=False)
