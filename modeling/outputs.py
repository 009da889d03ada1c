"""Outputs that appear whole or not at all, and never replace other work."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import UserError

STAGING_PREFIX = ".partial-"


def check_output_folder(folder: Path, replaceable: Collection[str] = ()) -> None:
    """Refuse a folder that holds anything but the named files."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a new or empty folder.")
    names = sorted(path.name for path in folder.glob("*"))
    others = [name for name in names if name not in replaceable and not name.startswith((STAGING_PREFIX, ".DS_Store"))]
    if others:
        raise UserError(
            f"{folder} already holds other work ({', '.join(others[:3])}). Give --out a new or empty folder."
        )


@contextmanager
def staged_folder(folder: Path, last: str = "") -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` if the block succeeds, the one named `last` last."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as staging:
        yield Path(staging)
        for path in sorted(Path(staging).iterdir(), key=lambda path: path.name == last):
            path.replace(folder / path.name)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give --out a file name.")
    with staged_folder(path.parent) as staging:
        yield staging / path.name
        with (staging / path.name).open("ab") as written:
            os.fsync(written.fileno())
