"""The limit on calls in flight. It halves under a rate limit and creeps back."""

import asyncio
import heapq
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

BACK_OFF_PAUSE_S = 2

queue_position: ContextVar[int] = ContextVar("queue_position", default=0)
"""Lower goes first. One shard's calls share a position, so they run while its cache is warm."""


class Slots:
    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self.busy = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._backed_off = -float("inf")

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (queue_position.get(), next(self._arrivals), turn))
        self._hand_out()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self.busy -= 1
                self._hand_out()

    def back_off(self) -> None:
        # One burst of refusals is one signal.
        if time.monotonic() - self._backed_off > BACK_OFF_PAUSE_S:
            self.limit, self._backed_off = max(1.0, self.limit / 2), time.monotonic()

    def recover(self) -> None:
        self.limit = min(float(self.most), self.limit + 1 / self.limit)

    def _hand_out(self) -> None:
        while self._waiting and self.busy < int(self.limit):
            turn = heapq.heappop(self._waiting)[2]
            if not turn.cancelled():
                self.busy += 1
                turn.set_result(None)
