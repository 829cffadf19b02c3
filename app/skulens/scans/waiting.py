"""`Prefer: wait`, by which a request is answered when its scan has finished. All of it runs on the event loop."""

import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable

import anyio
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from skulens.core import limits
from skulens.core.database import Database
from skulens.jobs.schemas import UNFINISHED
from skulens.scans.tables import ScanRow

_POLL_SECONDS = 0.1


def seconds_to_wait(prefer: str | None) -> float:
    """Return the wait that a `Prefer` header (RFC 7240) asks for, up to the limit. With none, that is 0."""
    found = re.search(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', prefer or "", re.IGNORECASE)
    return min(float(found[1]), limits.WAIT_SECONDS) if found else 0


class Waiters:
    """The requests of one API process that wait for scans. They share one query, and hold no thread or connection."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._awaited = Counter[int]()
        self._finished = set[int]()
        self._polled_at = 0.0

    async def wait(self, scan: int, seconds: float, gone: Callable[[], Awaitable[bool]]) -> None:
        """Return when the scan with this row id has ended or is deleted, the time is up, or the client is `gone`.

        If too many are waiting, return at once: the client then asks again.
        """
        if self._awaited.total() >= limits.WAITING_REQUESTS:
            return
        deadline = time.monotonic() + seconds
        self._awaited[scan] += 1
        self._finished.discard(scan)  # it may have been retried since
        try:
            while scan not in self._finished and time.monotonic() < deadline and not await gone():
                await anyio.sleep(_POLL_SECONDS)
                await self._poll()
        finally:
            self._awaited -= Counter([scan])

    async def _poll(self) -> None:
        """Find out which awaited scans have finished, unless another request is doing so or just has."""
        if time.monotonic() - self._polled_at < _POLL_SECONDS / 2:
            return
        self._polled_at = float("inf")
        try:
            awaited = set(self._awaited)
            self._finished = awaited - await run_in_threadpool(self._unfinished, awaited)
        finally:
            self._polled_at = time.monotonic()

    def _unfinished(self, scans: set[int]) -> set[int]:
        with self._db.read() as session:
            return set(session.scalars(select(ScanRow.id).where(ScanRow.id.in_(scans), ScanRow.state.in_(UNFINISHED))))
