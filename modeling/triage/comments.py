"""The bot's one comment on a ticket. A user's text in it stays text."""

import re
import unicodedata
from zlib import crc32

from ..data.document import Document

MARK = "<!-- keygen2vec -->"  # neither tracker shows it
TITLE_LENGTH = 150
# Neither says "duplicate of", which GitHub takes for a command.
SUGGESTED = """This looks like #{id}: {title}

If it is the same problem, please follow that issue, and add there whatever is new.

_An automatic suggestion. If it is wrong, a maintainer can delete it, and it will not come back._"""
CONFIRMED = """A maintainer found that this is the same problem as #{id}: {title}

Please follow that issue, and add there whatever is new."""


def duplicate_comment(original: Document, *, confirmed: bool) -> str:
    template = CONFIRMED if confirmed else SUGGESTED
    return f"{MARK}\n\n{template.format(id=int(original.id), title=as_code(original.title))}"


def as_code(text: str) -> str:
    """A code span, the one place in Markdown where no mention, link, emoji or tag comes alive."""
    line = "".join(char for char in " ".join(text.split()) if _is_shown(char))
    if len(line) > TITLE_LENGTH:
        line = line[: TITLE_LENGTH - 1] + "…"
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}"


def digest(body: str) -> int:
    """By which the log knows a comment, and whether it was edited, without holding its text."""
    return crc32("".join(body.split()).encode(errors="replace"))


def _is_shown(char: str) -> bool:
    """Not a control code, nor a mark that reverses the reading direction. Persian and emoji need the joiners."""
    return unicodedata.category(char) not in ("Cc", "Cf", "Cs") or char in "\u200c\u200d"
