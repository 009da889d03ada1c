"""How quickly pages that `cluster` wrote open and answer in Chromium. They take turns, so any may be the baseline.

python benchmarks/topics_report.py DIR...
"""

import argparse
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
DRAG_STEPS = 10


def time_page(browser: Browser, path: Path) -> dict[str, float]:
    page = browser.new_page(viewport={"width": 1440, "height": 880})
    page.set_default_timeout(300_000)

    def timed(action: Callable[[], object], summary: str) -> float:
        start = time.perf_counter()
        action()
        page.wait_for_selector(f"#summary:has-text('{summary}')", state="attached")
        page.evaluate(NEXT_FRAME)
        return time.perf_counter() - start

    def drag() -> None:
        page.mouse.move(700, 600)
        page.mouse.down()
        for step in range(1, DRAG_STEPS + 1):
            page.mouse.move(700 + 10 * step, 600)
            page.evaluate("new Promise(requestAnimationFrame)")
        page.mouse.up()

    seconds = {
        "opening": timed(lambda: page.goto(path.resolve().as_uri()), "group"),
        "one move of a drag": timed(drag, "group") / DRAG_STEPS,
        "the first search": timed(lambda: page.fill("#search", "how"), "Showing"),
    }
    page.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    times: dict[Path, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with sync_playwright() as playwright:
        # The first release's page needs WebGL, which a machine without a GPU has only with this flag.
        flags = ["--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        browser.new_page().evaluate("document.createElement('canvas').getContext('webgl')")  # start-up favours none
        for path in [folder / "report.html" for folder in args.folders] * args.runs:
            for action, seconds in time_page(browser, path).items():
                times[path][action].append(seconds)
    for path, actions in times.items():
        medians = ", ".join(f"{action} {median(seconds):.2f} s" for action, seconds in actions.items())
        print(f"{path}: {path.stat().st_size / 1e6:.0f} MB, {medians}")


if __name__ == "__main__":
    main()
