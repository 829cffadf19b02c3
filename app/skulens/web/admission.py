"""Admission control: what each key may hold of an API process, and the threads that work for it.

Slow work gets threads of its own, so that it never holds up key checks and catalogue reads. Small and large requests
wait in separate lanes. No key may fill all of anything, so that others still get in. This runs on the event loop.
"""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, ParamSpec, TypeVar
from weakref import WeakValueDictionary

import anyio

from skulens.core import limits
from skulens.core.problems import TooMany, Unavailable
from skulens.web.callers import Caller
from skulens.web.rates import RateLimiter

P = ParamSpec("P")
T = TypeVar("T")

_RETRY_SECONDS = 2


class Quota:
    """A count of what each key holds. A key's share is half of the limit, and three quarters of what others leave."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._by_key = Counter[int]()

    def held_by(self, key: int) -> int:
        """Return what a key holds."""
        return self._by_key[key]

    def require_room(self, key: int, amount: int, limit: float) -> None:
        """Raise a 429 unless a key's share has room for `amount` more."""
        if self._by_key[key] + amount > self._share(key, limit):
            detail = f"This key's {self._unit} take more room than it has just now. Send fewer at a time."
            raise TooMany("busy", detail, retry_after=_RETRY_SECONDS)

    @contextmanager
    def holding(self, key: int, amount: int, limit: float, *, unit_seconds: float = 0) -> Iterator[None]:
        """Count `amount` against a key while the block runs. One that is under its share may overdraw it.

        Raises a 429 if the key has its share already, or a 503 if the others hold all. `Retry-After` is then a quarter
        of the waiting work, at `unit_seconds` for each unit.
        """
        own = self._by_key[key]
        if own >= self._share(key, limit):
            wait = max(math.ceil((own or self._by_key.total()) * unit_seconds / 4), _RETRY_SECONDS)
            if own:
                detail = f"This key has too many {self._unit} waiting. Send fewer at a time."
                raise TooMany("busy", detail, retry_after=wait)
            raise Unavailable("busy", f"Too many {self._unit} are waiting. Try again shortly.", retry_after=wait)
        self.add(key, amount)
        try:
            yield
        finally:
            self.add(key, -amount)

    def add(self, key: int, amount: int) -> None:
        """Count an amount, which may be negative, with no check."""
        self._by_key[key] += amount
        if not self._by_key[key]:
            del self._by_key[key]  # so that the total stays quick to take

    def _share(self, key: int, limit: float) -> float:
        return min(limit / 2, 0.75 * (limit - self._by_key.total() + self._by_key[key]))


class Lane:
    """Threads of which one key gets only some, so that another's request does not wait behind its backlog."""

    def __init__(self, threads: int, *, per_key: int) -> None:
        self.crops = Quota("crops")
        self._slots, self._threads = anyio.Semaphore(threads), anyio.CapacityLimiter(threads)
        self._of_keys, self._per_key = WeakValueDictionary[int, anyio.Semaphore](), per_key

    async def run(self, key: int, gone: Callable[[], Awaitable[bool]], work: Callable[[], T]) -> T:
        """Run `work` on a thread when the key's turn comes, unless `gone` says that the client has left by then."""
        own = self._of_keys.setdefault(key, anyio.Semaphore(self._per_key))
        async with own, self._slots:
            if await gone():
                raise Unavailable("busy", "The client left while its request waited, so nothing was done.")
            return await anyio.to_thread.run_sync(work, limiter=self._threads)


class Admission:
    """The limits on requests in one API process. Each lane of the encoder queues up to `queue_seconds` of work."""

    def __init__(self, *, queue_seconds: float, seconds_per_crop: Callable[[], float]) -> None:
        self._queue_seconds = queue_seconds
        self._seconds_per_crop = seconds_per_crop
        self.requests, self.received, self.unread = Quota("requests"), Quota("uploads"), Quota("unread answers")
        self.pictures = Lane(3 * limits.PICTURES_PER_KEY, per_key=limits.PICTURES_PER_KEY)
        self.reports = Lane(2 * limits.REPORTS_PER_KEY, per_key=limits.REPORTS_PER_KEY)
        self._small = Lane(3 * limits.SMALL_PER_KEY // 2, per_key=limits.SMALL_PER_KEY)
        self._large = Lane(3 * limits.LARGE_PER_KEY // 2, per_key=limits.LARGE_PER_KEY)
        self._rate = RateLimiter("crops")

    async def run(
        self,
        caller: Caller,
        crops: int,
        gone: Callable[[], Awaitable[bool]],
        work: Callable[[], T],
        *,
        charge: int | None = None,
    ) -> T:
        """Run `work` in the lane for this many crops. The key's rate is charged with them, or with `charge`."""
        lane = self._small if crops <= limits.SMALL_REQUEST else self._large
        seconds_per_crop = max(self._seconds_per_crop(), 1e-6)
        max_crops = self._queue_seconds / seconds_per_crop
        with lane.crops.holding(caller.key, crops, max_crops, unit_seconds=seconds_per_crop):
            self._rate.take(caller.key, crops if charge is None else charge, caller.crops_per_minute)
            return await lane.run(caller.key, gone, work)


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


class LanePool(NamedTuple):
    """One request's access to a lane whose work needs no encoder."""

    admission: Admission
    lane: Lane
    key: int
    is_disconnected: Callable[[], Awaitable[bool]]

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work` on one of the lane's threads, and return its result."""
        with self.admission.requests.holding(self.key, 1, limits.HELD_REQUESTS):
            return await self.lane.run(self.key, self.is_disconnected, partial(work, *args, **kwargs))
