"""Gather the manual in build/manual: docs/, the pages that lie outside it, and those that are made from the code."""

import argparse
import ast
import re
import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from keygen2vec.scripts.cli import build_parser

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "build/manual"
METRIC_CARD = "modeling/evaluation/clustering_quality/README.md"
# Links that leave docs/ work in the repository. These are their pages in the site.
MOVED = {
    r"\.\./configs[^)]*": "settings.md",
    rf"\.\./{METRIC_CARD}": "metric.md",
    r"(?:\.\./)?CHANGELOG\.md": "changelog.md",
    "LICENSE": "LICENSE.txt",
}


def gather() -> None:
    shutil.rmtree(MANUAL, ignore_errors=True)
    shutil.copytree(ROOT / "docs", MANUAL)
    pages = {
        "index.md": _read("README.md").replace("](docs/", "]("),
        "changelog.md": _read("CHANGELOG.md").replace("](docs/", "]("),
        "metric.md": _read(METRIC_CARD),
        "commands.md": "\n\n".join(["# Commands", *_commands(build_parser())]),
        "api.md": "\n\n".join(["# Python API", "Import each name from `keygen2vec`.", *_api()]),
        "settings.md": "\n\n".join(["# Settings", *_settings()]),
        "LICENSE.txt": _read("LICENSE"),
    }
    for name, content in pages.items():
        (MANUAL / name).write_text(content, encoding="utf-8")
    for page in MANUAL.rglob("*.md"):
        page.write_text(_relinked(page.read_text(encoding="utf-8")), encoding="utf-8")


def _relinked(markdown: str) -> str:
    for target, page in MOVED.items():
        markdown = re.sub(rf"\]\(((?:\.\./)*?){target}\)", rf"](\1{page})", markdown)
    return markdown


def _read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def _commands(parser: argparse.ArgumentParser) -> Iterator[str]:
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield f"## {parser.prog.removeprefix('keygen2vec ')}\n\n```text\n{parser.format_help()}```"
    for group in groups:
        for command in group.choices.values():
            yield from _commands(command)


def _api() -> Iterator[str]:
    imports = [node for node in ast.parse(_read("modeling/__init__.pyi")).body if isinstance(node, ast.ImportFrom)]
    for package, nodes in groupby(imports, lambda node: str(node.module).partition(".")[0]):
        yield f"## {package.capitalize()}"
        yield from (f"::: keygen2vec.{node.module}.{name.name}" for node in nodes for name in node.names)


def _settings() -> Iterator[str]:
    for path in sorted(ROOT.glob("configs/*.yaml")) + sorted(ROOT.glob("configs/*/*.yaml")):
        name = path.relative_to(ROOT).as_posix()
        yield f"## {name}\n\n```yaml\n{_read(name)}```"


if __name__ == "__main__":
    gather()
