"""How long to wait after an attempt that failed."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus

DELAYS = [
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (1, 5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
]
JITTER = 0.2  # each delay is lengthened by a random share up to this, so that retries do not come in waves
MAX_RETRY_AFTER = timedelta(days=1)

_OVERLOADED = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


def retry_delay(failures: int, retry_after: timedelta | None) -> timedelta | None:
    """Return the wait after this many failed attempts, or None if that was the last attempt."""
    if failures > len(DELAYS):
        return None
    return max(DELAYS[failures - 1], retry_after or timedelta()) * random.uniform(1, 1 + JITTER)


def throttle_delay(status: int | None, retry_after: timedelta | None) -> timedelta | None:
    """Return how long to send a receiver nothing at all, or None unless its answer says that it is overloaded."""
    return (retry_after or DELAYS[0]) if status in _OVERLOADED else None


def parse_retry_after(header: str, time: datetime) -> timedelta | None:
    """Return the wait that a `Retry-After` header asks for at `time`, up to a limit, or None if it is unreadable."""
    with suppress(ValueError, OverflowError):
        if header.isascii() and header.isdigit():
            seconds = float(header)
        else:
            date = parsedate_to_datetime(header)
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - time).total_seconds()
        return timedelta(seconds=min(max(seconds, 0), MAX_RETRY_AFTER.total_seconds()))
    return None
