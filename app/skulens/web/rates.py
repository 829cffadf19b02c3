"""Rate limits for each API key."""

import math
import time
from collections.abc import Callable

from skulens.core.problems import TooMany


class RateLimiter:
    """A rate limiter that lets each key use a minute's allowance at once.

    One request may overdraw the allowance. The next is then refused until the debt is paid off.
    """

    def __init__(self, unit: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._unit = unit
        self._clock = clock
        self._paid_until: dict[int, float] = {}

    def take(self, key: int, amount: int, per_minute: int | None) -> None:
        """Charge `amount` to a key, or raise `TooMany` if its allowance is spent. A rate of None is unlimited."""
        if per_minute is None:
            return
        now = self._clock()
        owed = max(self._paid_until.get(key, now) - now, 0)
        wait = owed + 60 / per_minute - 60
        if wait > 1e-6:
            detail = f"This key may send {per_minute:,} {self._unit} a minute. Wait, or ask an admin to raise that."
            raise TooMany("rate_limited", detail, retry_after=math.ceil(wait))
        self._paid_until[key] = now + owed + 60 * amount / per_minute
