"""How fast a key may ask."""

import math
import time
from collections.abc import Callable

from skulens.core.problems import TooMany


class Rate:
    """Each key may use a minute's worth at once. One request may overdraw that, and the next waits until it is paid."""

    def __init__(self, unit: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._unit = unit
        self._clock = clock
        self._paid_until: dict[int, float] = {}

    def take(self, key: int, amount: int, per_minute: int | None) -> None:
        if per_minute is None:
            return
        now = self._clock()
        owed = max(self._paid_until.get(key, now) - now, 0)
        if (wait := owed + 60 / per_minute - 60) > 1e-6:
            detail = f"This key may send {per_minute:,} {self._unit} a minute. Wait, or ask an admin to raise that."
            raise TooMany("rate_limited", detail, retry_after=math.ceil(wait))
        self._paid_until[key] = now + owed + 60 * amount / per_minute
