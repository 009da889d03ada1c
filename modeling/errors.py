"""Mistakes that a user can cure."""

from importlib import import_module
from types import ModuleType


class UserError(ValueError):
    """Names a cause and its cure. The command line prints it without a traceback and exits with 2."""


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
