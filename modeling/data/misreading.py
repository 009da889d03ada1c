"""Signs that a source was misread or badly exported. Both `inspect` and `train` warn of them."""

import re
from collections import Counter
from collections.abc import Iterator

from ..errors import option
from .tags import merge_cases

_HTML = re.compile(r"</(?:p|div|span|a|li|td|b|strong)>|<br ?/?>", re.IGNORECASE)
_GARBLED = re.compile("Ã[\x80-\xbf]|â€|\ufffd")  # UTF-8 that was once read as Windows-1252, or lost
_LIST_DEBRIS = re.compile(r"""^[\[{'"<]|[\]}">]$""")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_PLACEHOLDERS = {"nan", "none", "null", "n/a", "na", "-", "#n/a"}


class Misreading:
    """Counts that grow only with the number of tags."""

    def __init__(self) -> None:
        self.texts = self.several_tags = self.html = self.garbled = 0
        self.spellings: Counter[str] = Counter()

    def add(self, text: str, keywords: list[str]) -> None:
        self.spellings.update(keywords)
        self.several_tags += len(keywords) > 1
        self.texts += bool(text)
        self.html += "<" in text and bool(_HTML.search(text))
        self.garbled += not text.isascii() and bool(_GARBLED.search(text))

    def warnings(self) -> Iterator[str]:
        if self.html > self.texts / 10:
            yield f"Texts that hold HTML: {self.html:,}. The markup is read as words, so remove it first."
        if self.garbled:
            yield f"Texts with garbled characters, such as Ã© for é: {self.garbled:,}. Check how they were exported."
        if self.spellings:
            yield from self._tag_warnings(merge_cases(self.spellings))

    def _tag_warnings(self, tags: Counter[str]) -> Iterator[str]:
        once = sum(count == 1 for count in tags.values())
        if not self.several_tags and (joined := _joined_tags(tags, once)):
            yield (
                f'Each cell was read as one tag, such as "{joined[1]}". '
                f"If {'spaces separate' if joined[0] == ' ' else joined[0] + ' separates'} the tags, "
                f"add {option('tag_separator', joined[0])}."
            )
        elif once > tags.total() / 2 and tags.total() >= 20:
            yield f"Most tags are on one row only ({once:,} of {len(tags):,}), and little can be learnt from those."
        if all(map(_NUMBER.fullmatch, tags)):
            yield "Every tag is a number. If these are codes, their names would give better tags and group names."
        if debris := next((tag for tag in tags if _LIST_DEBRIS.search(tag)), None):
            yield f'The tag "{debris}" looks like part of a broken list. Check its cell.'
        if empty := next((tag for tag in tags if tag.casefold() in _PLACEHOLDERS), None):
            yield f'"{empty}" is read as a tag (rows: {tags[empty]:,}). If it means none, empty those cells.'


def _joined_tags(tags: Counter[str], once: int) -> tuple[str, str] | None:
    """A likely separator, and a tag that holds it. The names of classes have capitals, and few words in common."""
    for separator in ("::", "/", "+", " "):
        joined = [tag for tag in tags if separator in tag.strip(separator)]
        if len(joined) > len(tags) / 2:
            parts = {part for tag in tags for part in tag.split(separator)}
            is_lower_case = separator == " " and all(tag == tag.lower() for tag in joined)
            return (separator, joined[0]) if is_lower_case or len(parts) <= len(tags) or once > len(tags) / 2 else None
    return None
