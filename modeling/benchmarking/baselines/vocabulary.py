"""Words as the paper's baselines see them."""

from collections import Counter
from collections.abc import Iterable

from ...text.words import find_stop_words, split_words


class Vocabulary:
    """The words that a corpus holds twice or more, commonest first."""

    def __init__(self, texts: Iterable[str], *, keep_stop_words: bool = True, limit: int = 50_000) -> None:
        counts = Counter(word for text in texts for word in split_words(text))
        self.stop_words = set() if keep_stop_words else find_stop_words(counts)
        self.use([word for word, count in counts.most_common() if count > 1 and word not in self.stop_words][:limit])

    def use(self, words: list[str]) -> None:
        self.words = words
        self.numbers = {word: number for number, word in enumerate(words)}

    def known(self, text: str) -> list[str]:
        return [word for word in split_words(text) if word in self.numbers]

    def ids(self, text: str) -> list[int]:
        return [self.numbers[word] for word in self.known(text)]
