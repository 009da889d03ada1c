"""A small tracker whose labels follow from its texts, with a recorded duplicate every twentieth ticket."""

import random
from datetime import datetime, timedelta
from string import ascii_lowercase

from support import PRESET_CHANGES, TOPICS

from keygen2vec import Document

TINY = {"preset": "fast", "config": PRESET_CHANGES["fast"]}  # `train`'s arguments, but for `backbone=tiny_backbone`
TEAMS = {"cooking": "Kitchen", "code": "Platform", "garden": "Outdoors"}
FILLERS = ["how", "do", "i", "the", "my", "why", "is", "with"]  # or the tickets of a tag would pass for copies
FIRST_DAY = datetime(2024, 1, 1, 9)


def ticket(number):
    """Its `area/*` label and its `team` are its topic's, and its `priority` is random. All are open."""
    is_duplicate = number % 20 == 0
    chance = random.Random(number - 7 * is_duplicate)
    topic = chance.choice(list(TOPICS))
    tag = chance.choice(list(TOPICS[topic]))
    own = ["".join(chance.choices(ascii_lowercase, k=4)) for _ in range(5)]
    words = chance.sample(TOPICS[topic][tag].split(), 3) + chance.sample(FILLERS, 4)
    return {
        "id": str(number),
        "text": " ".join(words[:2] + own[:2]) + "\n" + " ".join(words + own[2:] + ["again"] * is_duplicate),
        "keywords": [f"area/{topic}", tag],
        "date": f"{FIRST_DAY + timedelta(days=number):%Y-%m-%dT%H:%M:%SZ}",
        "author": f"user{number % 17}",
        "team": TEAMS[topic],
        "priority": random.Random(f"priority {number}").choice(["low", "normal", "high"]),
        "duplicate_of": str(number - 7) if is_duplicate else None,
    }


def tickets(count=240, first=1):
    return [ticket(number) for number in range(first, first + count)]


def as_filed(rows):
    """Before anyone has looked at them."""
    return [row | {"keywords": [], "team": None, "priority": None, "duplicate_of": None} for row in rows]


def documents(rows):
    own = ("team", "priority", "duplicate_of")
    return [
        Document(
            *map(row.get, ("id", "text", "keywords", "date")),
            {name: row[name] for name in own},
            row["author"],
            row.get("closed"),
        )
        for row in rows
    ]
