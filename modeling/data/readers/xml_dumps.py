"""The questions in a Stack Exchange `Posts.xml`, Bugzilla's bugs and Zendesk's tickets."""

import logging
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from ...errors import UserError
from ...models.markup import html_lines
from .. import limits
from ..cells import check_depth

logger = logging.getLogger(__name__)
QUESTION = "1"


def read(stream: IO[bytes], name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    others = 0
    for element in _records(stream):
        if element.tag == "bug":
            yield _fields(element) | {"description": element.findtext("long_desc/thetext", "")}  # its first comment
        elif element.tag == "ticket":
            yield _fields(element) | {"tags": element.findtext("current-tags", "").split()}
        elif (post := element.attrib).get("PostTypeId") == QUESTION:
            yield post | {"Body": html_lines(post.get("Body", "")), "Tags": post.get("Tags", "")}
        else:
            others += 1
    if others:
        logger.info(f"{name}: read the questions, and passed over {others:,} answers and other posts.")


def _fields(record: Element) -> dict[str, Any]:
    """Its plain fields. Those that share a name become a list."""
    fields: dict[str, list[str]] = {}
    for field in record:
        if not len(field):
            fields.setdefault(field.tag.replace("-", "_"), []).append(field.text or "")
    return {name: texts[0] if len(texts) == 1 else texts for name, texts in fields.items()}


class _Counted:
    """A stream that refuses to give one record more than the limit."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.in_record, self.is_empty = stream, 0, True

    def read(self, size: int) -> bytes:
        # The parser starts an unfinished element again with each chunk, so the chunks of a long one grow.
        chunk = self.stream.read(max(size, self.in_record))
        self.in_record, self.is_empty = self.in_record + len(chunk), self.is_empty and not chunk
        if self.in_record > limits.RECORD_CHARACTERS:
            raise UserError(f"a post has over {limits.RECORD_CHARACTERS:,} bytes. Shorten or remove it.")
        return chunk


def _records(stream: IO[bytes]) -> Iterator[Element]:
    """The children of the root, one at a time."""
    source = _Counted(stream)
    opened: list[Element] = []
    try:
        for event, element in iterparse(source, ("start", "end")):
            if event == "start":
                opened.append(element)
                check_depth(len(opened))
                if opened[0].tag.lower() not in ("posts", "bugzilla", "tickets"):
                    raise UserError(
                        f"it holds <{element.tag[:40]}>, not <posts>, <bugzilla> or <tickets>. "
                        "Of XML files, only Stack Exchange's Posts.xml, Bugzilla's and Zendesk's are read."
                    )
            elif opened.pop() is element and len(opened) == 1:
                source.in_record = 0
                yield element
                opened[0].clear()
    except UserError:
        raise
    except DefusedXmlException as error:
        raise UserError("it declares entities, which are never expanded. Remove its DOCTYPE.") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        if not source.is_empty:
            raise UserError(f"it is not whole, valid XML ({error}). Unpack or download it again.") from error
