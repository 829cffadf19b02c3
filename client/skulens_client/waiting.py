"""Waiting for a scan or a job to end, and for the service to be ready."""

import math
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from skulens_client.connection import Connection, Fields, quote_segment
from skulens_client.errors import ApiError, JobFailed, ScanFailed, SkulensError, WaitTimeout
from skulens_client.results import Job, Progress, Readiness, Scan
from skulens_client.retry import Retry, is_transient, retry_after

Work = TypeVar("Work", Scan, Job)

SCAN_SECONDS = 600
JOB_SECONDS = 3_600
READY_SECONDS = 1_800  # a first start downloads the encoder

_ROUTES = {Scan: "/v1/scans", Job: "/v1/jobs"}
_HOLD_SECONDS = 30  # under the idle timeout of common gateways
_HOLD_SECONDS_WITH_PROGRESS = 1
_POLL_SECONDS = 0.5  # the least time between two requests, as a service may answer without holding
_ANSWER_SECONDS = 30  # for one poll, beyond its hold
_MIN_ANSWER_SECONDS = 2  # for the poll that meets the deadline
_OUTAGE_SECONDS = 120  # long enough for the service to restart
_ONCE = Retry(retries=0)  # a wait has a deadline, so it repeats its requests itself


class _Pacer:
    """The deadline of one wait, and the pauses between its requests."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._asked_at = self._answered_at = time.monotonic()
        self._deadline = math.inf if timeout is None else self._asked_at + timeout

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def request_timeout(self, longest: float) -> float:
        """Return the seconds that the next request may take beyond its hold, so that it ends near the deadline."""
        return min(max(self.seconds_left, _MIN_ANSWER_SECONDS), longest)

    def note_answer(self) -> None:
        """Record that the service has just answered, so that an outage counts from now."""
        self._answered_at = time.monotonic()

    def pause(self, subject: str, *, last: Scan | Job | None = None, error: SkulensError | None = None) -> None:
        """Sleep until the next request is due. `error` is what the last one ended in, if it failed.

        Raise that error if it will not pass or has lasted too long, and `WaitTimeout` once the time is up.
        """
        now = time.monotonic()
        if error is None:
            self.note_answer()
        elif not _may_pass(error) or now - self._answered_at > _OUTAGE_SECONDS:
            raise error
        if not self.seconds_left:
            raise WaitTimeout(f"Stopped waiting for {subject} after {self._timeout:g} seconds.", last) from error
        asked = min(retry_after(error) or 0, _OUTAGE_SECONDS) if error else 0
        time.sleep(min(max(self._asked_at + _POLL_SECONDS - now, asked), self.seconds_left))
        self._asked_at = time.monotonic()


class Wait(Generic[Work]):
    """One wait for a scan or a job. Its timeout runs from when it is made."""

    def __init__(
        self,
        connection: Connection,
        kind: type[Work],
        timeout: float | None,
        progress: Callable[[Work], object] | None,
    ) -> None:
        self._connection = connection
        self._kind: type[Work] = kind
        self._progress: Callable[[Work], object] | None = progress
        self._pacer = _Pacer(timeout)

    def start(
        self, path: str, *, wait: bool, query: Fields | None = None, params: Fields | None = None, **options: Any
    ) -> Work:
        """POST a request that starts the work, and return the work: as it ended if `wait` is set, or else at once.

        `query` is for this request, and `params` are for those that follow it.
        """
        hold = self._hold(is_first=True) if wait else 0
        work = self._kind.model_validate(self._connection.request("POST", path, hold=hold, params=query, **options))
        self._pacer.note_answer()  # an upload may take longer than an outage is allowed to
        return self.finish(work.id, params=params, started=work) if wait else work

    def finish(self, work_id: str, *, params: Fields | None = None, started: Work | None = None) -> Work:
        """Return the work once it has succeeded, or raise the error that says why it has not."""
        work = started or self._poll(work_id, params, last=None)
        while not work.finished:
            if self._progress:
                self._progress(work)
            # Work that has only just been started is asked for at once, as the service holds that request.
            if work is not started:
                self._pacer.pause(work_id, last=work)
            work = self._poll(work_id, params, last=work)
        if work.state != "succeeded":
            raise ScanFailed(work) if isinstance(work, Scan) else JobFailed(work)
        return work

    def _poll(self, work_id: str, params: Fields | None, *, last: Work | None) -> Work:
        """Return the work as it is now, and wait out an outage of the service."""
        path = f"{_ROUTES[self._kind]}/{quote_segment(work_id)}"
        while True:
            hold, timeout = self._hold(is_first=last is None), self._pacer.request_timeout(_ANSWER_SECONDS)
            try:
                body = self._connection.request("GET", path, params=params, hold=hold, timeout=timeout, retry=_ONCE)
            except SkulensError as error:
                self._pacer.pause(work_id, last=last, error=error)
            else:
                return self._kind.model_validate(body)

    def _hold(self, *, is_first: bool) -> int:
        """Return the seconds for which the service may hold the next request. Progress is reported without delay."""
        if self._progress and is_first:
            return 0
        return int(min(_HOLD_SECONDS_WITH_PROGRESS if self._progress else _HOLD_SECONDS, self._pacer.seconds_left))


def wait_until_ready(
    connection: Connection, timeout: float | None, progress: Callable[[Progress], object] | None
) -> Readiness:
    """Return the service's active models once it has loaded them."""
    pacer = _Pacer(timeout)
    while True:
        try:
            body = connection.request("GET", "/readyz", retry=_ONCE, timeout=pacer.request_timeout(connection.timeout))
            return Readiness.model_validate(body)
        except SkulensError as error:
            if isinstance(error, ApiError) and error.code == "model_loading":
                if progress and "progress" in error.problem:
                    progress(Progress.model_validate(error.problem["progress"]))
                pacer.pause("the service's model")
            elif connection.retry.connect and is_transient(error):
                pacer.pause("the service", error=error)
            else:
                raise


def _may_pass(error: SkulensError) -> bool:
    """Return whether a poll's error says nothing about the work itself."""
    return is_transient(error) or (isinstance(error, ApiError) and error.status >= 500)
