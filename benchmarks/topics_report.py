"""How quickly the report answers in Chromium, beside a stock plotly page of the same points and texts.

python benchmarks/topics_report.py MODEL DATA --out DIR
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from statistics import median

import plotly.graph_objects as go
from playwright.sync_api import Browser, Page, sync_playwright

from keygen2vec.data import load_documents
from keygen2vec.loading import load_model
from keygen2vec.topics.clusters import cluster_documents

# Milliseconds until the action's frame has been drawn.
TIMED = """async () => {
  const plot = document.querySelector(".js-plotly-plot"), start = performance.now();
  await (%s);
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  return performance.now() - start;
}"""
PAN = 'Plotly.relayout(plot, {"xaxis.range": plot.layout.xaxis.range.map((x) => x + 100)})'
SEARCH = 'byId("search").value = "how", update()'


def open_page(browser: Browser, path: Path, ready: str) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 880})
    page.set_default_timeout(120_000)
    start = time.perf_counter()
    page.goto(path.resolve().as_uri())
    page.wait_for_selector(ready, state="attached")
    page.evaluate(TIMED % "null")
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB, opens in {time.perf_counter() - start:.1f} s")
    return page


def time_action(page: Page, name: str, action: str) -> None:
    print(f"  {name}: {median(page.evaluate(TIMED % action) for _ in range(5)):.0f} ms", flush=True)


def time_drag(page: Page, steps: int = 20) -> None:
    """Milliseconds for each move of a real drag, waiting for its frame."""
    page.mouse.move(600, 400)
    page.mouse.down()
    start = time.perf_counter()
    for step in range(1, steps + 1):
        page.mouse.move(600 + 10 * step, 400)
        page.evaluate("new Promise(requestAnimationFrame)")
    print(f"  drag: {1000 * (time.perf_counter() - start) / steps:.0f} ms a move", flush=True)
    page.mouse.up()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    documents = load_documents(args.data, split="train").shuffle(seed=0).take(args.rows)
    cluster_documents(load_model(args.model), documents).save(args.out / "ours")

    with sync_playwright() as playwright:
        chromium = playwright.chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"])
        browser.new_page().evaluate("document.createElement('canvas').getContext('webgl')")  # start-up favours neither
        page = open_page(browser, args.out / "ours" / "report.html", "#summary:has-text('group')")
        time_action(page, "pan", PAN)
        time_drag(page)
        time_action(page, "hover", "Plotly.Fx.hover(plot, {xval: data.x[0], yval: data.y[0]}), showTooltip(0, {})")
        time_action(page, "search", SEARCH)
        x, y, group, texts = json.loads(page.evaluate("JSON.stringify([data.x, data.y, data.group, data.texts])"))
        page.close()

        points = go.Scattergl(x=x, y=y, text=texts, mode="markers", marker={"color": group, "size": 2})
        go.Figure(points, layout={"dragmode": "pan"}).write_html(args.out / "stock.html")
        page = open_page(browser, args.out / "stock.html", ".gl-canvas")
        time_action(page, "pan", PAN)
        time_drag(page)


if __name__ == "__main__":
    main()
