"""Joining the texts of concurrent requests into one call of the model."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ..data.document import Document
from .guard import TEXTS

Work = Callable[..., Sequence[Any]]  # (documents, *options) -> a result for each
TURNS_TO_ARRIVE, MOST_ROUNDS = 6, 4


@dataclass
class Waiting:
    call: tuple[Work, tuple[Hashable, ...]]
    documents: list[Document]
    answer: asyncio.Future
    may_block: bool


class Batcher:
    """Runs one batch at a time. What arrives meanwhile makes the next, so no request waits for a timer.

    Args:
        inline_characters: a batch this small runs on the event loop, as handing it to a thread would take longer.
    """

    def __init__(self, inline_characters: int = 0) -> None:
        self._inline_characters = inline_characters
        self._waiting: list[Waiting] = []
        self._thread = ThreadPoolExecutor(1, "keygen2vec-model")
        self._draining: asyncio.Task | None = None

    async def run(
        self, work: Work, documents: list[Document], *options: Hashable, may_block: bool = False
    ) -> Sequence[Any]:
        """`work(documents, *options)`, in one call with all others that wait for the same.

        Work that `may_block`, as on the disk, never runs on the event loop.
        """
        if not documents:
            return []
        waiting = Waiting((work, options), documents, asyncio.get_running_loop().create_future(), may_block)
        self._waiting.append(waiting)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await waiting.answer

    async def _drain(self) -> None:
        while self._waiting:
            await self._let_in_arrivals()
            batch, rest, size = [], [], 0
            for waiting in self._waiting:
                if waiting.call == self._waiting[0].call and size < TEXTS:
                    batch.append(waiting)
                    size += len(waiting.documents)
                else:
                    rest.append(waiting)
            self._waiting = rest
            await self._answer(batch)

    async def _let_in_arrivals(self) -> None:
        """A request that has reached the socket is still a few turns of the event loop away."""
        for _ in range(MOST_ROUNDS):
            before = len(self._waiting)
            for _ in range(TURNS_TO_ARRIVE):
                await asyncio.sleep(0)
            if len(self._waiting) == before:
                return

    async def _answer(self, batch: list[Waiting]) -> None:
        (work, options), documents = batch[0].call, [each for waiting in batch for each in waiting.documents]
        try:
            if sum(len(each.text) for each in documents) < self._inline_characters and not batch[0].may_block:
                results = work(documents, *options)
            else:
                results = await asyncio.wrap_future(self._thread.submit(work, documents, *options))
        except Exception as error:
            if len(batch) > 1:  # only the request that caused it is to fail
                for waiting in batch:
                    await self._answer([waiting])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        for waiting in batch:
            own, results = results[: len(waiting.documents)], results[len(waiting.documents) :]
            if not waiting.answer.done():
                waiting.answer.set_result(own)
