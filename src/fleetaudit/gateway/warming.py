"""Calls that share a prefix wait for the first, so that they read the cache that it writes."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

WARM_S = 240
"""A little under the shortest lifetime that a vendor gives a cache entry."""


class Warming:
    def __init__(self) -> None:
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._warm_until: dict[str, float] = {}

    @asynccontextmanager
    async def first_alone(self, prefix: str) -> AsyncIterator[None]:
        try:
            async with self._locks[prefix]:
                if prefix and time.monotonic() >= self._warm_until.get(prefix, 0):
                    yield
                    return
            yield
        finally:  # after a failure too, or the others would fail one at a time
            self._warm_until[prefix] = time.monotonic() + WARM_S
