"""assignments.csv: each input row's group, safe to open in a spreadsheet."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .clusters import Clustering

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def write_assignments(path: Path, clustering: "Clustering") -> None:
    corpus = clustering.corpus
    labels, similarities = clustering.labels.tolist(), clustering.similarities.tolist()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "cluster", "name", "similarity", "text", "keywords"])
        for row, label in enumerate(labels):
            name = clustering.clusters[label].name if label >= 0 else ""
            cells = (
                corpus.ids[row],
                label,
                name,
                f"{similarities[row]:.4f}",
                corpus.texts[row],
                ", ".join(corpus.tags[row]),
            )
            writer.writerow(_as_text(str(cell)) for cell in cells)


def _as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
