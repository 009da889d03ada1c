"""A text's title: its first line."""

LONGEST_TITLE = 200
BODY_SHARE = 0.25  # with fewer bodies than this, a corpus is one of titles
SHORT_TITLE = 12  # characters, as in "Help" or "Hello all,"


def split_title(text: str) -> tuple[str, str]:
    """The first line, or the first words of a long one, and the rest."""
    text = text.strip()
    end = len(text.partition("\n")[0])
    if end > LONGEST_TITLE:
        end = max(text.rfind(" ", LONGEST_TITLE // 2, LONGEST_TITLE), 0) or LONGEST_TITLE
    return text[:end], text[end:]


def title_of(text: str) -> str:
    return split_title(text)[0]


def preview_of(text: str) -> str:
    """The title on one line, and for a short one what follows."""
    title, body = split_title(text)
    return " ".join((title if len(title) >= SHORT_TITLE else title + body[:LONGEST_TITLE]).split())
