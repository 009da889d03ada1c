"""One small way to drive Chromium and Firefox, with a real mouse and real keys.

Playwright drives only its own build of Firefox, so Debian's is spoken to in WebDriver BiDi.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

PATIENCE = 60
# Firefox can report a page with a fragment in its address as complete before its scripts have run.
LOADED = "location.href !== 'about:blank' && !window.replaced && document.readyState === 'complete'"
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009", "Escape": "\ue00c"}
KEYS |= {"Backspace": "\ue003", "ArrowUp": "\ue013", "ArrowDown": "\ue015"}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
DESKTOP, PHONE = (1280, 800), (360, 740)


def find_browser(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH.")
    return path


class Browser:
    """A subclass has `open`, `reload`, `js`, `press`, `type`, `mouse`, `wheel`, `screenshot`, `errors`, `requests`."""

    def texts(self, selector):
        return self.js(f"[...document.querySelectorAll({selector!r})].map((node) => node.textContent)")

    def text(self, selector):
        return self.texts(selector)[0]

    def on(self, selector, expression, nth=0):
        """`expression`, in which `node` is the selected element."""
        return self.js(f"((node) => {expression})(document.querySelectorAll({selector!r})[{nth}])")

    def box(self, selector, nth=0):
        return self.on(selector, "node.getBoundingClientRect().toJSON()", nth)

    def click(self, selector, nth=0, holding=None):
        self.on(selector, "node.scrollIntoView({block: 'nearest'})", nth)
        box = self.box(selector, nth)
        self.mouse(
            (box["x"] + min(box["width"] / 2, 20), box["y"] + min(box["height"] / 2, 12)), "down", "up", holding=holding
        )

    def fill(self, selector, text):
        self.on(selector, "[node.focus(), node.select()]")
        self.type(text)
        self.wait(f"[...new URLSearchParams(location.hash.slice(1)).values()].includes({json.dumps(text)})")

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not self.js(f"Boolean({condition})"):
            assert time.monotonic() < deadline, f"Never true: {condition}. Errors: {self.errors}"
            time.sleep(0.03)

    def wait_for_page(self, condition):
        """After a click on a link. A question to the page that is leaving gets no answer."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return self.wait(f"document.readyState === 'complete' && {condition}")
            except (AssertionError, PlaywrightError):
                if time.monotonic() > deadline:
                    raise

    def next_frame(self):
        self.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def faults(self):
        """What axe finds wrong with the page as it is now, and whether it scrolls sideways."""
        if not self.js("'axe' in window"):
            self.js(f"(() => {{ {AXE_SCRIPT} }})()")
        violations = self.js("axe.run({resultTypes: ['violations'], preload: false}).then((found) => found.violations)")
        faults = [f"{rule['id']}: {node['html'][:150]}" for rule in violations for node in rule["nodes"][:3]]
        is_too_wide = self.js("document.documentElement.scrollWidth > document.documentElement.clientWidth")
        return faults + ["the page is wider than the window"] * is_too_wide


class Chromium(Browser):
    def __init__(self, browser):
        self.browser, self.page = browser, None

    def open(self, url, width, height, touch=False, dark=False):
        if self.page:
            self.page.close()
        self.page = self.browser.new_page(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            offline=url.startswith("file:"),
            has_touch=touch,
            is_mobile=touch,
        )
        self.errors, self.requests = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("console", lambda message: self.errors.append(message.text) if message.type == "error" else None)
        self.page.goto(url)

    def reload(self):
        self.page.reload()

    def js(self, expression):
        return self.page.evaluate(expression)

    def press(self, keys):
        self.page.keyboard.press(keys)

    def type(self, text):
        self.page.keyboard.type(text)

    def mouse(self, *steps, holding=None):
        """A step is a place to move to, "down" or "up"."""
        if holding:
            self.page.keyboard.down(holding)
        for step in steps:
            getattr(self.page.mouse, step)() if isinstance(step, str) else self.page.mouse.move(*step)
        if holding:
            self.page.keyboard.up(holding)

    def wheel(self, place, pixels):
        self.page.mouse.move(*place)
        self.page.mouse.wheel(0, pixels)

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def touch(self, *frames):
        """Each frame lists where the fingers are."""
        session = self.page.context.new_cdp_session(self.page)
        for number, fingers in enumerate([*frames, []]):
            kind = "touchEnd" if not fingers else "touchMove" if number else "touchStart"
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.next_frame()


class Firefox(Browser):
    def __init__(self, socket):
        self.socket, self.numbers, self.context, self.errors, self.requests = socket, count(), None, [], []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **parameters):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (reply := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            if reply["params"].get("level") == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url, width, height):
        before, self.context = self.context, self.send("browsingContext.create", type="tab")["context"]
        if before:
            self.send("browsingContext.close", context=before)
        self.errors = []
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")
        self.wait(LOADED)

    def reload(self):
        self.js("window.replaced = true")
        self.send("browsingContext.reload", context=self.context, wait="complete")
        self.wait(LOADED)

    def js(self, expression):
        script = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        reply = self.send("script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def act(self, kind, actions):
        self.send(
            "input.performActions", context=self.context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def keys(self, *moves):
        self.act("key", [{"type": kind, "value": KEYS.get(key, key)} for kind, key in moves])

    def press(self, keys):
        self.keys(*(("keyDown", key) for key in keys.split("+")), *(("keyUp", key) for key in keys.split("+")[::-1]))

    def type(self, text):
        self.keys(*((kind, letter) for letter in text for kind in ("keyDown", "keyUp")))

    def mouse(self, *steps, holding=None):
        if holding:
            self.keys(("keyDown", holding))
        buttons = {name: {"type": f"pointer{name.title()}", "button": 0} for name in ("down", "up")}
        self.act(
            "pointer", [buttons.get(s) or {"type": "pointerMove", "x": round(s[0]), "y": round(s[1])} for s in steps]
        )
        if holding:
            self.keys(("keyUp", holding))

    def wheel(self, place, pixels):
        self.act(
            "wheel", [{"type": "scroll", "x": round(place[0]), "y": round(place[1]), "deltaX": 0, "deltaY": pixels}]
        )

    def screenshot(self, path):
        picture = self.send("browsingContext.captureScreenshot", context=self.context)["data"]
        Path(path).write_bytes(base64.b64decode(picture))


@contextmanager
def chromium():
    path = find_browser("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=path, args=QUIET))


@contextmanager
def firefox(profile):
    command = [find_browser("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", str(profile)]
    # Without names to look up, it cannot call home.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    with subprocess.Popen([*command, "--remote-debugging-port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", max_size=None, proxy=None, ping_interval=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
