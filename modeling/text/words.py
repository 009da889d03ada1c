"""Words and stop words, in any language."""

import re
from collections import Counter

import regex

OPENING_CHARACTERS = 2_000
LONGEST_WORD = 40
LANGUAGE_SHARE = 0.02  # a language is present if its stop words are this share of all words

# Scripts that are written without spaces are cut into words by dictionary.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = rf"[[{UNSPACED}]&&[\p{{L}}\p{{M}}]]++"
_UNSPACED_RUN = regex.compile(_RUN, regex.V1)
_SPACED = rf"(?V1)[\p{{L}}--[{UNSPACED}]](?:[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]++[+#]*|[+#]++)"
_WORD = regex.compile(f"{_SPACED}|{_RUN}")
_HAN = regex.compile(r"\p{Han}+")
_ASCII_WORD = re.compile(r"[a-z](?:[a-z0-9]+[+#]*|[+#]+)")  # the same on ASCII text, and faster
_NOT_PROSE = regex.compile(r"https?://\S++|</?[a-z][^<>]*+>|\b\w{1,6}n['’]t\b|(?<=\w)['’](?:s|ve|ll|re)\b")
_NOT_PROSE_SIGNS = ("://", "<", "'", "’")
# Alone, a kana or a Thai letter is an ending or a scrap. A Chinese character can be a word.
_UNSPACED_WORD = regex.compile(r"\p{Han}|..")


def whole_characters(text: str) -> str:
    """Half an emoji, as a cut JSON string has, stops SQLite, ICU and tokenizers. It becomes a question mark."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def split_words(text: str, limit: int | None = OPENING_CHARACTERS) -> list[str]:
    """The lower-case words of a text's first `limit` characters, in order, without links and markup.

    `c++` and `c#` stay whole. Numbers and single letters are left out.
    """
    text = text[:limit].lower()
    if any(sign in text for sign in _NOT_PROSE_SIGNS):
        text = _NOT_PROSE.sub(" ", text)
    words = _ASCII_WORD.findall(text) if text.isascii() else [w for run in _WORD.findall(text) for w in _cut(run)]
    return [word for word in words if len(word) <= LONGEST_WORD]


def space_words(text: str) -> str:
    """`text` with spaces around each word of a script that has none, for tools that split at spaces."""
    return text if text.isascii() else _UNSPACED_RUN.sub(lambda run: f" {' '.join(_dictionary_words(run[0]))} ", text)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word or number of `text` starts and ends, in any script."""
    from icu4py.breakers import WordBreaker

    spans, start = [], 0
    # ICU's own offsets count UTF-16 units, and it refuses half an emoji.
    for piece in WordBreaker(whole_characters(text), "und"):
        if any(map(str.isalnum, piece)):
            spans.append((start, start + len(piece)))
        start += len(piece)
    return spans


def _cut(run: str) -> list[str]:
    if not _UNSPACED_RUN.match(run):
        return [run]
    return [word for word in _dictionary_words(run) if _UNSPACED_WORD.match(word)]


def _dictionary_words(run: str) -> list[str]:
    """ICU leaves most names in simplified Chinese as single characters, which jieba joins."""
    if _HAN.fullmatch(run) and b"?" not in run.encode("gb2312", "replace"):
        import rjieba

        return rjieba.cut(run)
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, "und"))


def find_stop_words(counts: Counter[str]) -> set[str]:
    """The stop words of each language that the corpus seems to hold.

    A product's name can be some language's stop word, so any but English must do without its commonest.
    """
    import stopwordsiso

    lists = [stopwordsiso.stopwords(language) for language in sorted(stopwordsiso.langs())]
    english = stopwordsiso.stopwords("en")
    chosen: set[str] = set()

    def newly_covered(words: set[str]) -> int:
        doubted = 0 if words == english else 1
        return sum(sorted((counts[word] for word in words - chosen), reverse=True)[doubted:])

    while newly_covered(best := max(lists, key=newly_covered)) > LANGUAGE_SHARE * counts.total():
        chosen |= best
    return chosen
