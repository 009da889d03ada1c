"""The components that all pages share."""

import pytest
from browser_support import DESKTOP, PHONE

from keygen2vec.utils.pages import ENVIRONMENT, in_words, percent, with_links

MARKUP = '</script><img src=x onerror="window.ran=1"><!-- pages -->'
ROWS = [("tag 10", 9, 0.5), ("שלום עולם", 1200, None), ("tag 9", 80, 0.999), (MARKUP + "long" * 60, 0, 1e-05)]
SAMPLE = """{% extends "utils/base.html" %}{% import "utils/components.html" as ui %}
{% block title %}{{ title }}{% endblock %}
{% block main %}
{{ ui.figures([("62%", "of the tickets"), ("1 in 20", "would be wrong")]) }}
{{ ui.badge("yes") }} {{ ui.badge("no") }} {{ ui.badge("unsure") }} {{ ui.chips(rows | map("first")) }}
<button class="button primary">Go <kbd>G</kbd></button>
{% call ui.table("Tags", ["Tag", "Tickets", "Right"], numbers=["Tickets", "Right"], sortable=true, find="Find a tag") %}
{% for name, count, share in rows %}
<tr>{{ ui.name_cell(name) }}{{ ui.number_cell(count) }}{{ ui.share_cell(share) }}</tr>
{% endfor %}
{% endcall %}
{% endblock %}"""


@pytest.fixture
def sample(tmp_path):
    page = ENVIRONMENT.from_string(SAMPLE).render(title=MARKUP, rows=ROWS)
    (tmp_path / "page.html").write_text(with_links(page, {"./": "Desk", "trust": "Trust"}, "trust"), encoding="utf-8")
    return (tmp_path / "page.html").as_uri()


def test_a_share_is_never_rounded_to_never_or_always():
    assert list(map(percent, [None, 0, 0.001, 0.5, 0.999, 1])) == ["–", "0%", "<1%", "50%", ">99%", "100%"]
    assert list(map(in_words, [0.01, 0.2, 0.5, 0.8, 0.97])) == [
        "very unlikely (under 1 in 10)",
        "unlikely (2 in 10)",
        "could go either way (5 in 10)",
        "likely (8 in 10)",
        "almost certain (over 9 in 10)",
    ]


@pytest.mark.slow
def test_a_table_is_sorted_and_searched(browser, sample):
    def counts():
        return browser.texts("tbody tr:not([hidden]) td:nth-child(2)")

    browser.open(sample, *DESKTOP)
    browser.click("th button", 2)
    assert counts() == ["80", "9", "0", "1,200"]
    browser.press("Enter")
    assert counts() == ["0", "9", "80", "1,200"]
    browser.click("th button", 0)
    browser.click("[data-find]")
    browser.type("TAG")
    assert counts() == ["80", "9"] and browser.text("[role=status]") == "2 of 4"
    assert browser.text("h1") == MARKUP and browser.js("window.ran") is None
    assert browser.texts("nav [aria-current]") == ["Trust"]
    assert browser.faults() == []


@pytest.mark.slow
def test_the_components_suit_a_phone_in_the_dark_and_the_checker_finds_faults(running_chromium, sample):
    running_chromium.open(sample, *PHONE, dark=True)
    assert running_chromium.faults() == []
    running_chromium.js("document.querySelector('main').innerHTML = '<input style=\"min-width: 200vw\">'")
    found = running_chromium.faults()
    assert [fault.partition(":")[0] for fault in found] == ["label", "the page is wider than the window"]
