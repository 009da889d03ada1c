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


def gist_of(answer):
    """What a triage folder must still say of a ticket, as JSON holds it."""
    return {
        "fields": {name: field["value"] for name, field in answer.fields.items()},
        "tag": answer.tags[0]["tag"],
        "closest": answer.shortlist[0].id,
        "topic": answer.topic.name,
        "actions": [[action.kind, action.value] for action in answer.actions],
    }
