"""The page in real browsers."""

import csv
import io
from datetime import date, timedelta

import pytest
from browser_support import DESKTOP, PHONE
from vector_support import WordModel, themed

from keygen2vec import cluster_documents
from keygen2vec.topics.edits import read_edits

pytestmark = pytest.mark.slow

MARKUP = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><a href="x">%{x}<br>{{ 7*7 }}<!--'
SPECIAL = [
    "my cat won’t eat",
    "the application of money",
    "a Café crème, s'il vous plaît",
    "eat the Straße",
    "我的iPhone手机坏了",
    "=1+1 is c++;=2+2\n- a bullet; --i",
]


def tickets():
    """Five themes over 300 days. Falcons are all recent, and every text but the special ones has a body."""
    documents = themed([120, 90, 60, 40, 30])
    for row, text in enumerate(SPECIAL):
        documents["text"][row] = f"espresso espresso espresso {text}"
    for row in range(len(SPECIAL), 340):
        documents["text"][row] += "\n" + "\n".join([documents["text"][row]] * 4)
    for row, tags in enumerate(documents["keywords"]):
        tags += ["even"] * (row % 2 == 0) + ["third"] * (row % 3 == 0)
    documents["id"][10] = "money:10"
    days = [row * 7 % 300 if row < 310 else 299 - row % 10 for row in range(340)]
    documents["date"] = [str(date(2024, 1, 1) + timedelta(day)) for day in days]
    documents["status"] = ["open" if row % 4 == 0 else "closed" for row in range(340)]
    documents["reporter"] = [f"person{row}@example.org" for row in range(340)]
    return documents


def save(folder, documents, *, clusters=None, title=None, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("keygen2vec.topics.report.LANDMARKS", 100)
        cluster_documents(WordModel(), documents, clusters=clusters).save(folder, title=title, **options)
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return save(tmp_path_factory.mktemp("report"), tickets(), clusters=5)


@pytest.fixture
def page(browser, report):
    browser.open(report, 1400, 800)
    return browser


@pytest.fixture
def phone(running_chromium, report):
    running_chromium.open(report, 390, 720, touch=True)
    yield running_chromium
    assert running_chromium.errors == []


def shown(page):
    return page.js("list.rows.length")


def place_of(page, name):
    point, box = page.js(f"map.toPixels(data.ids.indexOf({name!r}))"), page.box("canvas")
    return box["x"] + point["left"], box["y"] + point["top"]


def downloaded(page, button):
    page.js("void (URL.createObjectURL = (file) => ((window.file = file), '#'))")
    page.js("void (HTMLAnchorElement.prototype.click = () => null)")
    page.click(button)
    return bytes(page.js("file.bytes().then((bytes) => [...bytes])")).decode()


def edit(page, entry, *, name=None, into=None):
    page.click(f"[data-key='edit {entry}']")
    if name:
        page.type(name)
    else:
        page.on("#edit-target", f"[node.value = {into}, node.dispatchEvent(new Event('change'))]")
        page.on("#editor .primary", "node.focus()")
    page.press("Enter")
    page.wait("!byId('editor').open")


def has_focus(page, selector, nth=0):
    return page.on(selector, "node === document.activeElement", nth)


def test_the_tree_filters_by_group_and_sub_group(page):
    assert page.text("h1") == "Topics from 2024-01-01 to 2024-10-26"
    assert page.text("#summary") == "340 documents in 5 groups"
    assert page.texts(".group .size") == ["120", "90", "60", "40", "30"]
    page.click(".group", 1)
    assert page.text("#summary") == "Showing 90 of 340 documents, in 1 group"
    page.click(".group", 2, holding="Shift")
    assert page.text("#summary") == "Showing 150 of 340 documents, in 2 groups"
    assert page.js("[...map.byGroup].map(([{id}, rows]) => [id, rows.length]).sort()") == [[1, 90], [2, 60]]

    assert page.box(".sub")["height"] == 0
    page.click(".toggle")
    page.click(".sub")
    assert 0 < shown(page) == int(page.text(".sub .size")) < 120


def test_the_keyboard_reaches_everything_and_keeps_its_place(page):
    page.js("addEventListener('keydown', (event) => (window.swallowed = event.defaultPrevented))")
    page.on("#documents .document", "node.focus()")
    page.press("Control+c")
    assert page.js("swallowed") is False
    page.press("Enter")
    assert len(page.texts(".document.open")) == 1
    page.press("Escape")
    assert page.texts(".document.open") == []
    for _ in range(1 + len(page.texts("#documents .document:first-of-type .chip"))):
        page.press("Tab")
    assert has_focus(page, "#documents .document", 1)

    page.on("#more", "node.focus()")
    page.press("Enter")
    assert has_focus(page, "#documents .document", 30)
    page.on("#documents .chip", "node.focus()", 1)
    tag = page.js("document.activeElement.textContent")
    page.press("Enter")
    assert page.texts(".pill") == [f"tag: {tag} ×"]
    assert has_focus(page, "#documents-heading")
    page.on("#clear", "node.focus()")
    page.press("Enter")
    assert has_focus(page, "#search") and shown(page) == 340


def test_search_finds_whole_words_and_phrases_in_any_spelling(page):
    cases = {
        "cat": ["cat"],
        "money": ["money"],
        "appl*": ["appl"],
        "won't": ["won’t"],
        "CAFE creme": ["Café", "crème"],
        "s’il": ["s'il"],
        "strasse": ["Straße"],
        '"eat the"': ["eat the"],
        "“my cat”": ["my cat"],
        "手机 iphone": ["iPhone", "手机"],
        "c++": ["c++"],
        "money:10": [],
    }
    for query, marks in cases.items():
        page.fill("#search", query)
        assert (shown(page), page.texts("#documents mark")) == (1, marks), query
    for query in ('"the eat"', "appl", "d1 d2"):
        page.fill("#search", query)
        assert shown(page) == 0, query


def test_a_card_far_down_opens_where_it_is_and_keeps_the_ring(page):
    page.click("#documents .document", 18)
    page.on("#documents .document", "node.scrollIntoView({block: 'center'})", 22)
    top, name = page.box("#documents .document", 22)["top"], page.js("data.ids[list.rows[22]]")
    page.click("#documents .document", 22)
    assert page.box("#documents .document", 22)["top"] == pytest.approx(top, abs=1.5)
    assert [f"id {name} " in text for text in page.texts(".document.open")] == [True]

    other = page.box("#documents .document", 21)
    page.mouse((other["x"] + 30, other["bottom"] - 5))
    ring = page.box("#ring")
    assert (ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2) == pytest.approx(place_of(page, name), abs=1)


def test_a_chip_gives_the_count_that_it_shows(page):
    for tag, count in (("even", 170), ("third", 57)):
        page.click("#top-tags .chip", page.texts("#top-tags .chip").index(f"{tag} {count}"))
        assert shown(page) == count
    page.fill("#tag", "About Violin")
    assert shown(page) == 10


def test_an_empty_result_names_the_filter_that_hides_the_matches(page):
    page.click(".group", 2)
    page.fill("#search", "cat")
    assert page.texts(".nothing button") == [
        "Remove “search: cat” to see 60 documents",
        "Remove “group: about violin” to see 1 document",
    ]
    page.click(".nothing button", 1)
    assert shown(page) == 1


def test_the_map_moves_and_says_when_matches_are_out_of_view(page):
    page.fill("#search", "item300")
    x, y = map(round, place_of(page, "d300"))
    page.mouse((x, y))
    assert "item300" in page.text("#tooltip .text")
    page.mouse("down", "up")
    assert "id d300" in page.text("#reader")
    page.press("Escape")
    assert page.on("#reader", "node.hidden")

    page.mouse((x, y), "down", (x + 10, y - 5), (x + 30, y - 20), "up")
    assert place_of(page, "d300") == pytest.approx((x + 30, y - 20), abs=1)
    page.wheel((x + 30, y - 20), -100)
    page.wait("map.camera.zoom > 1")
    assert place_of(page, "d300") == pytest.approx((x + 30, y - 20), abs=1.5)  # it zooms about the pointer

    page.js("map.look({x: data.x[list.rows[0]], y: data.y[list.rows[0]], zoom: 30})")
    page.fill("#search", "tulip")
    page.wait("!byId('out-of-view').hidden")
    assert page.text("#out-of-view") == "90 of 90 matches out of view. Show all"
    page.click("#out-of-view")
    page.wait("byId('out-of-view').hidden")


def test_a_dot_is_painted_where_its_document_lies(page):
    page.fill("#search", "item300")
    (x, y), box = place_of(page, "d300"), page.box("canvas")
    pixel = page.js(f"[...map.painter.pen.getImageData({x - box['x']}, {y - box['y']}, 1, 1).data]")
    assert pixel[:3] == pytest.approx([0xDC, 0x4B, 0x5A], abs=30) and pixel[3] > 190


@pytest.mark.parametrize("query", ["espresso", "item1*", "cat"])
def test_no_label_covers_a_match(page, query):
    def covered():
        labels = "[...byId('labels').children].filter((node) => node.style.visibility === 'visible')"
        boxes, frame = page.js(f"{labels}.map((node) => node.getBoundingClientRect().toJSON())"), page.box("canvas")
        assert boxes
        return sum(
            box["left"] - 3 < frame["x"] + dot["left"] < box["right"] + 3
            and box["top"] - 3 < frame["y"] + dot["top"] < box["bottom"] + 3
            for dot in page.js("list.rows.map((row) => map.toPixels(row))")
            for box in boxes
        )

    assert covered() > 0
    page.fill("#search", query)
    assert covered() == 0


def test_edits_in_the_page_show_at_once_and_reach_the_next_run(browser, tmp_path):
    model, documents, name = WordModel(), tickets(), 'Café: "no" #1 \\ <b>'
    mine = "# ask Ada\nrename:\n  2: Strings  # for now\nseed:\n  'Ice: old': [glacier]\nexclude: ['item*']\n"
    (tmp_path / "edits.yaml").write_text(mine)
    first = cluster_documents(model, documents, clusters=5, edits=tmp_path / "edits.yaml")
    first.save(tmp_path, draw_map=False)
    assert "ask Ada" not in (tmp_path / "report.html").read_text()
    sub = first.clusters[0].subclusters[0].id

    browser.open((tmp_path / "report.html").as_uri(), *DESKTOP)
    edit(browser, "group 1", name=name)
    assert has_focus(browser, "[data-key='edit group 1']")
    browser.click(".toggle")
    edit(browser, f"sub {sub}", name="Beans")
    edit(browser, "group 2", into=0)
    browser.click("#edits li button", 2)
    browser.click(".group", 4)
    edit(browser, "group 4", into=1)
    browser.reload()
    assert browser.texts(".group .name") == ["0 about espresso", f"1 {name}", "2 Strings", "3 Ice: old"]
    assert (shown(browser), browser.text(".chart:not(.rising) .name")) == (120, name)
    assert browser.faults() == []

    (tmp_path / "edits.yaml").write_text(downloaded(browser, "#save-edits"), encoding="utf-8")
    second = cluster_documents(model, documents, follow=tmp_path)
    assert [group.name for group in second.clusters[:4]] == ["about espresso", name, "Strings", "Ice: old"]
    assert [group.size for group in second.clusters] == [120, 120, 60, 40, 0]
    assert {own.id: own.name for own in second.clusters[0].subclusters}[sub] == "Beans"
    second.save(tmp_path, draw_map=False)
    kept = read_edits(tmp_path / "edits.yaml")
    assert (kept.rules.seed, kept.rules.exclude) == ({"Ice: old": ["glacier"]}, ["item*"])
    assert kept.comments == ("# ask Ada", "# 2: Strings  # for now")


def test_axe_finds_no_fault_in_any_state(page):
    assert page.faults() == []
    page.fill("#search", "item300")
    page.mouse(place_of(page, "d300"), "down", "up")
    assert page.faults() == []
    page.click(".pencil")
    assert page.faults() == []


@pytest.mark.parametrize(("size", "dark"), [(DESKTOP, True), (PHONE, False)])
def test_long_and_right_to_left_texts_fit(running_chromium, tmp_path, size, dark):
    documents = tickets()
    documents["text"] = [f"הזמנה לא הגיעה {text} {'long' * 80}" for text in documents["text"]]
    documents["keywords"] = [[f"الطابعة {tags[1]} {'wide' * 30}"] for tags in documents["keywords"]]
    running_chromium.open(save(tmp_path, documents, title="דוח " * 60) + "#q=הזמנה&group=0", *size, dark=dark)
    running_chromium.click("#documents .document")
    assert running_chromium.on(".open .text", "getComputedStyle(node).direction") == "rtl"
    assert running_chromium.faults() == running_chromium.errors == []


def test_rising_topics_come_first_and_dates_and_columns_filter(page):
    assert page.texts(".chart .name")[:2] == ["about falcon", "about espresso"]
    assert page.text(".chart.rising .note").startswith("▲ 30 since")
    assert page.on(".chart.rising .bars", "[node.firstChild.title, node.lastChild.style.getPropertyValue('--share')]")[
        0
    ].startswith("From 2024-01-01: 0 of")
    page.click(".chart.rising")
    assert shown(page) == 30 and has_focus(page, ".chart.rising")
    page.click("#clear")

    assert page.texts("#column option") == ["status"]  # nothing else is a category, so no address is passed on
    assert "example.org" not in page.text("#data")
    assert page.texts(".value") == ["closed255 · 75%", "open85 · 25%"]
    page.click(".value", 1)
    for name, day in (("from", "2024-02-05"), ("to", "2024-03-04")):
        page.on(f"#{name}", f"[node.value = {day!r}, node.dispatchEvent(new Event('input'))]")
    page.wait("location.hash.includes('to=')")
    table = tickets()
    rows = zip(table["date"], table["status"], strict=True)
    assert shown(page) == sum("2024-02-05" <= day <= "2024-03-04" and status == "open" for day, status in rows) > 0


def test_a_link_or_a_reload_restores_the_view(page):
    page.click(".group", 1)
    page.click(".value", 0)
    page.fill("#search", '"the tulip"')
    page.click("#zoom-in")
    page.click("#documents .document", 1)
    origin = "document.querySelector('.open .origin').textContent"
    state = f"[byId('summary').textContent, byId('search').value, map.camera.zoom, {origin}]"
    before, link = page.js(state), page.js("location.href")
    assert before[:3] == ["Showing 67 of 340 documents, in 1 group", '"the tulip"', 1.6]
    page.reload()
    assert page.js(state) == before
    page.open(link, 1400, 800)
    assert page.js(state) == before

    page.js(
        "void (location.hash = 'group=99&tag=no&where=a%3Db&rising=x&from=soon&map=x&doc=none&by=x&edit=merge+1+9')"
    )
    page.wait("list.rows.length === 0")


def test_the_chosen_documents_download_as_a_safe_table(page):
    page.click(".group", 0)
    content = downloaded(page, "#download")
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(content.removeprefix("\ufeff")))}
    assert content.startswith("\ufeff") and len(rows) == 120
    assert rows["d2"]["text"].endswith(SPECIAL[2]) and rows["d5"]["text"].endswith("c++;'=2+2\n- a bullet; --i")
    assert (rows["d4"]["cluster"], rows["d4"]["date"], rows["d4"]["status"]) == ("0", "2024-01-29", "open")


def test_users_markup_stays_text_in_a_report_of_one_document(browser, tmp_path):
    documents = {"id": [MARKUP], "text": [MARKUP], "keywords": [["<b>bold</b>", MARKUP]], "<i>": [MARKUP]}
    browser.open(save(tmp_path, documents, title=MARKUP, by="<i>"), 1400, 800)
    browser.mouse(place_of(browser, MARKUP), "down", "up")
    for place in ("h1", "#tooltip .text", "#reader .text", "#documents .text", ".value .name"):
        assert browser.text(place) == MARKUP
    assert "%{x}" in browser.text(".example")
    browser.fill("#search", "7*7")
    assert browser.texts("#documents mark") == ["7*7"]
    assert browser.texts("img, a, b, i") == []
    assert browser.js("window.ran ?? null") is None


@pytest.mark.parametrize("size", [(390, 720), (720, 390)])
def test_on_a_phone_no_pane_is_cramped_or_hides_a_group(browser, report, size):
    browser.open(report, *size)
    assert browser.js("document.documentElement.scrollWidth") <= size[0]
    assert browser.box("#map")["height"] >= 300
    for pane in ("#groups", "main"):
        assert browser.on(pane, "node.scrollHeight - node.clientHeight") == 0


def test_a_tapped_point_opens_on_the_screen(phone):
    phone.on("#map", "node.scrollIntoView()")
    phone.page.touchscreen.tap(*place_of(phone, "d300"))
    phone.wait("!byId('reader').hidden")
    box = phone.box("#reader")
    assert box["top"] >= 0 and box["bottom"] <= 720 and box["height"] > 100


def test_two_fingers_zoom_the_map_and_one_scrolls_the_page(phone):
    phone.on("#map", "node.scrollIntoView()")
    start = phone.js("scrollY")
    phone.touch(*([(195 - gap, 200), (195 + gap, 200)] for gap in range(30, 91, 20)))
    assert (phone.js("map.camera.zoom"), phone.js("scrollY")) == (pytest.approx(3, rel=0.05), start)
    camera = phone.js("map.camera")
    phone.touch(*([(195, y)] for y in range(350, 100, -40)))
    phone.wait(f"scrollY > {start} + 100")
    assert phone.js("map.camera") == camera


def test_a_page_with_no_map_dates_or_tags_shows_the_lists(browser, tmp_path):
    browser.open(save(tmp_path, themed([9, 6])["text"], draw_map=False), 1400, 800)
    assert browser.text("h1") == "Topics in 15 documents"
    assert [browser.box(part)["width"] for part in ("#views", "#tag", "#dates", "#breakdown")] == [0] * 4
    browser.click(".group", 1)
    browser.click("#documents .document")
    assert shown(browser) == 6 and "tulip" in browser.text(".open .details")
    assert browser.faults() == []
