"""Words and stop words, in any language."""

from collections import Counter

import regex

OPENING_CHARACTERS = 2_000
LONGEST_WORD = 40
LANGUAGE_SHARE = 0.02  # a language is present if its stop words are this share of all words

# Scripts that are written without spaces give overlapping runs of letters in place of words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?V1)[\p{{L}}--[{_UNSPACED}]](?:[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]++[+#]*|[+#]++)|[\p{{Katakana}}ー]{{2,}}"
)
_LETTER_RUN = regex.compile(r"\p{Han}{2}|(?:[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}](?<!\p{M})\p{M}*+){3}")
_NOT_PROSE = regex.compile(r"https?://\S++|</?[a-z][^<>]*+>|\b\w{1,6}n['’]t\b|(?<=\w)['’](?:s|ve|ll|re)\b")


def split_words(text: str) -> list[str]:
    """The lower-case words of a text's opening, without links and markup. `c++` and `c#` stay whole."""
    text = _NOT_PROSE.sub(" ", text[:OPENING_CHARACTERS].lower())
    words = [word for word in _WORD.findall(text) if len(word) <= LONGEST_WORD]
    return words if text.isascii() else words + _LETTER_RUN.findall(text, overlapped=True)


def find_stop_words(counts: Counter[str]) -> set[str]:
    """The stop words of each language that the corpus seems to hold."""
    import stopwordsiso

    lists = [stopwordsiso.stopwords(language) for language in sorted(stopwordsiso.langs())]
    chosen: set[str] = set()

    def newly_covered(words: set[str]) -> int:
        return sum(counts[word] for word in words - chosen)

    while newly_covered(best := max(lists, key=newly_covered)) > LANGUAGE_SHARE * counts.total():
        chosen |= best
    return chosen
