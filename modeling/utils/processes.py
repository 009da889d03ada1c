"""Sharing a bulk job among the processes of `accelerate launch`, in parts that outlive a kill.

Each process works on every nth batch and stores the result. The first then does the job as a lone process would,
reading each batch's result instead of computing it. So the output is the same, and in the same order.
"""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from itertools import islice
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np
from safetensors import numpy as safetensors

from .. import __version__
from ..errors import UserError

if TYPE_CHECKING:
    from accelerate import PartialState

logger = logging.getLogger(__name__)
T = TypeVar("T")
Texts = TypeVar("Texts", bound=Sized)  # a batch of them, perhaps with more that JSON can hold

LONGEST_WAIT = timedelta(hours=6)  # of the other processes, while the first works alone


class Codec(NamedTuple, Generic[T]):
    dump: Callable[[T], bytes]
    load: Callable[[bytes], T]


JSON: Codec = Codec(lambda value: json.dumps(value).encode(), json.loads)
ARRAY: Codec[np.ndarray] = Codec(
    lambda rows: safetensors.save({"rows": rows}), lambda saved: safetensors.load(saved)["rows"]
)


def is_main() -> bool:
    return os.environ.get("RANK", "0") == "0"


class SharedWork:
    """With no `state`, this process was not launched, and works alone without storing anything."""

    def __init__(self, state: "PartialState | None" = None, folder: Path = Path()) -> None:
        self.state, self.folder = state, folder

    def prepare(
        self,
        work: Callable[[Texts], T],
        batches: Callable[[], Iterable[Texts]],
        key: Callable[[], object],
        codec: Codec[T],
    ) -> Callable[[Texts], T]:
        """Do this process's share of `batches()`, wait for the others, and return `work` that knows all their results.

        `key()` is all that a result depends on besides the texts.
        """
        if self.state is None:
            return work
        from datasets import Dataset

        identity = __version__, key()

        def path_of(texts: Texts) -> Path:
            digest = hashlib.sha256(json.dumps([identity, texts], sort_keys=True).encode()).hexdigest()
            return self.folder / f"{digest[:32]}.arrow"

        def stored(texts: Texts) -> T:
            # Datasets writes the file whole or not at all, and reads it instead if it is there.
            part = Dataset.from_dict({"texts": [len(texts)]}).map(
                lambda _: {"result": codec.dump(work(texts))},
                cache_file_name=str(path_of(texts)),
                load_from_cache_file=True,
                new_fingerprint="part",
            )
            return codec.load(part[0]["result"])

        self.folder.mkdir(parents=True, exist_ok=True)
        if finished := len(list(self.folder.glob("*.arrow"))):
            logger.info(f"Parts that are already finished, in {self.folder}: {finished:,}.")
        self.state.wait_for_everyone()
        for texts in islice(batches(), self.state.process_index, None, self.state.num_processes):
            if not path_of(texts).exists():
                stored(texts)
        self.state.wait_for_everyone()
        return stored


ALONE = SharedWork()


@contextmanager
def shared_work(
    source: object, out: Path | None, claim: Callable[[], AbstractContextManager] = nullcontext
) -> Iterator[SharedWork]:
    """The first process holds `claim()`. The parts lie beside `out`, or in the cache, until the block has succeeded."""
    if "WORLD_SIZE" not in os.environ and "ACCELERATE_MIXED_PRECISION" not in os.environ:  # the launchers set these
        with claim():
            yield ALONE
        return
    if isinstance(source, str) and source == "-" and int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UserError("Several processes cannot share standard input. Save it as a file.")
    from accelerate import PartialState

    from .cache import cache_folder
    from .hardware import has_cuda

    state = PartialState(cpu=not has_cuda(), timeout=LONGEST_WAIT)
    cached = cache_folder("parts", hashlib.sha256(os.fsencode(str(source))).hexdigest())
    folder = out.absolute().with_name(f".{out.absolute().name}.parts") if out else cached
    with claim() if is_main() else nullcontext():
        yield SharedWork(state, folder)
        state.wait_for_everyone()
        if is_main():
            rmtree(folder, ignore_errors=True)
