"""When work may start: few shards at once, to stay cached, and only what the money can finish."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import TypeVar

from fleetaudit.domain.findings import Finding
from fleetaudit.schedule.agenda import Batch
from fleetaudit.schedule.costs import Costs

SHARDS_PER_SLOT = 2  # enough that no slot idles while a shard waits for its first answer
FINDINGS_PER_SLOT = 2
VOTE_MARGIN = 2  # some code yields far more than the usual, and its votes must be paid for too
BLIND_MARGIN = 6  # more again, until the project's yield is known
LAST_MARGIN = 1.2
SMALL_CHANGE = 0.1
"""Of a run's money, what may stay unspent so that no shard is read without its votes."""
AMPLE = 20
HEAD_START_S = 2
Each = TypeVar("Each")
Done = TypeVar("Done")


class Pacer:
    def __init__(self, costs: Costs, concurrency: int, batches: Sequence[Batch]) -> None:
        self._costs, self._concurrency, self._batches = costs, concurrency, batches
        self._budget = costs.fleet.gateway.budget
        self._unvoted: list[tuple[tuple[int, ...], asyncio.Future[None]]] = []
        self._voting, self._arrivals = 0, count()

    async def shards(self, work: Callable[[Batch], Awaitable[list[Done]]]) -> list[Done]:
        """Findings that wait for their votes go before any reading."""
        started = {asyncio.ensure_future(work(b)): b for b in self._batches if not b.readings}
        waiting = sorted((b for b in self._batches if b.readings), key=lambda b: not b.unvoted)
        try:
            while waiting and not self._budget.exhausted:
                going = {task: batch for task, batch in started.items() if not task.done()}
                if batch := self._next(waiting, going.values()):
                    waiting.remove(batch)
                    started[asyncio.ensure_future(work(batch))] = batch
                elif going:
                    ended, _ = await asyncio.wait(going, return_when=asyncio.FIRST_COMPLETED)
                    await asyncio.gather(*ended)
                else:
                    self._budget.run_out()
            return [done for each in await asyncio.gather(*started) for done in each]
        except asyncio.CancelledError:
            for task in started:
                task.cancel()
            await asyncio.gather(*started, return_exceptions=True)
            raise

    async def readings(
        self, rows: Sequence[Each], work: Callable[[Each], Awaitable[list[Done]]]
    ) -> list[Done]:
        """The others must wait for the first one's cache, and setting them up would delay it."""
        leading = [asyncio.ensure_future(work(first)) for first in rows[:1]]

        async def follow(row: Each) -> list[Done]:
            await asyncio.wait(leading, timeout=HEAD_START_S)
            return await work(row)

        results = await asyncio.gather(*leading, *map(follow, rows[1:]))
        return [done for each in results for done in each]

    async def votes(
        self,
        batch: Batch,
        findings: Sequence[Finding],
        work: Callable[[str], Awaitable[list[Done]]],
    ) -> list[Done]:
        """All shards share one queue, in which the likeliest harm goes first."""
        position, loop = batch.queue_position, asyncio.get_running_loop()
        # The last shards vote after all reading, or slots would idle while the last is read.
        if position >= len(self._batches) - self._concurrency:
            batch.queue_position += len(self._batches)

        async def in_turn(finding: Finding) -> list[Done]:
            reports = len(finding.lenses) + len(finding.other_reports)
            order = -finding.claim.severity.weight, -reports, position, next(self._arrivals)
            heappush(self._unvoted, (order, turn := loop.create_future()))
            loop.call_soon(self._call_to_vote)  # once all that came with it are in the queue
            try:
                await turn
                return [] if self._budget.exhausted else await work(finding.id)
            finally:
                self._voting -= not turn.cancelled()
                self._call_to_vote()

        return [done for each in await asyncio.gather(*map(in_turn, findings)) for done in each]

    def _call_to_vote(self) -> None:
        """A few at a time, or setting them up would stall the calls; one, as the money ends."""
        while self._unvoted and self._voting < FINDINGS_PER_SLOT * self._concurrency:
            if self._voting and self._costs.of_votes(self._voting + 1).dollars > self._budget.left:
                return
            if not (turn := heappop(self._unvoted)[1]).cancelled():
                self._voting += 1
                turn.set_result(None)

    def _next(self, waiting: Sequence[Batch], going: Collection[Batch]) -> Batch | None:
        """Beside others, only what leaves a wide margin. Alone, the best that can be finished."""
        left, best = self._budget.left, waiting[0]
        if len(going) >= SHARDS_PER_SLOT * self._concurrency:
            return None
        if going:
            margin = VOTE_MARGIN + BLIND_MARGIN / (1 + self._costs.harvest.readings)
            own = self._needs(best, margin)
            is_ample = left > AMPLE * len(going) * own and all(each.readings for each in going)
            fits = is_ample or left >= own + sum(self._needs(each, margin) for each in going)
            return best if fits else None
        fitting = (each for each in waiting if self._needs(each, LAST_MARGIN) <= left)
        return next(fitting, best if left >= SMALL_CHANGE * (left + self._budget.spent) else None)

    def _needs(self, batch: Batch, margin: float) -> float:
        costs, reading, found = self._costs, 0.0, 0.0
        if batch.readings:
            shard, lenses = batch.readings[0].shard, [each.lens for each in batch.readings]
            reading = costs.of_reading(shard, lenses).dollars
            found = costs.harvest.expected(shard, lenses)
        waiting = len(batch.unvoted) + len(batch.unsorted)
        return reading + costs.of_votes(margin * found + waiting).dollars
