import pytest
from browser_support import find_browser
from playwright.sync_api import expect, sync_playwright

CRASH = "Mower blade engine stalls with error 0x80070005 `<img src=x onerror=window.ran=1>`"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.mark.slow
def test_a_pasted_ticket_gets_three_answers_as_plain_text(service, serving):
    with serving(service, api_key="secret") as client, sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=find_browser("chromium"), args=QUIET).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(str(client.base_url))
        page.get_by_label("Paste a ticket").fill(CRASH)
        page.get_by_role("button").click()
        expect(page.get_by_role("alert")).to_contain_text("needs its API key", timeout=30_000)
        page.keyboard.type("secret\n")
        expect(page.locator("#tags li").first).to_contain_text("machine", timeout=30_000)
        expect(page.locator("#duplicates")).to_contain_text("T-1: Mower blade")
        expect(page.locator("#duplicates")).to_contain_text("<img src=x onerror=window.ran=1>")
        expect(page.locator("#topic")).to_contain_text(service.assigner.assign([CRASH])[0].name)
        assert page.evaluate("window.ran") is None
        assert set(requests) == {f"{client.base_url}/", f"{client.base_url}/triage"}
