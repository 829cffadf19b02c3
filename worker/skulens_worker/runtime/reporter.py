"""Writing a job's progress, its time left and its log to the database."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from skulens.jobs.claims import Claim

log = logging.getLogger(__name__)

_WRITE_SECONDS = 0.5
_LOG_SECONDS = 15
_MIN_SPAN, _MAX_SPAN = 3, 120  # seconds over which the pace is measured


class Reporter:
    """A `Report` that estimates the time left. It limits its writes, so it may be called at any rate."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._stage: str | None = None
        self._recent = deque[tuple[float, float]]()  # times and fractions, in this stage
        self._seconds_left: int | None = None
        self._logged_at = 0.0

    def __call__(self, fraction: float, message: str) -> None:
        now, stage = time.monotonic(), re.sub(r"[\d.,]+", "", message)
        is_new_stage = stage != self._stage
        if is_new_stage:
            self._stage, self._recent = stage, deque()  # so a resumed job's jump ahead is not taken for its pace
        elif now - self._recent[-1][0] < _WRITE_SECONDS:
            return
        self._recent.append((now, fraction))
        while len(self._recent) > 2 and now - self._recent[0][0] > _MAX_SPAN:
            self._recent.popleft()
        then, before = self._recent[0]
        if now - then >= _MIN_SPAN and fraction > before:
            self._seconds_left = round((1 - fraction) * (now - then) / (fraction - before))
        self._claim.report(fraction, message, self._seconds_left)
        if is_new_stage or now - self._logged_at >= _LOG_SECONDS:
            self._logged_at = now
            log.info("%3.0f%% %s", 100 * fraction, message)


@contextmanager
def logging_to(claim: Claim) -> Iterator[None]:
    """Copy what the worker and the trainer log during the block into the job's log."""

    class JobLogHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            claim.log(self.format(record))

    handler, loggers = JobLogHandler(), [logging.getLogger(name) for name in ("skulens_worker", "skulens_training")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
