"""One rule for every output: never an input, never other work, one writer at a time, and whole or not at all.

A command claims its output before the work starts (`claim_file`, `claim_folder`), and writes it through a staging
folder (`staged_file`, `staged_folder`). A claim nests, so a function may claim what its caller already has.
"""

import errno
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from shutil import rmtree
from uuid import uuid4
from zlib import crc32

from .errors import UserError, first_line, option

STAGING_PREFIX = ".partial-"
LOCK_SUFFIX = ".keygen2vec-lock"
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_RUST_ERRNO = re.compile(r"\(os error (\d+)\)")  # how safetensors and tokenizers pass one on

Recogniser = Callable[[Path], bool]  # did we write this? It may raise on a file that it cannot parse.


class CannotWrite(UserError, OSError):
    """The system refused a write. The message names the output and the cause."""


@contextmanager
def claim_file(path: Path, is_ours: Recogniser, *, inputs: Iterable[object] = ()) -> Iterator[None]:
    """Check that `path` may be written, and keep other runs from it while the block lasts.

    Args:
        path: The output. Missing folders are made, and removed again if they stay empty.
        is_ours: Tells whether an existing file is an earlier output of the same kind.
        inputs: All that the command reads. Whatever is not a local path or "-" is passed over.
    """
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give {option('out')} a file name.")
    _refuse_inputs([path], inputs)
    target = path.resolve()
    with _sole_writer(path, target.parent / f".{crc32(os.fsencode(target.name)):08x}{LOCK_SUFFIX}"):
        if path.exists() and not _recognised(path, is_ours):
            raise UserError(f"{path} already holds other work. Give {option('out')} a new file.")
        _refuse_read_only([path])
        yield


@contextmanager
def claim_folder(
    folder: Path, own: Mapping[str, Recogniser] | None = None, *, inputs: Iterable[object] = ()
) -> Iterator[None]:
    """Check that `folder` may be written, and keep other runs from it while the block lasts.

    Args:
        folder: The output. It is made, and removed again if it stays empty.
        own: The names that the command writes, each with a test that an existing entry is an earlier output.
            The folder may hold nothing else.
        inputs: All that the command reads. Whatever is not a local path or "-" is passed over.
    """
    own = own or {}
    _refuse_inputs([folder, *(folder / name for name in own)], inputs)
    with lock_folder(folder):
        check_output_folder(folder, [name for name, is_ours in own.items() if _recognised(folder / name, is_ours)])
        _refuse_read_only(folder / name for name in own)
        clear_staging(folder, claimed=True)
        yield


def lock_folder(folder: Path) -> AbstractContextManager[None]:
    """The part of `claim_folder` that keeps other runs out, for a caller with its own rule for what may be there."""
    _refuse_file(folder)
    return _sole_writer(folder, folder.resolve() / LOCK_SUFFIX)


def check_output_folder(folder: Path, replaceable: Collection[str] = ()) -> None:
    """Refuse a folder that holds anything but the named entries."""
    _refuse_file(folder)
    others = [
        name
        for name in sorted(path.name for path in folder.glob("*"))
        if name not in (*replaceable, *_SYSTEM_FILES)
        and not name.startswith((STAGING_PREFIX, "~$", ".~lock."))  # the last two: a spreadsheet has a file open
        and not name.endswith(LOCK_SUFFIX)
    ]
    if others:
        raise UserError(
            f"{folder} already holds other work ({', '.join(others[:3])}). Give {option('out')} a new or empty folder."
        )


def holds_text(mark: str) -> Recogniser:
    """Recognises a file by a piece of text in its first 64 kB."""

    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return mark.encode() in file.read(1 << 16)

    return is_ours


@contextmanager
def staged_folder(folder: Path, last: str = "") -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` if the block succeeds, the one named `last` last."""
    with _staging(folder, folder) as staging:
        (new := staging / "new").mkdir()
        yield new
        _finish_files(new)
        for path in sorted(new.iterdir(), key=lambda path: path.name == last):
            if path.is_dir() and (folder / path.name).is_dir():  # no system renames onto a full folder
                (folder / path.name).replace(staging / uuid4().hex)
            path.replace(folder / path.name)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give {option('out')} a file name.")
    target = path.resolve()  # a link stays a link
    with _staging(target.parent, path) as staging:
        yield staging / path.name
        _finish_files(staging)
        (staging / path.name).replace(target)


def _refuse_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    read = []
    for source in inputs:
        if isinstance(source, str | Path):
            with suppress(OSError, ValueError, RuntimeError):  # a Hub id, or a mistake that its reader explains
                read.append(os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat())
    for path in filter(Path.exists, outputs):
        if any(os.path.samestat(path.stat(), status) for status in read):
            raise UserError(f"That would replace {path}, which this command reads. Give {option('out')} another place.")


def _refuse_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give {option('out')} a new or empty folder.")


def _refuse_read_only(paths: Iterable[Path]) -> None:
    """A rename would replace a file that its owner has protected."""
    for path in filter(Path.is_file, paths):
        with _explained(path, path):
            path.open("r+b").close()


def _recognised(path: Path, is_ours: Recogniser) -> bool:
    """An empty file, as `mktemp` makes, holds no work to lose."""
    try:
        return (path.is_file() and not path.stat().st_size) or ((path.is_file() or path.is_dir()) and is_ours(path))
    except Exception:  # every format's library has its own errors, and each means the same here
        return False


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
