"""A text's title: its first line."""

LONGEST_TITLE = 200


def split_title(text: str) -> tuple[str, str]:
    """The first line, or the first words of a long one, and the rest."""
    text = text.strip()
    end = len(text.partition("\n")[0])
    if end > LONGEST_TITLE:
        end = max(text.rfind(" ", LONGEST_TITLE // 2, LONGEST_TITLE), 0) or LONGEST_TITLE
    return text[:end], text[end:]


def title_of(text: str) -> str:
    return split_title(text)[0]
