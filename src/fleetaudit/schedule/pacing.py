"""When a shard's work may start: few enough at once to stay cached, and only if it can be paid."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from fleetaudit.llm.budget import Budget
from fleetaudit.schedule.agenda import Batch
from fleetaudit.schedule.costs import Costs

SHARDS_PER_SLOT = 2  # enough that no slot idles while a shard waits for its first answer
FINDINGS_PER_SLOT = 2
VOTE_MARGIN = 2  # some code yields far more than the usual, and its votes must be paid for too
BLIND_MARGIN = 6  # more again, until the project's yield is known
AMPLE = 20
HEAD_START_S = 2
Each = TypeVar("Each")
Done = TypeVar("Done")


class MoneyGate:
    """Lets work start, in order, while the money is expected to finish all that has started.

    After that, one piece goes at a time. So little is left half done, and no estimate ends a run:
    only a call that cannot be paid for does.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._started: list[Callable[[], float]] = []
        self._queue, self._ended = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def admit(self, expected: Callable[[], float]) -> AsyncIterator[None]:
        """`expected` is asked anew each time, since the estimates learn as the run goes."""
        async with self._queue:
            while self._started and not self._can_finish([*self._started, expected]):
                self._ended.clear()
                await self._ended.wait()
            self._started.append(expected)
        try:
            yield
        finally:
            self._started.remove(expected)
            self._ended.set()

    def _can_finish(self, work: list[Callable[[], float]]) -> bool:
        left = self._budget.left
        # Where money is ample, the estimates of hundreds of open shards need not be made again.
        return left > AMPLE * len(work) * work[-1]() or left >= sum(each() for each in work)


class Pacer:
    def __init__(self, costs: Costs, concurrency: int, batches: Sequence[Batch]) -> None:
        self._costs, self._concurrency, self._batches = costs, concurrency, batches
        self._budget = costs.fleet.gateway.budget
        self._open_shards = asyncio.Semaphore(SHARDS_PER_SLOT * concurrency)
        self._voting = asyncio.Semaphore(FINDINGS_PER_SLOT * concurrency)
        self._shard_money, self._vote_money = MoneyGate(self._budget), MoneyGate(self._budget)

    async def shards(self, work: Callable[[Batch], Awaitable[list[Done]]]) -> list[Done]:
        """Findings that wait for their votes go before any reading."""

        async def in_turn(batch: Batch) -> list[Done]:
            async with self._open_shards, self._shard_money.admit(partial(self._needs, batch)):
                return [] if self._budget.exhausted else await work(batch)

        ordered = sorted(self._batches, key=lambda batch: not batch.unvoted)
        return [done for each in await asyncio.gather(*map(in_turn, ordered)) for done in each]

    async def readings(
        self, readings: Sequence[Each], work: Callable[[Each], Awaitable[list[Done]]]
    ) -> list[Done]:
        """The others must wait for the first one's cache, and setting them up would delay it."""
        leading = [asyncio.ensure_future(work(first)) for first in readings[:1]]

        async def follow(reading: Each) -> list[Done]:
            await asyncio.wait(leading, timeout=HEAD_START_S)
            return await work(reading)

        results = await asyncio.gather(*leading, *map(follow, readings[1:]))
        return [done for each in results for done in each]

    async def votes(
        self, batch: Batch, findings: Sequence[Each], work: Callable[[Each], Awaitable[list[Done]]]
    ) -> list[Done]:
        """A few findings at a time: setting up thousands of votes at once would stall the calls."""
        costs = self._costs
        # The last shards vote after all reading, or slots would idle while the last is read.
        if batch.queue_position >= len(self._batches) - self._concurrency:
            batch.queue_position += len(self._batches)

        async def in_turn(finding: Each) -> list[Done]:
            async with self._voting, self._vote_money.admit(lambda: costs.of_votes(1).dollars):
                return [] if self._budget.exhausted else await work(finding)

        return [done for each in await asyncio.gather(*map(in_turn, findings)) for done in each]

    def _needs(self, batch: Batch) -> float:
        costs, reading, found = self._costs, 0.0, 0.0
        if batch.readings:
            shard, lenses = batch.readings[0].shard, [each.lens for each in batch.readings]
            reading = costs.of_reading(shard, lenses).dollars
            found = costs.harvest.expected(shard, lenses)
        margin = VOTE_MARGIN + BLIND_MARGIN / (1 + costs.harvest.readings)
        waiting = len(batch.unvoted) + len(batch.unsorted)
        return reading + costs.of_votes(margin * found + waiting).dollars
