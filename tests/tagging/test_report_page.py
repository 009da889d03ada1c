from dataclasses import replace

import pytest
from browser_support import DESKTOP, PHONE
from tracker_support import later_tickets, with_fields

from keygen2vec import load_model, report_tags, save_tag_report

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)> שלום " + "long" * 45


@pytest.fixture(scope="module")
def report(routing_model):
    later = [row | {"text": f"{MARKUP}\n{row['text']}"} for row in with_fields(later_tickets(), seed=1)]
    return report_tags(load_model(routing_model), later)


def show(browser, report, folder, size=DESKTOP):
    save_tag_report(report, folder / "trust.html")
    browser.open((folder / "trust.html").as_uri(), *size)


def test_it_opens_with_the_answer_and_gives_reasons_and_mistakes(browser, report, tmp_path):
    show(browser, report, tmp_path)
    assert "component" in browser.text(".answer") and "priority" not in browser.text(".answer")
    assert "get their component" in browser.text(".figures")
    browser.click("[data-find]")
    browser.type("URG")
    browser.click('[aria-label="Tags"] tbody tr:not([hidden]) summary')
    (row,) = browser.texts('[aria-label="Tags"] tbody tr:not([hidden])')
    assert "urgent" in row and "People gave" in row and "<img src=x" in row
    assert browser.faults() == []


def test_it_sorts_by_verdict(browser, report, tmp_path):
    show(browser, report, tmp_path)
    browser.click('[aria-label="Tags"] thead th:nth-child(2) button')
    verdicts = browser.texts('[aria-label="Tags"] .badge')
    in_order = sorted(verdicts, key=["yes", "unsure", "no"].index)
    assert len(set(verdicts)) > 1 and verdicts in (in_order, in_order[::-1])


@pytest.mark.parametrize(
    "changes", [{}, {"tags": [], "wrong": None}, {"tags": [], "fields": [], "wrong": None, "documents": 0}]
)
def test_it_fits_a_phone(browser, report, changes, tmp_path):
    show(browser, replace(report, **changes), tmp_path, PHONE)
    browser.js("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert browser.faults() == []
