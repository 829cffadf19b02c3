"""The rules that say which failed requests are sent again, and after how long."""

import random
import re
from dataclasses import dataclass

from skulens_client.errors import ApiError, ConnectionFailed, SkulensError, UnexpectedResponse

_KEYED_ROUTES = re.compile(r"POST /v1/(?!(lookup|detect)$).+")  # those that store something
# These read, or replace a whole record. A planogram's PUT is absent, as it counts versions.
_REPEATABLE_ROUTES = re.compile(r"(GET|HEAD) .*|POST /v1/(lookup|detect)|PUT /v1/(skus/.+|assortments/.+|shelves)")

_REFUSED_BEFORE_ANY_WORK = ("busy", "model_loading", "request_timeout")
_NEEDS_AN_OPERATOR = ("disk_full", "model_failed")
_MAX_BACKOFF_SECONDS = 30
_RETRY_AFTER_JITTER = 0.1  # of the pause, so that clients that were refused together do not return together


@dataclass(frozen=True, kw_only=True)
class Retry:
    """How often, and how patiently, a request is sent again.

    Attributes:
        retries: How many more times a request may be sent.
        backoff: The longest first pause, in seconds. It doubles with each retry, up to 30 seconds.
        max_retry_after: If `Retry-After` asks for more seconds than this, the error is raised at once.
        connect: Whether a failure to connect is retried.
    """

    retries: int = 5
    backoff: float = 0.5
    max_retry_after: float = 120
    connect: bool = True

    def __post_init__(self) -> None:
        if min(self.retries, self.backoff, self.max_retry_after) < 0:
            raise ValueError("retries, backoff and max_retry_after must not be negative.")


def takes_idempotency_key(method: str, path: str) -> bool:
    """Return whether the service honours an `Idempotency-Key` on a route."""
    return bool(_KEYED_ROUTES.fullmatch(f"{method} {path}"))


def is_repeatable(method: str, path: str) -> bool:
    """Return whether a request that was carried out can be sent again without harm."""
    return takes_idempotency_key(method, path) or bool(_REPEATABLE_ROUTES.fullmatch(f"{method} {path}"))


def is_transient(error: SkulensError) -> bool:
    """Return whether an error may pass by itself."""
    if isinstance(error, ApiError | UnexpectedResponse):
        return error.status in (408, 429, 502, 503, 504) and error.code not in _NEEDS_AN_OPERATOR
    return isinstance(error, ConnectionFailed)


def retry_after(error: SkulensError) -> float | None:
    """Return the seconds that an error's `Retry-After` header asked for, or None."""
    return error.retry_after if isinstance(error, ApiError | UnexpectedResponse) else None


def pause_before_retry(policy: Retry, error: SkulensError, *, retried: int, repeatable: bool) -> float | None:
    """Return the seconds to wait before a request is sent again, or None if it must not be."""
    if retried >= policy.retries or not is_transient(error):
        return None
    if isinstance(error, ConnectionFailed) and not error.sent:
        allowed = policy.connect
    else:
        allowed = repeatable or _was_turned_away(error)
    asked = retry_after(error) or 0
    if not allowed or asked > policy.max_retry_after:
        return None
    backoff = min(policy.backoff * 2.0 ** min(retried, 32), _MAX_BACKOFF_SECONDS)
    return max(random.uniform(backoff / 2, backoff), asked * random.uniform(1, 1 + _RETRY_AFTER_JITTER))


def _was_turned_away(error: SkulensError) -> bool:
    """Return whether an answer proves that nothing was done. A database that failed may have committed first."""
    is_rate_limit = isinstance(error, ApiError | UnexpectedResponse) and error.status == 429
    return is_rate_limit or error.code in _REFUSED_BEFORE_ANY_WORK
