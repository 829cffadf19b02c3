"""Admission control for requests with pictures, and the threads that work on them. All of it runs on the event loop.

Decoding and encoding get threads of their own, so that they never hold up key checks and catalogue reads. Small and
large requests wait in separate lanes. No key may fill more than half of anything, so that others still get in.
"""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, ParamSpec, TypeVar

import anyio

from skulens.core import limits
from skulens.core.problems import TooMany, Unavailable
from skulens.web.callers import Caller
from skulens.web.rates import RateLimiter

P = ParamSpec("P")
T = TypeVar("T")


class _Quota:
    """A count of what each key holds. A request that finds it under its limit is admitted, however large it is."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._by_key = Counter[int]()

    @contextmanager
    def holding(self, key: int, amount: int, limit: float, *, unit_seconds: float = 0) -> Iterator[None]:
        """Count `amount` against a key while the block runs.

        Raises a 429 if the key holds half of `limit` already, or a 503 if all keys together hold all of it.
        `Retry-After` is then a quarter of the waiting work, at `unit_seconds` for each unit.
        """
        own, total = self._by_key[key], self._by_key.total()
        wait = max(math.ceil((own if own >= limit / 2 else total) * unit_seconds / 4), 2)
        if own >= limit / 2:
            detail = f"This key has too many {self._unit} waiting. Send fewer at a time."
            raise TooMany("busy", detail, retry_after=wait)
        if total >= limit:
            raise Unavailable("busy", f"Too many {self._unit} are waiting. Try again shortly.", retry_after=wait)
        self._by_key[key] += amount
        try:
            yield
        finally:
            self._by_key -= Counter({key: amount})  # this drops idle keys, so that the total stays quick to take


class _Lane:
    """A queue of crops, and the threads that work on it."""

    def __init__(self, threads: int) -> None:
        self.crops = _Quota("crops")
        self.slots = anyio.Semaphore(threads)
        self.threads = anyio.CapacityLimiter(threads)


class Admission:
    """The limits on requests with pictures in one API process. Each lane queues up to `queue_seconds` of work."""

    def __init__(self, *, queue_seconds: float, seconds_per_crop: Callable[[], float]) -> None:
        self._queue_seconds = queue_seconds
        self._seconds_per_crop = seconds_per_crop
        self._requests, self._bytes = _Quota("requests"), _Quota("uploads")
        self._small, self._large = _Lane(limits.SMALL_CONCURRENT), _Lane(limits.LARGE_CONCURRENT)
        self._rate = RateLimiter("crops")

    @contextmanager
    def admitted(self, caller: Caller, size: int) -> Iterator[None]:
        """Admit a request of `size` bytes before its body is read, and count it while the block runs."""
        with (
            self._requests.holding(caller.key, 1, limits.HELD_REQUESTS),
            self._bytes.holding(caller.key, size, limits.HELD_BYTES),
        ):
            yield

    async def run(
        self,
        caller: Caller,
        crops: int,
        gone: Callable[[], Awaitable[bool]],
        work: Callable[[], T],
        *,
        charge: int | None = None,
    ) -> T:
        """Run `work` on a thread of its lane, unless `gone` says that the client left while it waited.

        The key's rate is charged with `crops`, or with `charge` if that is given.
        """
        lane = self._small if crops <= limits.SMALL_REQUEST else self._large
        seconds_per_crop = max(self._seconds_per_crop(), 1e-6)
        max_crops = self._queue_seconds / seconds_per_crop
        with lane.crops.holding(caller.key, crops, max_crops, unit_seconds=seconds_per_crop):
            self._rate.take(caller.key, crops if charge is None else charge, caller.crops_per_minute)
            async with lane.slots:
                if await gone():
                    raise Unavailable("busy", "The client left while its request waited, so nothing was done.")
                return await anyio.to_thread.run_sync(work, limiter=lane.threads)


class InferencePool(NamedTuple):
    """One request's access to the threads that decode and encode."""

    admission: Admission
    caller: Caller
    is_disconnected: Callable[[], Awaitable[bool]]

    async def run(self, crops: int, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work` on one of those threads, counting it as this many crops, and return its result."""
        return await self.admission.run(self.caller, crops, self.is_disconnected, partial(work, *args, **kwargs))

    async def run_on_photo(self, charge: int, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work`, which decodes a whole photo, in the large lane. The key's rate is charged `charge` crops."""
        job, crops = partial(work, *args, **kwargs), limits.SMALL_REQUEST + 1
        return await self.admission.run(self.caller, crops, self.is_disconnected, job, charge=charge)
