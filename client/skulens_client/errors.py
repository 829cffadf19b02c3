"""The errors that the client raises, and its one warning."""

from typing import Any

from skulens_client.results import Job, Json, Scan


class SkulensError(Exception):
    """The base class of the client's errors. `code` is stable, for programs, and `detail` is for people."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"{detail} ({code})")
        self.code = code
        self.detail = detail

    def __reduce__(self) -> tuple[Any, ...]:
        """Let the error be pickled whatever its constructor takes, so that it can leave a worker process."""
        return type(self).__new__, (type(self), *self.args), self.__dict__


class ApiError(SkulensError):
    """The service refused a request. `problem` is its whole answer, and `retry_after` is in seconds or None."""

    def __init__(self, url: str, status: int, problem: Json, retry_after: float | None = None) -> None:
        super().__init__(problem["code"], problem["detail"])
        self.url = url
        self.status = status
        self.problem = problem
        self.retry_after = retry_after


class Unauthorized(ApiError):
    """The API key is missing, or the service does not know it (401)."""


class Forbidden(ApiError):
    """The key's role does not allow the request (403)."""


class NotFound(ApiError):
    """The request names something that does not exist (404)."""


class Conflict(ApiError):
    """The present state does not allow the request (409), or is no longer the one that `if_match` names (412)."""


class InvalidRequest(ApiError):
    """The request is too large (413), or its content cannot be used (422)."""


class Unavailable(ApiError):
    """The service was still busy (429) or unable to work (503) when the retries ended."""


ERRORS_BY_STATUS: dict[int, type[ApiError]] = {
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    412: Conflict,
    413: InvalidRequest,
    422: InvalidRequest,
    429: Unavailable,
    503: Unavailable,
}


class ConnectionFailed(SkulensError):
    """No answer came.

    With the code `unreachable`, the request was never sent. With `no_answer`, it may have been carried out.
    """

    def __init__(self, url: str, cause: str, *, sent: bool) -> None:
        if sent:
            super().__init__("no_answer", f"skulens at {url} stopped answering ({cause}).")
        else:
            super().__init__("unreachable", f"Cannot reach skulens at {url} ({cause}).")
        self.url = url
        self.sent = sent


class UnexpectedResponse(SkulensError):
    """The answer is not one that skulens gives, as from a gateway or a wrong address."""

    def __init__(self, url: str, status: int, retry_after: float | None = None) -> None:
        super().__init__("unexpected_response", f"{url} answered {status}, and not as skulens does.")
        self.url = url
        self.status = status
        self.retry_after = retry_after


class ScanFailed(SkulensError):
    """A scan that was waited for has failed. `code` is that of the scan's `error`."""

    def __init__(self, scan: Scan) -> None:
        super().__init__(*_cause_of_failure(scan))
        self.scan = scan


class JobFailed(SkulensError):
    """A job that was waited for has not succeeded. `code` is that of the job's `error`, or `cancelled`."""

    def __init__(self, job: Job) -> None:
        super().__init__(*_cause_of_failure(job))
        self.job = job


class WaitTimeout(SkulensError):
    """A wait ran out of time. The work goes on, and `last` is the scan or the job as it was last seen, if it was."""

    def __init__(self, detail: str, last: Scan | Job | None = None) -> None:
        super().__init__("wait_timeout", detail)
        self.last = last


class InvalidWebhook(SkulensError):
    """A delivery cannot be trusted. `code` is `missing_header`, `invalid_signature` or `stale_timestamp`."""


class IgnoredParameterWarning(UserWarning):
    """The service passed over query parameters that the route does not know. `names` lists them."""

    names: tuple[str, ...] = ()


def _cause_of_failure(work: Scan | Job) -> tuple[str, str]:
    if work.state == "failed" and work.error:
        return work.error.code, f"{work.id} failed. {work.error.detail}"
    return work.state, f"{work.id} was {work.state}."
