"""Mistakes that a user can cure, worded for the command line or for Python."""

import shlex
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
COLUMNS_FIELDS = (
    "text",
    "keywords",
    "topic",
    "id",
    "date",
    "author",
    "closed",
    "date_order",
    "encoding",
    "tag_separator",
)


class UserError(ValueError):
    """Names a cause and its cure. The command line prints it without a traceback and exits with 2."""


def option(name: str, value: object = None) -> str:
    """An argument as the caller would type it: `--preset fast` on the command line, `preset='fast'` in Python."""
    if ON_COMMAND_LINE.get():
        flag = "--from" if name == "start_from" else "--" + name.replace("_", "-")
        return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"
    if name in COLUMNS_FIELDS:
        return f"`columns=Columns({name}={'...' if value is None else repr(value)})`"
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def first_line(error: BaseException) -> str:
    """The gist of a library's error, short enough to quote in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f'This needs {error.name}. In the KeyGen2Vec checkout, run: pip install ".[{extra}]"'
        ) from error
