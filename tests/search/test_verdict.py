"""The relation of a match, the tracker's state as it stood, and people's decisions."""

import json

import pytest
from vector_support import WordModel

from keygen2vec import Decision, Document, Filter, Index, UserError, build_index, find_duplicates

CRASH = "Saving a draft loses the attachments\nAfter I save a draft and reopen it, every attached file is gone."
REWORDED = "Attachments vanish from a saved draft\nI save the draft, reopen it, and each attached file is gone."
AGAIN = "Saved draft loses its attachments\nEvery attached file is gone after I save a draft and reopen it."


def ticket(name, text, date, **more):
    return {"id": name, "text": text, "date": date} | more


@pytest.fixture
def tracker(index_of, tickets):
    """An index of some tickets, after 40 unrelated ones from 2020."""

    def build(*rows, **options):
        old = [ticket(row["id"], row["text"], f"2020-01-01T10:{n:02}:00Z") for n, row in enumerate(tickets(40))]
        return index_of([*old, *rows], **options)

    return build


def verdict(hit):
    return hit.id, hit.relation, hit.reason, hit.likely


def test_there_is_always_a_shortlist_and_at_most_one_mark(tracker):
    index = tracker(ticket("a", CRASH, "2024-01-01"), ticket("b", CRASH, "2024-01-02"))
    far, near = (index.match_one(text, date="2024-01-03", top_k=3) for text in ("violin lessons", CRASH))
    assert [(hit.relation, hit.likely) for hit in far] == [("similar", False)] * 3
    assert [(hit.relation, hit.likely) for hit in near] == [
        ("duplicate", True),
        ("duplicate", False),
        ("similar", False),
    ]


@pytest.mark.parametrize(
    ("older", "newer", "words"),
    [
        ("iOS: add swipe to lists\nAs designed.", "Android: add swipe to lists\nAs designed.", "Android, iOS"),
        ("Translate the help pages into Danish", "Translate the help pages into Dutch", "Dutch, Danish"),
        (f"{CRASH}\nPlatform: iOS", f"{CRASH}\nPlatform: Android", "Android, iOS"),
        ("add dark mode to the widget app", "add dark mode to the watch app", "watch, widget"),
    ],
)
def test_a_swapped_name_or_tag_makes_a_sibling(tracker, older, newer, words):
    index = tracker(ticket("a", older, "2024-01-01T10:00Z", author="ada", tags=["widget"]))
    hit = index.match_one(newer, date="2024-01-01T10:02Z", author="ada")[0]
    assert verdict(hit) == ("a", "sibling", f"differs in: {words}", False)


def test_the_word_i_is_no_name(tracker):
    index = tracker(ticket("a", "App crashes when I attach a photo", "2024-01-01"))
    assert index.match_one("Android app crashes when attaching a photo", date="2024-02-01")[0].relation != "sibling"


@pytest.mark.parametrize(("module", "relation"), [("payments", "sibling"), ("goefence", "duplicate")])
def test_a_template_filled_again_is_a_sibling_but_a_mended_typo_is_not(tracker, module, relation):
    steps = " ".join(f"Step {word} must pass before release." for word in CRASH.split())
    form = "Build the {} module with gradle\n" + steps
    index = tracker(ticket("a", form.format("geofence"), "2024-01-01T10:00Z", author="ada"))
    assert index.match_one(form.format(module), date="2024-01-01T10:02Z", author="ada")[0].relation == relation


def test_one_authors_batch_are_siblings_but_one_form_sent_twice_is_a_duplicate(tracker):
    index = tracker(ticket("a", CRASH, "2024-01-01T10:00Z", author="ada"))
    other = "Show a spinner while saving a draft\nA draft with attachments takes a while to save."
    batch, resent, edited = (
        index.match_one(text, date="2024-01-01T10:02Z", author="ada")[0] for text in (other, CRASH, f"{CRASH} Thanks!")
    )
    assert verdict(batch) == ("a", "sibling", "filed by one author in one batch", False)
    assert verdict(resent) == verdict(edited) == ("a", "duplicate", "sent twice within 3 min", True)
    assert edited.probability >= index.likely


@pytest.mark.parametrize(
    ("title", "reason"),
    [
        ("Update the changelog for 3.{}", "the same title each release: 3.4, 3.3"),
        ("Rotate the signing keys", "the same title 3 times before"),
    ],
)
def test_a_chore_that_comes_round_is_recurring(tracker, title, reason):
    texts = [f"{title.format(n)}\nFollow the steps in the wiki, and tell the team." for n in range(5)]
    rows = [ticket(f"c{n}", texts[n], f"2024-0{n}-01", closed=f"2024-0{n}-03", author="ada") for n in (1, 2, 3)]
    hits = tracker(*rows).match_one(texts[4], date="2024-04-01", author="ada", top_k=3)
    assert verdict(hits[0]) == ("c3", "recurring", reason, False)
    assert {hit.relation for hit in hits} == {"recurring"}
    assert find_duplicates(WordModel(), rows) == []


def test_a_title_that_people_have_linked_is_no_chore(tracker):
    rows = [ticket(f"c{n}", CRASH, f"2024-0{n}-01", closed=f"2024-0{n}-03", duplicate_of="c1") for n in (1, 2, 3)]
    assert verdict(tracker(*rows).match_one(CRASH, date="2024-04-01")[0]) == ("c1", "duplicate", "the same text", True)


def test_a_machine_written_title_is_no_evidence(tracker):
    bodies = [
        "NullPointerException in Avatar.scale: no picture",
        "SocketTimeout in Courier.track",
        "Heap space exhausted",
    ]
    rows = [ticket(f"x{n}", f"Automatic error report\n{body}", f"2024-01-0{n + 1}") for n, body in enumerate(bodies)]
    index = tracker(*rows)
    new, known = index.match_one("Automatic error report\nDuplicateKey in Newsletter.subscribe", date="now"), bodies[1]
    assert all(
        hit.relation == "similar" and hit.probability < 0.05 for hits in (new, *index.match(rows)) for hit in hits
    )
    again = index.match_one(f"Automatic error report\n{known} again", date="2024-01-04")[0]
    assert again.id == "x1" and again.probability > 0.2
    assert find_duplicates(WordModel(), rows) == []


def test_a_match_is_the_groups_original_with_its_state_at_the_time(tracker):
    index = tracker(
        ticket("a", REWORDED, "2024-01-01", closed="2024-03-01", resolution="Fixed", team="x"),
        ticket("b", CRASH, "2024-01-10", closed="2024-01-20", resolution="Duplicate", duplicate_of="a", team="y"),
    )

    def first(date, **options):
        hit = index.match_one(f"{CRASH} Help!", date=date, **options)[0]
        return hit.id, hit.via, hit.open, hit.resolution

    assert first("2024-01-15") == ("b", None, True, None)
    assert first("2024-02-01") == ("a", "b", True, None)
    assert first("2024-04-01") == first("now") == first(None) == ("a", "b", False, "Fixed")
    assert first("now", only=Filter(columns={"team": "y"})) == ("b", None, False, "Duplicate")
    assert "b" not in [hit.id for hit in index.match_one(CRASH)]


def test_no_later_fact_reaches_a_score(tracker):
    rows = [
        ticket("a", CRASH, "2024-01-01", author="ada"),
        ticket("b", REWORDED, "2024-01-02", author="bob"),
        ticket("c", "Printer jams", "2024-01-03", author="eve", closed="2024-01-04"),
    ]
    query, index = ticket("q", AGAIN, "2024-02-01", author="bob"), tracker(*rows)

    def answer(date=query["date"]):
        hits = index.match([Document("q", AGAIN, date=date, author="bob")])[0]
        return [(hit.id, hit.score, hit.probability, hit.relation, hit.open, hit.resolution) for hit in hits]

    before, later = answer(), answer("2024-06-01")
    index.add(
        [
            rows[0] | {"closed": "2024-03-01", "resolution": "Fixed"},
            rows[1] | {"closed": "2024-02-02", "duplicate_of": "a"},
            query | {"closed": "2024-02-03", "duplicate_of": "a"},
            *(ticket(f"n{n}", AGAIN, "2024-02-05", author="bob", closed="2024-02-06", duplicate_of="a") for n in "123"),
        ]
    )
    index.link("a", "c")
    assert answer() == before
    assert answer("2024-06-01") != later


def test_an_open_ticket_and_one_that_draws_duplicates_rank_higher(tracker):
    def first(a, b, *more):
        index = tracker(ticket("a", CRASH, "2022-01-01", **a), ticket("b", CRASH, "2022-01-02", **b), *more)
        return index.match_one(REWORDED, date="2024-01-01")[0].id

    assert first({}, {}) == "b"
    assert first({}, {"closed": "2022-01-03"}) == "a"
    assert first({}, {}, ticket("d", "Files lost", "2022-02-01", duplicate_of="a")) == "a"


def test_without_dates_of_closing_the_status_says_what_is_open(tracker):
    index = tracker(ticket("a", CRASH, "2024-01-01", Status="Done"), ticket("b", REWORDED, "2024-01-01", Status="New"))
    assert [hit.open for hit in index.match_one(CRASH, top_k=3)] == [False, True, None]


DUPLICATE, RELATES = {"name": "Duplicate", "outward": "duplicates"}, {"name": "Relates", "outward": "relates to"}
ISSUE_LINKS = [
    {"type": RELATES, "outwardIssue": {"key": "T0-1"}},
    {"type": DUPLICATE, "inwardIssue": {"key": "T0-2"}},
    {"type": DUPLICATE, "outwardIssue": {"key": "17"}},
]


@pytest.mark.parametrize(
    "cells",
    [
        {"dupe_of": 17},
        {"Duplicate of": "#17"},
        {"duplicate_of": "https://tracker.example/show_bug.cgi?id=17"},
        {"Outward issue link (Duplicate)": ["", "17"], "Outward issue link (Blocker)": "T0-1"},
        {"fields.issuelinks": ISSUE_LINKS},
        {"fields.issuelinks": json.dumps(ISSUE_LINKS)},
    ],
)
def test_links_are_read_as_exports_have_them(tracker, cells):
    rows = [ticket("17", REWORDED, "2024-01-01"), ticket("18", CRASH, "2024-01-02") | cells]
    hit = tracker(*rows).match_one(CRASH)[0]
    assert (hit.id, hit.via) == ("17", "18")
    assert tracker(*rows, duplicate_of="").match_one(CRASH)[0].id == "18"


def test_links_in_a_circle_still_have_one_original(tracker):
    rows = [ticket(a, f"{CRASH} {a}", "2024-01-01", duplicate_of=b) for a, b in ("ab", "bc", "ca", ("d", "a, b"))]
    assert len({hit.id for hit in tracker(*rows).match_one(CRASH)} & set("abcd")) == 1


def test_a_decision_lasts_until_it_is_undone_or_its_document_is_erased(index_of):
    rows = [
        ticket(*row) for row in (("a", REWORDED, "2024-01-01"), ("b", CRASH, "2024-01-02"), ("c", AGAIN, "2024-01-03"))
    ]
    index = index_of(rows)

    def shortlists():
        return ["".join(sorted(hit.id for hit in hits)) for hits in (index.match(rows)[2], index.match_one(CRASH))]

    index.link("a", "b"), index.link("c", "a"), index.link("a", "c", duplicate=False)
    for rebuild in (
        index.refit,
        lambda: build_index(WordModel(), rows, index.folder).close(),
        lambda: index.put("c", "x"),
    ):
        rebuild()
        assert index.decisions() == [Decision("b", "a", True), Decision("c", "a", False)]
        assert shortlists() == ["", "ac"]
    assert verdict(index.match(rows)[1][0]) == ("a", "duplicate", "a person linked them", True)
    assert (index.unlink("b", "a"), index.unlink("b", "a"), shortlists()) == (True, False, ["b", "abc"])
    index.remove("c")
    assert index.decisions() == []
    for pair, message in (("ac", "no document with the id c"), ("aa", "Both ids")):
        with pytest.raises(UserError, match=message):
            index.link(*pair)


def test_a_refusal_overrules_the_trackers_link_and_a_row_number_keeps_no_decision(index_of):
    index = index_of([{"id": "a", "text": REWORDED}, {"id": "b", "text": CRASH, "duplicate_of": "a"}])
    index.link("a", "b", duplicate=False)
    assert [hit.id for hit in index.match_one(CRASH)] == ["b", "a"]
    numbered = index_of([REWORDED, CRASH])
    numbered.link("0", "1")
    assert len(numbered.match_one(CRASH)) == 1
    build_index(WordModel(), ["violin", "tulip"], numbered.folder).close()
    assert len(numbered.match_one("tulip")) == 2


@pytest.mark.parametrize("duplicate", [True, False])
def test_the_ranker_learns_from_enough_decisions(index_of, tickets, duplicate):
    rows = tickets(150)
    index = index_of(rows, duplicate_of="")
    before = index.match(rows[-1:])[0][0].probability
    for number in range(4, 120, 5):  # each fifth rewords an earlier one, and the one before it has no original
        if number < 25:
            index.link(rows[number - 1]["id"], index.match([rows[number - 1]])[0][0].id, duplicate=False)
        index.link(rows[number]["id"], rows[number]["duplicate_of"], duplicate=duplicate)
    index.close()
    with Index(index.folder) as index:
        after = index.match(rows[-1:])[0][0].probability
    assert after > before + 0.1 if duplicate else after < before / 2
