"""The run's money. Each call reserves its worst case first, so no set of calls can overspend."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from fleetaudit.llm.calls import Request, Stopped
from fleetaudit.llm.models import Model, Tokens
from fleetaudit.llm.monthly_cap import ROUNDING, MonthlyCap

TOKENS_PER_DOLLAR = 400_000
LEAST_BYTES_PER_TOKEN = 2
"""Code runs to three or four."""
LEAST_ROOM = 2000
LOOK_AGAIN_S = 0.1
# Claude Code looks at its cap only between the requests of one call. So such a call reserves two
# requests, and the cap leaves enough for one more that reads all that has been written so far.
CAPPED_REQUESTS, CAP_SHARE = 2, 0.375


def exact_dollars(amount: float) -> str:
    """A sum that a person set, with any fraction of a cent."""
    return "$" + f"{amount:,.10f}".rstrip("0").ljust(len(f"{int(amount):,}.00"), "0")


@dataclass
class Reservation:
    request: Request
    """As it may be sent: the last of the money buys a shorter answer."""
    charge: float
    """The worst case, unless the caller learns the real price."""


class Budget:
    def __init__(self, dollars: float, token_limit: int | None = None) -> None:
        self.dollars = dollars
        self.token_limit = token_limit or max(1, int(dollars * TOKENS_PER_DOLLAR))
        self.month: MonthlyCap | None = None
        self.spent = 0.0
        self.held_back = 0.0
        """For later work of the same run."""
        self.exhausted = False
        """What is left could not pay for a call."""
        self._reserved: list[float] = []
        self._queue, self._settled = asyncio.Lock(), asyncio.Event()

    @property
    def left(self) -> float:
        own = self.dollars - self.spent
        return (min(own, self.month.left) if self.month else own) - self.held_back

    @property
    def is_bound_by_month(self) -> bool:
        return self.left + self.held_back < self.dollars - self.spent - ROUNDING

    def price(
        self, model: Model, tokens: Tokens, flex: bool = False, at: datetime | None = None
    ) -> float:
        """A model with no known price uses up the budget at the rate of the token limit."""
        cost = model.cost(tokens, flex, at)
        if cost is None:
            return (tokens.input + tokens.output) * self.dollars / self.token_limit
        return cost

    @asynccontextmanager
    async def reserve(
        self, request: Request, require_open: Callable[[], None]
    ) -> AsyncIterator[Reservation]:
        """`require_open` raises if the call is no longer wanted."""
        rooms = range(min(LEAST_ROOM, request.max_tokens), request.max_tokens + 1)
        cost = partial(self._worst_case, request)
        async with self._queue:
            require_open()
            while (granted := self._grant(cost(rooms[-1]), cost(rooms[0]))) is None:
                self._settled.clear()
                with suppress(TimeoutError):  # another command's calls end without a signal
                    async with asyncio.timeout(LOOK_AGAIN_S):
                        await self._settled.wait()
                require_open()
        room = rooms[bisect_right(rooms, granted, key=cost) - 1]
        reservation = Reservation(self._capped(request.with_room(room), granted), cost(room))
        self._reserved.append(granted)
        try:
            yield reservation
        finally:
            self._reserved.remove(granted)
            self.spent += reservation.charge
            self._settled.set()
            if self.month:
                self.month.settle(granted, reservation.charge)

    def run_out(self) -> Stopped:
        self.exhausted = True
        return Stopped("the budget is spent")

    def _grant(self, most: float, least: float) -> float | None:
        """None means wait. Less than `most` is taken only if waiting could bring no more."""
        left = self.left
        if left < least and not self._reserved:
            raise self.run_out()
        amount = max(least, most if self._reserved else min(most, left))
        if amount > self.dollars - self.spent - self.held_back - sum(self._reserved):
            return None
        return amount if not self.month or self.month.reserve(amount) else None

    def _worst_case(self, request: Request, room: int) -> float:
        sent = request.size // LEAST_BYTES_PER_TOKEN
        requests = CAPPED_REQUESTS if request.model.program == "claude" else 1
        return requests * self.price(request.model, Tokens(sent, room, written=sent))

    def _capped(self, request: Request, granted: float) -> Request:
        if request.model.program != "claude":
            return request
        # Its cap is in its own dollars, which say nothing of a limit on tokens.
        priced = request.model.cost(Tokens()) is not None
        return replace(request, most_dollars=granted * CAP_SHARE if priced else self.left)
