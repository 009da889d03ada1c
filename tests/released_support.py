"""Where the things that the releases stored lie. tests/released/README.md describes them."""

import json
from pathlib import Path

RELEASED = Path(__file__).with_name("released")


def expected(folder, name="expected.json"):
    return json.loads((folder / name).read_bytes())


def released(pattern):
    return sorted(RELEASED.glob(pattern))


def short_name(path):
    return "-".join(path.relative_to(RELEASED).parts)
