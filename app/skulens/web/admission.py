"""Which requests with pictures are taken on, and the threads that work on them. All of it runs on the event loop.

Decoding and encoding get threads of their own, so that they never hold up key checks and catalogue reads. Small and
large requests wait in separate lanes. No key may fill more than half of anything, so that others still get in.
"""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

import anyio

from skulens.core import limits
from skulens.core.problems import TooMany, Unavailable
from skulens.web.callers import Caller
from skulens.web.rates import Rate

P = ParamSpec("P")
T = TypeVar("T")


class _Room:
    """Whoever finds it under its limit gets in, however much they bring."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._by_key = Counter[int]()
        self._total = 0

    def check(self, key: int, most: float, *, unit_seconds: float = 0) -> None:
        def after(held: int) -> int:
            return max(math.ceil(held * unit_seconds / 4), 2)

        if self._by_key[key] >= most / 2:
            detail = f"This key has too many {self._what} waiting. Send fewer at a time."
            raise TooMany("busy", detail, retry_after=after(self._by_key[key]))
        if self._total >= most:
            detail = f"Too many {self._what} are waiting. Try again shortly."
            raise Unavailable("busy", detail, retry_after=after(self._total))

    @contextmanager
    def holding(self, key: int, amount: int) -> Iterator[None]:
        self._by_key[key] += amount
        self._total += amount
        try:
            yield
        finally:
            self._by_key[key] -= amount
            self._total -= amount


class _Lane:
    def __init__(self, threads: int) -> None:
        self.crops = _Room("crops")
        self.places = anyio.Semaphore(threads)
        self.threads = anyio.CapacityLimiter(threads)


class Admission:
    def __init__(self, *, queue_seconds: float, seconds_a_crop: Callable[[], float]) -> None:
        self._queue_seconds = queue_seconds
        self._seconds_a_crop = seconds_a_crop
        self._requests, self._bytes = _Room("requests"), _Room("uploads")
        self._small, self._large = _Lane(limits.SMALL_AT_WORK), _Lane(limits.LARGE_AT_WORK)
        self._rate = Rate("crops")

    @contextmanager
    def admitted(self, caller: Caller, size: int) -> Iterator[None]:
        """Before the body is read."""
        self._requests.check(caller.key, limits.HELD_REQUESTS)
        self._bytes.check(caller.key, limits.HELD_BYTES)
        with self._requests.holding(caller.key, 1), self._bytes.holding(caller.key, size):
            yield

    async def run(self, caller: Caller, crops: int, gone: Callable[[], Awaitable[bool]], work: Callable[[], T]) -> T:
        lane, pace = self._small if crops <= limits.SMALL_REQUEST else self._large, max(self._seconds_a_crop(), 1e-6)
        lane.crops.check(caller.key, self._queue_seconds / pace, unit_seconds=pace)
        self._rate.take(caller.key, crops, caller.crops_per_minute)
        with lane.crops.holding(caller.key, crops):
            async with lane.places:
                if await gone():
                    raise Unavailable("busy", "The client left while its request waited, so nothing was done.")
                return await anyio.to_thread.run_sync(work, limiter=lane.threads)


class Turn:
    """One request's way to the threads."""

    def __init__(self, admission: Admission, caller: Caller, gone: Callable[[], Awaitable[bool]]) -> None:
        self._admission = admission
        self._caller = caller
        self._gone = gone

    async def run(self, crops: int, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._admission.run(self._caller, crops, self._gone, partial(work, *args, **kwargs))
