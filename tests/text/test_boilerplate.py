import json
from itertools import product

import pytest

from keygen2vec.models.boilerplate import Boilerplate, hash_line
from keygen2vec.models.markup import visible_text
from keygen2vec.text.boilerplate import find_boilerplate, find_recurring_lines

PROBLEMS = [
    f"The {thing} {fault}"
    for thing, fault in product(
        ["printer", "laptop", "router", "scanner", "phone", "monitor", "keyboard", "camera"],
        ["will not start", "makes a noise", "is very slow", "shows an error", "gets hot"],
    )
]
FORM = "### Checks\n- [x] I searched for similar tickets\n\n### What happened?\n{}\n\n### Logs\n_No response_"
SIGNATURES = [
    "Sales desk\nNorth building, room 4",
    "Accounts office\nPhone 555 0100",
    "Field service\nOn the road",
]


def stripped(texts):
    return list(map(find_boilerplate(texts).strip, texts))


def test_a_form_leaves_what_was_typed_into_it():
    assert stripped([FORM.format(problem) for problem in PROBLEMS]) == PROBLEMS


def test_notices_greetings_and_signatures_go():
    mail = [
        f"CAUTION: this mail came from outside.\r\nHello,\r\n{problem}\r\nBest regards,\r\n{SIGNATURES[row % 3]}"
        for row, problem in enumerate(PROBLEMS)
    ]
    assert [text.strip() for text in stripped(mail)] == PROBLEMS


def test_a_quoted_reply_goes_but_a_quoted_error_stays():
    quotes = [
        "\nOn 3 May 2024, the desk wrote:\n> {}\n> Thanks",
        "\n-----Original Message-----\nFrom: desk\n\n{}",
        "\nVon: Desk <desk@example.org>\r\nGesendet: Freitag, 3. Mai 2024 10:02\r\nAn: me\r\nBetreff: Re\r\n\r\n{}",
        "\nLe 3 mai 2024, <desk@example.org> a écrit :\r\n\r\n> {}\r\n> Merci",
    ]
    mail = [problem + quotes[row % 4].format(PROBLEMS[row - 1]) for row, problem in enumerate(PROBLEMS)]
    error = "The build stops with:\n> out of memory"
    assert stripped([*mail, error]) == [*PROBLEMS, "The build stops with:\nout of memory"]


def test_a_problem_that_many_report_is_not_boilerplate():
    texts = [f"Cannot log in\n{problem}" for problem in PROBLEMS[:10]] + PROBLEMS[10:] + ["Server down\nAgain"] * 20
    assert not find_boilerplate(texts).drops_lines


def test_an_answer_that_many_give_stays():
    texts = [f"{problem}\n### Component\n{['Billing', 'Search'][row % 2]}" for row, problem in enumerate(PROBLEMS)]
    assert stripped(texts)[:2] == [f"{PROBLEMS[0]}\nBilling", f"{PROBLEMS[1]}\nSearch"]


def test_a_text_of_nothing_but_boilerplate_stays_whole():
    boilerplate = find_boilerplate([FORM.format(problem) for problem in PROBLEMS])
    assert boilerplate.strip(FORM.format("")) == visible_text(FORM.format(""))


def test_lines_are_shown_as_spelt_with_their_share():
    found = find_recurring_lines([FORM.format(problem) for problem in PROBLEMS[:30]] + PROBLEMS[30:])
    assert found.shares["### What happened?"] == 0.75


def test_a_common_statement_stays_beside_a_line_that_is_always_new():
    mail = [f"Hello,\nAbout order {1000 + row}\n{PROBLEMS[row % 8]}.\nThanks,\nThe front desk" for row in range(80)]
    assert stripped(mail)[0] == f"About order 1000\n{PROBLEMS[0]}."


def test_a_notice_goes_from_texts_that_lost_their_line_breaks():
    notice = "This mail came from outside the company, so open its links with care."
    assert stripped([f"{notice} {problem}. Why?" for problem in PROBLEMS]) == [f"{p}. Why?" for p in PROBLEMS]


def test_what_is_saved_strips_alike_and_holds_no_text():
    texts = [FORM.format(problem) for problem in PROBLEMS]
    saved = json.dumps(find_boilerplate(texts).to_dict())
    assert "searched" not in saved
    assert (Boilerplate() | Boilerplate.from_dict(json.loads(saved))).strip(texts[0]) == PROBLEMS[0]


FORWARDS = [
    "FYI, see below\n\n---------- Forwarded message ---------\nFrom: desk\nSubject: Help\n\n{}",
    "Could one of you take this, please?\n-----Original Message-----\nFrom: Kim <kim@example.org>\n\n{}",
    "FW: a customer is waiting\n-----Original Message-----\nFrom: desk\n\n{}",
    "Forwarding this one\nOn 3 May 2024, Kim wrote:\n> {}",
    "The app stops at once\n--- Stack trace ---\nError: {}",
    "Since the build of 2024 it says:\n> {}",
]


@pytest.mark.parametrize("form", FORWARDS)
def test_forwarded_mail_and_traces_are_content_even_among_replies(form):
    replies = [f"{problem}\n-----Original Message-----\nFrom: desk\n\nCase {len(problem)}" for problem in PROBLEMS]
    boilerplate = find_boilerplate(replies)
    assert boilerplate.strip(replies[0]) == PROBLEMS[0]
    assert "billed twice" in boilerplate.strip(form.format("We were billed twice"))


def test_a_trace_that_many_report_stays():
    trace = "java.lang.NullPointerException\nat shop.Cart.total(Cart.java:41)\nat shop.Page.draw(Page.java:7)"
    texts = [f"{problem}\n{trace}" for problem in PROBLEMS[:8]] + PROBLEMS[8:]
    assert stripped(texts) == texts


def test_a_form_in_html_is_found_by_its_lines():
    texts = [f'<div id="{row}">What happened?</div><p>{problem}</p>' for row, problem in enumerate(PROBLEMS)]
    assert stripped(texts) == PROBLEMS


def test_a_long_notice_that_opens_only_three_texts_goes():
    notice = "This report was sent by the nightly monitor, and nobody reads the replies to it. " * 3
    texts = [notice + problem for problem in PROBLEMS[:3]] + PROBLEMS[3:]
    saved = json.loads(json.dumps(find_boilerplate(texts).to_dict()))
    assert list(map(Boilerplate.from_dict(saved).strip, texts)) == PROBLEMS


def test_what_was_stored_without_markup_strips_as_it_did():
    stored = Boilerplate.from_dict({"hashes": [], "quoted_replies": True, "within_lines": False})
    assert stored.strip("<b>Hi</b> " + FORWARDS[1]) == "<b>Hi</b> Could one of you take this, please?"


ENVELOPES = [
    "---------- Forwarded message ---------\nFrom: A <a@example.org>\nDate: 3 Jun, 10:00\nSubject: {}\nTo: Desk",
    "Begin forwarded message:\n\n> From: A\n> Subject: {}\n> Date: 3 June 2024\n> To: Desk\n>",
    "________________________________\nVon: A\nGesendet: 3. Mai 2024 10:02\nAn: Desk\nBetreff: {}",
]


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_forwarded_mail_is_read_as_its_subject_and_body(envelope):
    strip, mail = Boilerplate(markup=True).strip, f"{envelope.format('VPN down')}\n\nNobody can connect."
    assert strip(f"FYI, see below\n\n{mail}") == "VPN down\nNobody can connect."
    assert strip(f"FYI, Oslo again\n\n{mail}") == "FYI, Oslo again\nVPN down\nNobody can connect."


def test_a_form_with_a_subject_is_no_mail():
    form = "Contact form\nProduct: router\nSubject: slow\nDate: since May\nMessage: it stalls at 10:00"
    assert Boilerplate(markup=True).strip(form) == form


@pytest.mark.parametrize("within_lines", [False, True])
def test_stripping_many_texts_is_stripping_each(within_lines):
    boilerplate = Boilerplate(frozenset([hash_line("Thanks.")]), True, within_lines, markup=True)
    texts = ["", "A plain title", "It fails. Thanks.", "It **fails**\nThanks.", "# Heading", "a" * 100_001]
    assert boilerplate.strip_all(texts) == list(map(boilerplate.strip, texts))
