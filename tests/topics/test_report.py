"""The report in real Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from vector_support import WordModel, themed

from keygen2vec.topics import layout
from keygen2vec.topics.clusters import cluster_documents

MARKUP = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><a href="x">%{x}<br>{{ 7*7 }}<!--'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


@contextmanager
def opened(browser, folder, documents, *, title="Documents", clusters=None):
    """The report's page, which must raise no error and load nothing but itself."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "LANDMARKS", 100)
        cluster_documents(WordModel(), documents, clusters=clusters).save(folder, title=title)
    page = browser.new_page(viewport={"width": 1300, "height": 700}, offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#summary")).to_contain_text("document")
    yield page
    page.close()
    assert (requests, errors) == ([(folder / "report.html").as_uri()], [])


def coloured_points(page):
    return page.evaluate("document.getElementById('map').data.slice(1).map(trace => trace.x.length)")


def hover(page, row):
    point, box = page.evaluate(f"map.toPixels({row})"), page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + point["left"], box["y"] + point["top"])
    expect(page.locator("#tooltip")).to_be_visible()


def test_filters_hover_and_zoom_on_a_webgl_map(browser, tmp_path):
    with opened(browser, tmp_path, themed([800, 500, 300]), clusters=3) as page:
        summary = page.locator("#summary")
        expect(summary).to_have_text("1,600 documents in 3 groups")
        assert page.evaluate("map.type") == "scattergl"
        assert page.locator(".group .name").all_inner_texts() == ["about espresso", "about tulip", "about violin"]
        assert page.locator(".group .size").all_inner_texts() == ["800", "500", "300"]

        page.locator(".group").nth(1).click()
        page.locator(".group").nth(2).click(modifiers=["Shift"])
        expect(summary).to_contain_text("Showing 800 of")
        assert coloured_points(page) == [0, 500, 300]
        page.fill("#tag", "About Violin")
        expect(summary).to_contain_text("Showing 300 of")
        page.fill("#search", "ITEM1400 violin")
        expect(summary).to_contain_text("Showing 1 of")
        assert coloured_points(page) == [0, 0, 1]
        assert page.locator("#documents mark").all_inner_texts() == ["violin", "violin", "item1400"]

        hover(page, 1400)
        expect(page.locator("#tooltip .text")).to_have_text("the violin violin item1400")
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#chosen")).to_contain_text("id d1400")

        start = page.evaluate("map.toPixels(1400)")
        box = page.locator("#map").bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + start["left"] + 30, box["y"] + start["top"] - 20, steps=3)
        page.mouse.up()
        moved = {"left": start["left"] + 30, "top": start["top"] - 20}
        assert page.evaluate("map.toPixels(1400)") == pytest.approx(moved, abs=1)

        width = "document.getElementById('map').layout.xaxis.range.reduce((low, high) => high - low)"
        before = page.evaluate(width)
        page.mouse.wheel(0, -200)
        page.wait_for_function(f"() => {width} < {0.95 * before}")
        assert page.evaluate("map.toPixels(1400)") == pytest.approx(moved, abs=1)  # zooms about the pointer
        page.click("#zoom-reset")
        page.click("#clear")
        expect(summary).to_have_text("1,600 documents in 3 groups")
        assert page.evaluate(width) == pytest.approx(before)


def test_users_markup_stays_text_in_a_report_of_one_document(browser, tmp_path):
    documents = {"id": [MARKUP], "text": [MARKUP], "keywords": [["<b>bold</b>", MARKUP]]}
    with opened(browser, tmp_path, documents, title=MARKUP) as page:
        hover(page, 0)
        for place in ("h1", "#tooltip .text", "#documents .text", ".example", "#documents .chip >> nth=1"):
            expect(page.locator(place)).to_have_text(MARKUP)
        expect(page.locator(".label")).to_contain_text("<b>bold</b>")
        page.fill("#search", "(<img")
        expect(page.locator("#documents")).to_have_text("No document matches.")
        page.fill("#search", "7*7")
        expect(page.locator("#documents mark")).to_have_text("7*7")
        assert page.locator("img, a, b").count() == 0
        assert page.evaluate("window.ran") is None
