"""Taking forms, signatures and quoted mail out of a text. It needs only the standard library."""

import re
from dataclasses import asdict, astuple, dataclass
from hashlib import blake2b
from operator import or_
from typing import Any

# A bare ">" also quotes error messages in Markdown, so only a quote that a mail program introduced counts.
_QUOTED_REPLY = re.compile(
    r"\n(?=[^\n]{0,200}(?:@|\d:\d\d|\d{4}|wrote|schrieb|écrit|escribió))[^\n]{1,200}[:：]\s{1,8}(?<=\n)>.*(?:\n>.*)*"
)
_ORIGINAL_MESSAGE = re.compile(r"\n(?:-{3,9} ?[^\W\d][\w '’]{3,40}-{3,9}|_{10,80})\s{1,8}\w{2,12} ?[:：] ?\S(?s:.*)")
# Outlook's "From: ..., Sent: ..., To: ..., Subject: ...", in any language: a sender, a time, and more such fields.
_MAIL_HEADERS = re.compile(
    r"\n\*?\w{2,12} ?[:：][^\n@]{0,100}@.{1,100}\n\*?[\w ]{2,12}[:：].{0,60}\d:\d\d.{0,20}"
    r"(?:\n\*?\w{1,12} ?[:：].*){2}(?s:.*)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])")


def plain_line(line: str) -> str:
    """A line without the case, spacing and quote marks in which its copies differ."""
    return " ".join(line.lstrip("> \t").casefold().split())


def hash_line(line: str) -> str:
    return blake2b(plain_line(line).encode(errors="replace"), digest_size=8).hexdigest()


def split_sentences(line: str) -> list[str]:
    """Pieces that join to make `line` again."""
    return _SENTENCE_END.split(line)


def without_quoted_replies(text: str) -> str:
    """`text` less the earlier mail that it quotes. A forward with no words of its own stays whole."""
    own = _ORIGINAL_MESSAGE.sub("", _QUOTED_REPLY.sub("", text) if "\n>" in text else text)
    own = _MAIL_HEADERS.sub("", own) if "@" in own else own
    return own if own.strip() else text


@dataclass(frozen=True)
class Boilerplate:
    """What to take out of texts before a model reads them. `find_boilerplate` learns it from a corpus.

    Args:
        hashes: of the lines to drop. The lines themselves are not kept, so that a shared model does not show them.
        quoted_replies: whether to drop the earlier mail that a reply quotes.
        within_lines: whether to drop single sentences too, for exports that have lost their line breaks.
    """

    hashes: frozenset[str] = frozenset()
    quoted_replies: bool = False
    within_lines: bool = False

    @classmethod
    def from_dict(cls, saved: dict[str, Any] | None) -> "Boilerplate":
        fields: dict[str, Any] = saved | {"hashes": frozenset(saved["hashes"])} if saved else {}
        return cls(**fields)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"hashes": sorted(self.hashes)}

    def __bool__(self) -> bool:
        return bool(self.hashes) or self.quoted_replies

    def __or__(self, other: "Boilerplate") -> "Boilerplate":
        return Boilerplate(*map(or_, astuple(self), astuple(other)))

    def strip(self, text: str) -> str:
        """`text` without its boilerplate. One that holds none, or nothing else, comes back as it is."""
        if not self or ("\n" not in text and not self.within_lines):
            return text
        own = without_quoted_replies(text) if self.quoted_replies else text
        lines = [line for line in own.split("\n") if line.strip()]
        kept = self._unknown(lines)
        if self.within_lines:
            kept = [rest for line in kept if (rest := "".join(self._unknown(split_sentences(line)))).strip()]
        return "\n".join(kept) if kept and kept != lines else own

    def _unknown(self, pieces: list[str]) -> list[str]:
        return [piece for piece in pieces if hash_line(piece) not in self.hashes]
