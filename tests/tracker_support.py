"""A small tracker with known faults in its tags."""

import random
from datetime import date, timedelta

from support import make_documents


def make_tickets(count=600, seed=0, first_day=0):
    """`make_documents` with dates, and with more tags:

    `urgent` is random, `kitchen` comes with every cooking tag, `Slow_Cooker` is a second spelling, `legacy` goes with
    "mower" in the first 200 days only, and `fresh` with "2 4 6" on days 570 to 599 only.
    """
    chance, tickets = random.Random(seed), []
    for day, document in enumerate(make_documents(count, seed), first_day):
        text, tags = document["text"], document["keywords"]
        tags = ["Slow_Cooker" if tag == "slow cooker" and day % 5 == 0 else tag for tag in tags]
        tags += ["urgent"] if chance.random() < 0.4 else []
        tags += ["kitchen"] if document["topic"] == "cooking" else []
        tags += ["legacy"] if day < 200 and "mower" in text else []
        if 570 <= day < 600 and day % 2:
            text, tags = "2 4 6 " + chance.choice("abcdef"), ["fresh"]
        tickets.append(
            {"id": f"T-{day}", "text": text, "keywords": tags, "date": str(date(2020, 1, 1) + timedelta(day))}
        )
    return tickets


def later_tickets(count=400):
    return make_tickets(count, seed=1, first_day=600)


def with_fields(tickets, seed=0):
    """Gives each an `author`, a `component` that the text tells, an `assignee` that the author tells, and a random
    `priority`. `Gone` had all of Ann's tickets until day 300. The tags `T-…` are a family that the text tells.
    """
    chance, routed = random.Random(seed), []
    for ticket in tickets:
        author = chance.choice(["ann-author", "bob-author"])
        has_left = int(ticket["id"][2:]) >= 300
        fields = {
            "author": author,
            "component": "Kitchen" if "kitchen" in ticket["keywords"] else "Rest",
            "assignee": "Eve" if author == "bob-author" else "Max" if has_left else "Gone",
            "priority": chance.choice(["low", "low", "low", "high", None]),
            "keywords": [*ticket["keywords"], "T-code" if "C++" in ticket["keywords"] else "T-other"],
        }
        routed.append(ticket | fields)
    return routed
