"""The questions in a Stack Exchange `Posts.xml`."""

import html
import logging
import re
from collections.abc import Iterator
from typing import IO, Any
from xml.parsers import expat

from ...errors import UserError
from .. import limits
from ..cells import check_depth

logger = logging.getLogger(__name__)
QUESTION = "1"
CHUNK_BYTES = 1 << 20

# Bodies are sanitised HTML, in which every `<` opens a tag.
_BLOCK_TAG = re.compile(r"</?(?:p|br|hr|li|ul|ol|pre|blockquote|div|h[1-6]|table|tr|td|th|dd|dt)\b[^<>]*+>", re.I)
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*+>")


def html_to_text(markup: str) -> str:
    text = html.unescape(_TAG.sub("", _BLOCK_TAG.sub("\n", markup)))
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def read(stream: IO[bytes], name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    others = 0
    for post in _posts(stream):
        if post.get("PostTypeId") == QUESTION:
            yield post | {"Body": html_to_text(post.get("Body", "")), "Tags": post.get("Tags", "")}
        else:
            others += 1
    if others:
        logger.info(f"{name}: read the questions, and passed over {others:,} answers and other posts.")


def _posts(stream: IO[bytes]) -> Iterator[dict[str, str]]:
    posts: list[dict[str, str]] = []
    depth = unparsed = 0

    def start(element: str, attributes: dict[str, str]) -> None:
        nonlocal depth, unparsed
        if depth == 0 and element.lower() != "posts":
            raise UserError(
                f"it holds <{element[:40]}>, not <posts>. Of XML files, only a Stack Exchange Posts.xml is read."
            )
        depth, unparsed = depth + 1, 0
        check_depth(depth)
        if element == "row":
            posts.append(attributes)

    def end(element: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse_doctype(*declaration: Any) -> None:  # entities can only be declared in one
        raise UserError("it has a DOCTYPE, which no Stack Exchange dump has. Remove it: entities are never expanded.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse_doctype
    chunk = stream.read(CHUNK_BYTES)
    while chunk:
        following = stream.read(CHUNK_BYTES)
        unparsed += len(chunk)
        if unparsed > limits.RECORD_CHARACTERS:
            raise UserError(f"a post has over {limits.RECORD_CHARACTERS:,} bytes. Shorten or remove it.")
        try:
            parser.Parse(chunk, not following)
        except UserError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
            raise UserError(f"it is not whole, valid XML ({error}). Unpack or download it again.") from error
        yield from posts
        posts.clear()
        chunk = following
