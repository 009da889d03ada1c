"""Finds the commands, runs one, and turns a user's mistake into one line."""

import argparse
import gc
import io
import logging
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import NoReturn

from .. import __version__, scripts
from ..errors import ON_COMMAND_LINE, UserError
from .terminal import printable

# The user's own environment wins. Mostly these turn off the libraries' chatter and usage counts.
LIBRARY_DEFAULTS = {
    "THP_MEM_ALLOC_ENABLE": "1",  # huge pages for torch on Linux: page faults are a large part of a CPU step
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "DATASETS_VERBOSITY": "critical",
    "TRANSFORMERS_VERBOSITY": "error",
}
NEW_OBJECTS_PER_COLLECTION = 100_000  # at Python's 700, importing and reading stop often to look for garbage


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "required" in message and "--text" in self.format_usage():
            message += " (--text, if given, takes every word after it, so put it last)"
        raise UserError(f"{message}. See `{self.prog} --help`.")


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + printable(record.getMessage())


def build_parser() -> argparse.ArgumentParser:
    """A command is a module `run_NAME` with a docstring, `add_arguments(parser)` and `run(args)`."""
    parser = Parser(prog="keygen2vec", description="Group, search and tag short documents by topic.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(scripts.__path__):
        if found.name.startswith("run_"):
            module = import_module(f"{scripts.__name__}.{found.name}")
            command = commands.add_parser(found.name[4:], help=module.__doc__, description=module.__doc__)
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


def report_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(PlainFormatter())
    logger = logging.getLogger("keygen2vec")
    logger.handlers = [handler]
    warnings.filterwarnings("ignore", "Some texts are long")  # a command says instead how much was cut
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)


def _on_device(device: str | None) -> AbstractContextManager[None]:
    if device is None:
        return nullcontext()  # some commands never import torch
    from ..utils.hardware import using_device

    return using_device(device)


def main(argv: Sequence[str] | None = None) -> int:
    for name, value in LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
    report_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    wording = ON_COMMAND_LINE.set(True)
    try:
        args = build_parser().parse_args(argv)
        with _on_device(getattr(args, "device", None)):
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has read enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print(printable(str(interrupt)) or "Interrupted.", file=sys.stderr)
        return 130
    finally:
        ON_COMMAND_LINE.reset(wording)
    return 0
