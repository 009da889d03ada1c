"""Clusterings of 0.1, which were flat, and of 0.2, which kept no record of what a person has edited."""

import json
import logging
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from ..utils.outputs import RECORD_SUFFIX, lock_folder, record_output

logger = logging.getLogger(__name__)

BACKUPS = "earlier-runs"
_FILES = ("clusters.json", "edits.yaml", "assignments.csv", "assignments.xlsx", "report.html")


def upgrade_clusters(saved: dict[str, Any]) -> dict[str, Any]:
    """The content of any released clusters.json, with today's keys."""
    if saved["format_version"] == 1:  # each group becomes its own one sub-group, which a run that follows divides
        saved = saved | {
            "clusters": [group | {"subclusters": [group]} for group in saved["clusters"]],
            "subcentres": {str(number): centre for number, centre in enumerate(saved["centres"])},
            "next_subcluster": len(saved["centres"]),
            "member_column": "cluster",
            "least_fit": None,
            "boilerplate": None,
            "exclude": [],
        }
    return {"comments": [], "copied_edits": "", "carried_edits": [], "carried_names": [], "checksums": None} | saved


def adopt_released_folder(folder: Path, kind: str) -> None:
    """Let a run replace a clustering that has no record of hashes. Its files may hold edits, so copies are kept."""
    if (folder / RECORD_SUFFIX).exists() or not _is_clustering(folder / _FILES[0]):
        return
    with lock_folder(folder):
        files = [folder / name for name in _FILES if (folder / name).is_file() and not _was_saved_again(folder / name)]
        backup = folder / BACKUPS / f"{datetime.fromtimestamp(files[0].stat().st_mtime):%Y-%m-%d-%H%M%S}"
        backup.mkdir(parents=True, exist_ok=True)
        for path in files:
            shutil.copyfile(path, backup / path.name)
        record_output(folder, kind, files)
    logger.info(f"Nothing shows whether the files in {folder} were edited, so {backup} keeps a copy of them.")


def _is_clustering(path: Path) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return {"format_version", "model", "clusters", "centres"} <= set(json.loads(path.read_bytes()))
    return False


def _was_saved_again(path: Path) -> bool:
    """Whether a workbook lacks the marks of 0.2's writer: its version, and texts that stand in the sheet itself."""
    with suppress(BadZipFile, KeyError), ZipFile(path) as workbook:
        return "xl/sharedStrings.xml" in workbook.namelist() or b">12.0000<" not in workbook.read("docProps/app.xml")
    return path.suffix == ".xlsx"
