"""The desk in real browsers, used as a triage lead would."""

import pytest
from browser_support import DESKTOP, PHONE
from triage_support import ticket

from keygen2vec import build_index, load_model
from keygen2vec.serving.service import Service

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=window.ran=1>"
AWKWARD = f"התנור לא עובד {MARKUP} {'long' * 90}\n`</script>{MARKUP}`\n" + "A line of a log.\n" * 200


class Lead:
    """Each step waits until the page has its answer."""

    def __init__(self, browser, client, size=DESKTOP, **options):
        self.browser, self.client = browser, client
        browser.open(str(client.base_url), *size, **options)
        self.settle()

    def settle(self):
        self.browser.wait("document.body?.ariaBusy === 'false'")

    def press(self, *keys):
        for key in keys:
            self.browser.press(key)
            self.settle()

    def click(self, selector, nth=0):
        self.browser.click(selector, nth)
        self.settle()

    def enter(self, text, key="Enter"):
        self.browser.type(text)
        self.press(key)

    @property
    def open_id(self):
        return self.browser.text("#own .facts bdi")

    def decisions(self):
        return self.client.get("/decisions").json()["results"]


def test_the_queue_is_worked_by_keyboard_alone(browser, folder, serving):
    service = Service(folder)
    with serving(service) as client:
        lead = Lead(browser, client)
        assert (browser.text("#waiting"), lead.open_id) == ("3 tickets waiting", "260")
        assert "in 10" in browser.text("#reasons-0") and "because of" in browser.text("#fields")
        assert browser.texts("#review mark") == ["again"] and browser.faults() == []
        own, beside, fields = map(browser.box, ["#own", "#beside", "#fields"])
        assert own["top"] == beside["top"] and own["bottom"] < fields["top"] < browser.box("#bar")["top"]

        lead.press("n")
        assert service.index.decisions() == [("260", "253", False)] and lead.open_id == "260"
        assert browser.text("#duplicate bdi") != "253"
        lead.press("u", "d")
        assert service.index.decisions() == [("260", "253", True)] and lead.open_id == "259"

        lead.press("a")
        accepted = lead.decisions()[0]
        assert accepted["fields"]["team"] == ticket(259)["team"] and accepted["tags"] == ticket(259)["keywords"][1:]

        lead.press("c")
        lead.enter("area/nuclear")
        assert lead.decisions()[0]["fields"]["area/*"] == "area/nuclear"
        assert browser.text("#waiting") == "No ticket is waiting"
        lead.press("u", "u")
        assert lead.open_id == "259" and [each["ticket"] for each in lead.decisions()] == ["260"]

        browser.reload()
        lead.settle()
        lead.click("#decided summary")
        lead.click("#decisions button")
        assert lead.open_id == "260" and lead.decisions() == service.index.decisions() == []


def test_a_second_press_never_decides_a_ticket_unseen(running_chromium, folder, serving):
    with serving(Service(folder)) as client:
        lead = Lead(running_chromium, client)
        running_chromium.on("#accept", "[node.click(), node.click()]")
        lead.settle()
        assert [each["ticket"] for each in lead.decisions()] == ["260"]


def test_a_key_opens_the_desk_and_the_pages_that_it_leads_to(browser, service, serving):
    with serving(service, api_key="secret") as client:
        lead = Lead(browser, client)
        lead.enter("wrong")
        assert browser.text("#failure") == "That API key is wrong."
        lead.enter("secret")
        lead.enter("my mower keeps stopping: 0x80070005", "Control+Enter")
        assert "T-1" in browser.text("#shortlist li") and MARKUP in browser.text("#beside")
        assert "keeps stopping" in browser.texts("#review mark") and browser.texts("#topic bdi")
        assert browser.js("window.ran") is None and browser.faults() == []
        browser.errors[:] = [error for error in browser.errors if "401" not in str(error)]

        for place, name in ((1, "Topics"), (2, "Trust"), (0, "Desk")):
            browser.click(".pages a", place)
            browser.wait_for_page(f"document.querySelector('.pages [aria-current]')?.textContent === '{name}'")
        lead.settle()
        assert browser.js("!document.getElementById('paste').hidden")


def test_a_search_is_filtered_and_its_tickets_are_read(running_chromium, folder, serving):
    browser, word = running_chromium, ticket(1)["text"].split()[0]
    with serving(Service(folder)) as client:
        lead = Lead(browser, client)
        lead.press("/")
        lead.enter(word)
        assert len(browser.texts("#results li")) > 10
        lead.click("#filters summary")
        browser.page.fill("#until", "2024-03-31")
        browser.page.select_option("#column", "priority")
        browser.page.fill("#value", "low")
        lead.press("Enter", "j")
        found = [ticket(int(name)) for name in browser.texts("#results .soft bdi:first-child")]
        assert all(row["priority"] == "low" and row["date"] < "2024-04" for row in found)
        assert lead.open_id == found[1]["id"] and browser.faults() == []


def test_awkward_tickets_fit_a_phone_and_stay_text(running_chromium, folder, serving):
    browser = running_chromium
    with serving(Service(folder)) as client:
        columns = {"url": "javascript:window.ran=1"}
        client.put("/documents/a%2Fb%3F", json={"text": AWKWARD, "keywords": [MARKUP * 4], "columns": columns})
        lead = Lead(browser, client, PHONE, touch=True, dark=True)
        assert lead.open_id == "a/b?" and browser.on("#own .title", "getComputedStyle(node).direction") == "rtl"
        assert browser.faults() == [] and browser.js("window.ran") is None and browser.texts("#review a") == []
        assert browser.box("#accept")["bottom"] <= PHONE[1]
        lead.click("#accept")
        assert MARKUP * 4 in lead.decisions()[0]["tags"]


def test_an_index_with_no_tags_and_no_dates_is_linked_from_a_search(running_chromium, trained_model, tmp_path, serving):
    texts = ["the kiln cracks pots", "the kiln cracks my pots", "yeast and dough"]
    build_index(
        load_model(trained_model), [{"id": f"k{n}", "text": text} for n, text in enumerate(texts)], tmp_path / "i"
    ).close()
    service = Service(trained_model, tmp_path / "i")
    with serving(service) as client:
        lead = Lead(running_chromium, client)
        lead.click("#show-search")
        lead.enter("k1")
        lead.press("d")
        assert service.index.decisions() == [("k1", "k0", True)] and running_chromium.faults() == []
        lead.click("#links button")
        assert service.index.decisions() == []
