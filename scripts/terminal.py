"""Printing users' text so that it stays text."""

import json
import re
from typing import Any

# Control codes and the marks that reverse the reading direction.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, width: int | None = None) -> str:
    """One line that cannot steer the terminal, cut to `width` characters."""
    line = _CONTROLS.sub("\ufffd", " ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def print_json(value: Any, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    print(_CONTROLS.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text))
