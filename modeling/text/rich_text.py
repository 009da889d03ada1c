"""The words of Atlassian Document Format, the tree in which Jira Cloud's API gives a description."""

from typing import Any

_INLINE = {"text", "mention", "emoji", "inlineCard", "status", "date", "mediaInline", "placeholder"}


def is_rich_text(cell: dict[str, Any]) -> bool:
    return cell.get("type") == "doc" and "content" in cell


def rich_text_words(document: dict[str, Any]) -> str:
    """One line for each paragraph, heading, list item and table cell. Pictures and styles are dropped."""
    pieces: list[str] = []
    waiting: list[Any] = [document]  # a stack, since lists within lists nest deeply
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(node, list):
            waiting += reversed(node)
        elif isinstance(node, dict):
            about = node["attrs"] if isinstance(node.get("attrs"), dict) else {}
            link = about.get("url") if str(node.get("type")).endswith("Card") else None
            edge = "" if str(node.get("type")) in _INLINE else "\n"
            own = node.get("text") or about.get("text") or about.get("title") or link
            waiting += [edge, node.get("content"), edge, own, edge]
    return "\n".join(filter(str.strip, "".join(pieces).split("\n")))
