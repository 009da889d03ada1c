"""The part of a text that is its own: without the forms and notices that it shares with unrelated texts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from ..models.boilerplate import Boilerplate, hash_line
from ..text.titles import LONGEST_TITLE, split_title

SHORT_TITLE = 12  # characters, as in "Help" or "Hello all,"
FEWEST_SHARING = 3

_WHOLE_SENTENCES = re.compile(r".*(?:[.!?:\]]\s|[。！？])")


@dataclass(frozen=True)
class Cleaner:
    """Strips recurring lines, and notices that open several texts on the line of their own words."""

    lines: Boilerplate = Boilerplate()
    notices: dict[str, tuple[int, str]] = field(default_factory=dict)  # hash of its start -> its length and hash

    @classmethod
    def learn(cls, texts: Sequence[str]) -> "Cleaner":
        from ..text.boilerplate import find_boilerplate

        openings = defaultdict(set)
        for text in texts:
            if len(line := text.partition("\n")[0]) > LONGEST_TITLE:
                openings[hash_line(line[:LONGEST_TITLE])].add(line)
        notices = {}
        for start, lines in openings.items():
            shared = _WHOLE_SENTENCES.match(commonprefix(list(lines))) if len(lines) >= FEWEST_SHARING else None
            # One text that is the notice alone shows that it is a message, which the others repeat and add to.
            if shared and LONGEST_TITLE <= shared.end() < min(map(len, lines)):
                notices[start] = (shared.end(), hash_line(shared[0]))
        return cls(find_boilerplate(texts), notices)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Cleaner":
        return cls(Boilerplate.from_dict(saved["lines"]), saved["notices"])

    def to_dict(self) -> dict[str, Any]:
        return {"lines": self.lines.to_dict(), "notices": self.notices}

    def strip(self, text: str) -> str:
        if self.notices and (notice := self.notices.get(hash_line(text[:LONGEST_TITLE]))):
            length, digest = notice
            if hash_line(text[:length]) == digest and text[length:].strip():
                text = text[length:]
        return whole_characters(self.lines.strip(text))

    def preview(self, text: str) -> str:
        """The title that is left, and for a short one what follows."""
        title, body = split_title(self.strip(text))
        return " ".join((title if len(title) >= SHORT_TITLE else title + body[:LONGEST_TITLE]).split())


def whole_characters(text: str) -> str:
    """Half an emoji, as a cut JSON string has, stops both SQLite and tokenizers."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def plain(text: str) -> str:
    """Texts that are equal in this form are identical."""
    return " ".join(text.casefold().split())
