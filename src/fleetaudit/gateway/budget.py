"""The run's money. Each call reserves its worst case first, so no set of calls can overspend."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fleetaudit.gateway.calls import Stopped
from fleetaudit.gateway.models import Model, Tokens

TOKENS_PER_DOLLAR = 400_000


class Budget:
    def __init__(self, dollars: float, token_limit: int | None = None) -> None:
        self.dollars = dollars
        self.token_limit = token_limit or int(dollars * TOKENS_PER_DOLLAR)
        self.spent = 0.0
        self.exhausted = False
        self._calls: list[float] = []
        self._batches: list[float] = []
        self._changed = asyncio.Condition()
        self._admitted_any = False

    def price(self, model: Model, tokens: Tokens) -> float:
        """A model with no known price uses up the budget at the rate of the token limit."""
        cost = model.cost(tokens)
        if cost is None:
            return (tokens.input + tokens.output) * self.dollars / self.token_limit
        return cost

    @asynccontextmanager
    async def reserve(self, worst_case: float) -> AsyncIterator[None]:
        async with self._hold(self._calls, worst_case, 0):
            yield

    @asynccontextmanager
    async def admit(self, expected: float, headroom: float) -> AsyncIterator[None]:
        """Let a batch of readings start only if its votes can be paid for too.

        The first batch always starts, so that the smallest budget still gets somewhere.
        """
        first, self._admitted_any = not self._admitted_any, True
        if first:
            expected, headroom = min(expected, (self.dollars - self.spent) * 0.99), 0
        async with self._hold(self._batches, expected, headroom):
            yield

    @asynccontextmanager
    async def _hold(self, held: list[float], amount: float, headroom: float) -> AsyncIterator[None]:
        async with self._changed:
            while self.spent + sum(held) + amount + headroom > self.dollars:
                if not held:
                    self.exhausted = True
                    raise Stopped("the budget is spent")
                await self._changed.wait()
            held.append(amount)
        try:
            yield
        finally:
            held.remove(amount)
            async with self._changed:
                self._changed.notify_all()
