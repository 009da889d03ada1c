"""Progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


def progress_bar(steps: Iterable[Any] | None = None, desc: str = "", **options: Any) -> tqdm:
    """Shown only on a terminal, and only once the work has taken two seconds."""
    return tqdm(steps, desc, disable=None, leave=False, delay=2, **options)


@contextmanager
def without_progress_bars() -> Iterator[None]:
    """Hide transformers' bars for reading and writing weights, which take a blink here."""
    from transformers.utils.logging import set_tqdm_hook

    previous = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)
