"""One rule for every output: never an input, never other work, one writer at a time, and whole or not at all.

A job claims its output before the work starts (`claim_output`), and writes it through a staging folder
(`staged_file`, `staged_folder`). A claim nests, so a function may claim what its caller already has.

A hidden record beside each output holds the hashes of what was written. So an earlier output is told from other work,
and from an output that someone has edited, whatever its format.
"""

import errno
import hashlib
import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from shutil import rmtree
from uuid import uuid4
from zlib import crc32

from ..errors import UserError, first_line, option

STAGING_PREFIX = ".partial-"
LOCK_SUFFIX = ".keygen2vec-lock"
RECORD_SUFFIX = ".keygen2vec-output"
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_RUST_ERRNO = re.compile(r"\(os error (\d+)\)")  # how safetensors and tokenizers pass one on


class CannotWrite(UserError, OSError):
    """The system refused a write. The message names the output and the cause."""


@dataclass(frozen=True)
class _Claim:
    """An output that this process holds: a file, or a folder with all that is in it."""

    path: Path
    kind: str
    is_folder: bool
    unchecked: Collection[str]

    @property
    def record(self) -> Path:
        target = self.path.resolve()
        return target / RECORD_SUFFIX if self.is_folder else target.with_name(f".{target.name[:200]}{RECORD_SUFFIX}")

    def entries(self, root: Path) -> dict[str, Path]:
        """What must not be lost at `root`, by name. An empty file, as `mktemp` makes, holds no work."""
        found = sorted(root.glob("*")) if self.is_folder else filter(Path.exists, [root])
        return {
            path.name if self.is_folder else "": path
            for path in found
            if not (self.is_folder and (path.name in self.unchecked or _is_bookkeeping(path.name)))
            and not (path.is_file() and not path.stat().st_size)
        }

    def check(self) -> dict[str, str]:
        """Refuse all but an earlier output of this kind as it was written, and give the hash of each entry."""
        written, hashes = self._written(), {}
        entries, place = self.entries(self.path), "a new or empty folder" if self.is_folder else "a new file"
        if others := [name for name in entries if name not in written]:
            listed = f" ({', '.join(others[:3])})" if self.is_folder else ""
            raise UserError(f"{self.path} already holds other work{listed}. Give {option('out')} {place}.")
        for name, path in entries.items():
            _refuse_read_only(path)
            hashes[name] = _hash(path)
            if hashes[name] not in written[name]:
                raise UserError(
                    f"{path} was edited after it was written, and the edits would be lost. "
                    f"Move it away, or give {option('out')} {place}."
                )
        return hashes

    def note(self, new: Path) -> None:
        """Record what is about to move in. The present hashes stay, since a kill may come before the move."""
        hashes = {name: [present] for name, present in self.check().items()}
        for name, path in self.entries(new).items():
            hashes.setdefault(name, []).append(_hash(path))
        self.write_record(hashes)

    def write_record(self, hashes: dict[str, list[str]]) -> None:
        with staged_file(self.record) as staged:
            staged.write_text(json.dumps({"kind": self.kind, "sha256": hashes}) + "\n", encoding="utf-8")

    def _written(self) -> dict[str, list[str]]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(self.record.read_bytes())
            if record["kind"] == self.kind:
                return dict(record["sha256"])
        return {}


_CLAIMS: dict[Path, _Claim] = {}


@contextmanager
def claim_output(
    path: Path, kind: str, *, folder: bool = False, unchecked: Collection[str] = (), inputs: Iterable[object] = ()
) -> Iterator[None]:
    """Check that `path` may be written, and keep other runs from it while the block lasts.

    Args:
        path: The output. Missing folders are made, and removed again if they stay empty.
        kind: What it is, such as "vectors". It replaces only an unedited output of the same kind.
        folder: Whether it is a folder.
        unchecked: The names in a folder that change after they are written, and that the caller answers for.
        inputs: All that the command reads. Whatever is not a local path or "-" is passed over.
    """
    target = path.resolve()
    _refuse_other_type(path, folder)
    _refuse_inputs([path, *path.glob("*")], inputs)
    lock = target / LOCK_SUFFIX if folder else target.with_name(f".{crc32(os.fsencode(target.name)):08x}{LOCK_SUFFIX}")
    with _sole_writer(path, lock):
        if target in _CLAIMS:
            yield
            return
        claim = _Claim(path, kind, folder, unchecked)
        claim.check()
        if folder:
            clear_staging(path, claimed=True)
        _CLAIMS[target] = claim
        try:
            yield
        finally:
            del _CLAIMS[target]


@contextmanager
def staged_folder(folder: Path, last: str = "") -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` if the block succeeds, the one named `last` last."""
    with _staging(folder, folder) as staging:
        (new := staging / "new").mkdir()
        yield new
        _finish_files(new)
        if claim := _CLAIMS.get(folder.resolve()):
            claim.note(new)
        for path in sorted(new.iterdir(), key=lambda path: path.name == last):
            if path.is_dir() and (folder / path.name).is_dir():  # no system renames onto a full folder
                (folder / path.name).replace(staging / uuid4().hex)
            path.replace(folder / path.name)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    _refuse_other_type(path, folder=False)
    target = path.resolve()  # a link stays a link
    with _staging(target.parent, path) as staging:
        yield staging / path.name
        _finish_files(staging)
        if claim := _CLAIMS.get(target):
            claim.note(staging / path.name)
        (staging / path.name).replace(target)


def lock_folder(folder: Path) -> AbstractContextManager[None]:
    """The part of `claim_output` that keeps other runs out, for a caller with its own rule for what may be there."""
    _refuse_other_type(folder, folder=True)
    return _sole_writer(folder, folder.resolve() / LOCK_SUFFIX)


def record_output(folder: Path, kind: str, files: Iterable[Path]) -> None:
    """Vouch for files in a folder that has no record, so that an output of this kind may replace them."""
    _Claim(folder, kind, True, ()).write_record({path.name: [_hash(path)] for path in files})


def check_output_folder(folder: Path, replaceable: Collection[str] = ()) -> None:
    """Refuse a folder that holds anything but the named entries."""
    _refuse_other_type(folder, folder=True)
    _Claim(folder, "", True, replaceable).check()


def _is_bookkeeping(name: str) -> bool:
    """Ours, the system's, or that of a spreadsheet which has a file open."""
    starts, ends = (STAGING_PREFIX, "~$", ".~lock."), (LOCK_SUFFIX, RECORD_SUFFIX)
    return name in _SYSTEM_FILES or name.startswith(starts) or name.endswith(ends)


def _hash(path: Path) -> str:
    if path.is_dir():
        inside = [(entry.name, _hash(entry)) for entry in sorted(path.iterdir()) if not _is_bookkeeping(entry.name)]
        return hashlib.sha256(json.dumps(inside).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    read = []
    for source in inputs:
        if isinstance(source, str | Path):
            with suppress(OSError, ValueError, RuntimeError):  # a Hub id, or a mistake that its reader explains
                read.append(os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat())
    for path in filter(Path.exists, outputs):
        if any(os.path.samestat(path.stat(), status) for status in read):
            raise UserError(f"That would replace {path}, which this command reads. Give {option('out')} another place.")


def _refuse_other_type(path: Path, folder: bool) -> None:
    if folder and path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file. Give {option('out')} a new or empty folder.")
    if not folder and path.is_dir():
        raise UserError(f"{path} is a folder. Give {option('out')} a file name.")


def _refuse_read_only(path: Path) -> None:
    """A rename would replace a file that its owner has protected."""
    if path.is_file():
        with _explained(path, path):
            path.open("r+b").close()


@contextmanager
def _sole_writer(output: Path, lock_file: Path) -> Iterator[None]:
    """The system frees the lock of a killed process, so none goes stale."""
    from filelock import FileLock, Timeout

    new_folders = list(takewhile(lambda folder: not folder.exists(), lock_file.parents))
    lock = FileLock(lock_file, is_singleton=True)
    try:
        with _explained(output, Path(lock_file.anchor)):
            lock_file.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise UserError(f"Another run is writing to {output}. Wait for it to end.") from None
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                with suppress(OSError):  # Windows cannot remove an open file, and there the release does it
                    lock_file.unlink()
            lock.release()
    finally:
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()


@contextmanager
def _staging(folder: Path, output: Path) -> Iterator[Path]:
    """Not a private temporary folder: on Windows, its files would keep its access rights after they are moved."""
    staging = folder.resolve() / f"{STAGING_PREFIX}{uuid4().hex[:8]}"
    with _sole_writer(output, _lock_file(staging)), _explained(output, staging):
        clear_staging(folder, claimed=False)
        staging.mkdir()
        try:
            yield staging
        finally:
            rmtree(staging, ignore_errors=True)


def _lock_file(staging: Path) -> Path:
    return staging.with_name(staging.name + LOCK_SUFFIX)


def clear_staging(folder: Path, *, claimed: bool) -> None:
    """Remove what killed runs left. In a folder that is not ours alone, only a lock file shows that it is ours."""
    from filelock import FileLock

    for staging in folder.glob(f"{STAGING_PREFIX}*"):
        if staging.is_dir() and (claimed or _lock_file(staging).exists()):
            with suppress(OSError), FileLock(_lock_file(staging), timeout=0, is_singleton=False):
                rmtree(staging)
                _lock_file(staging).unlink()


def _finish_files(staging: Path) -> None:
    """Flush each file to the disk, and give it the rights that the umask allows: safetensors writes 0600."""
    mode = staging.stat().st_mode & 0o666
    for path in filter(Path.is_file, staging.rglob("*")):
        with suppress(OSError):  # some file systems have no modes
            path.chmod(mode)
        with path.open("ab") as written:
            os.fsync(written.fileno())


@contextmanager
def _explained(output: Path, scope: Path) -> Iterator[None]:
    """Name the output and the system's own cause, however a library wrapped it. Other errors pass unchanged."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = _write_failure(error, scope)
        if cause is None:
            raise
        if cause.errno in (errno.EEXIST, errno.ENOTDIR):
            raise CannotWrite(f"Cannot write {output}: a part of that path is a file. Choose another.") from error
        cure = "Make room" if cause.errno in (None, *_NO_ROOM) else "Check its rights, and that no program has it open"
        reason = os.strerror(cause.errno) if cause.errno else first_line(cause)
        raise CannotWrite(f"Cannot write {output}: {reason}. {cure}.") from error


def _write_failure(error: BaseException | None, scope: Path) -> OSError | None:
    while error is not None:
        if not isinstance(error, OSError) and (found := _RUST_ERRNO.search(str(error))):
            return OSError(int(found[1]), str(error))
        if isinstance(error, OSError):
            in_scope = isinstance(error.filename, str | Path) and Path(error.filename).absolute().is_relative_to(
                scope.absolute()
            )
            if in_scope or error.errno in (*_NO_ROOM, errno.EROFS) or " written" in str(error):  # the last: NumPy
                return error
        error = error.__cause__ or error.__context__
    return None
