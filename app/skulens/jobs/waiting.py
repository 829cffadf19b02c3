"""`Prefer: wait` (RFC 7240), by which a request is answered when its job or scan has finished.

All of it runs on the event loop. A waiting request holds no thread, database connection, upload or admission slot.
"""

import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any, Protocol, TypeVar

import anyio
from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import InstrumentedAttribute

from skulens.core import limits
from skulens.core.database import Database
from skulens.core.ids import Ids
from skulens.jobs.schemas import UNFINISHED, State
from skulens.web.guard import release_upload

_POLL_SECONDS = 0.1
_HELP = f"`wait=SECONDS` holds the answer until the work has finished, for up to {limits.WAIT_SECONDS} seconds."


class _Work(Protocol):
    id: str
    state: State


Work = TypeVar("Work", bound=_Work)


def seconds_to_wait(prefer: str | None) -> float:
    """Return the wait that a `Prefer` header asks for, up to the limit. With none, that is 0."""
    found = re.search(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', prefer or "", re.IGNORECASE)
    return min(float(found[1]), limits.WAIT_SECONDS) if found else 0


class Waiters:
    """The requests of one API process that wait for the rows of one table. They share one query."""

    def __init__(
        self, db: Database, ids: Ids, id_column: InstrumentedAttribute[int], state_column: InstrumentedAttribute[Any]
    ) -> None:
        self._db = db
        self._ids = ids
        self._id_column = id_column
        self._state_column = state_column
        self._awaited = Counter[int]()
        self._finished = set[int]()
        self._polled_at = 0.0
        self._closed = False

    def close(self) -> None:
        """End every wait, and accept no more. A signal handler may call this."""
        self._closed = True

    async def wait(self, work_id: str, seconds: float, gone: Callable[[], Awaitable[bool]]) -> bool:
        """Wait until the work has ended or is deleted, the time is up, or the client is `gone`.

        Return False if the wait was refused because too many are waiting, or was cut short by `close`.
        """
        if self._awaited.total() >= limits.WAITING_REQUESTS:
            return False
        row, deadline = self._ids.parse(work_id), time.monotonic() + seconds
        self._awaited[row] += 1
        self._finished.discard(row)  # it may have been retried since
        try:
            while row not in self._finished and time.monotonic() < deadline and not await gone():
                if self._closed:
                    return False
                await anyio.sleep(_POLL_SECONDS)
                await self._poll()
        finally:
            self._awaited -= Counter([row])
        return True

    async def _poll(self) -> None:
        """Find out which awaited rows have finished, unless another request is doing so or just has."""
        if time.monotonic() - self._polled_at < _POLL_SECONDS / 2:
            return
        self._polled_at = float("inf")
        try:
            awaited = set(self._awaited)
            self._finished = awaited - await run_in_threadpool(self._unfinished, awaited)
        finally:
            self._polled_at = time.monotonic()

    def _unfinished(self, rows: set[int]) -> set[int]:
        query = select(self._id_column).where(self._id_column.in_(rows), self._state_column.in_(UNFINISHED))
        with self._db.read() as session:
            return set(session.scalars(query))


class PreferredWait:
    """The wait that one request asks for."""

    def __init__(self, request: Request, response: Response, seconds: float) -> None:
        self._request = request
        self._response = response
        self._seconds = seconds

    async def until_finished(self, waiters: Waiters, work: Work, read: Callable[[], Work]) -> Work:
        """Return a job or a scan as `read` gives it after the wait, and set `Preference-Applied` if that took place."""
        await release_upload(self._request)
        applied = bool(self._seconds) and work.state not in UNFINISHED
        if self._seconds and not applied:
            with suppress(SQLAlchemyError):  # the work is accepted, and an error would have it sent again
                waited = await waiters.wait(work.id, self._seconds, self._request.is_disconnected)
                work, applied = await run_in_threadpool(read), waited
        if applied:
            self._response.headers["Preference-Applied"] = f"wait={self._seconds:g}"
        return work


async def _preferred_wait(
    request: Request,
    response: Response,
    prefer: Annotated[str | None, Header(alias="Prefer", description=_HELP)] = None,
) -> PreferredWait:
    # The parameter documents the header, and holds only its first line. A client may send several.
    return PreferredWait(request, response, seconds_to_wait(prefer and ",".join(request.headers.getlist("prefer"))))


Wait = Annotated[PreferredWait, Depends(_preferred_wait)]
