"""The errors that services raise."""

import errno
from typing import ClassVar


class Problem(Exception):
    """An error that the API answers with `status` and a problem document.

    `code` is stable, for programs. `detail` names the cause and the remedy. `extra` adds fields to the document.
    """

    status: ClassVar[int]

    def __init__(self, code: str, detail: str, *, retry_after: int = 2, **extra: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after  # in seconds, for a 429 or a 503
        self.extra = extra


class Unauthorized(Problem):
    """A request with no valid key or session."""

    status = 401


class Forbidden(Problem):
    """A request that the caller may not make."""

    status = 403


class NotFound(Problem):
    """A request for something that does not exist."""

    status = 404


class Conflict(Problem):
    """A request that the present state does not allow."""

    status = 409


class Outdated(Problem):
    """A request whose `If-Match` or `If-None-Match` does not hold."""

    status = 412


class TooLarge(Problem):
    """A request that is over a size limit."""

    status = 413


class Invalid(Problem):
    """A request whose content cannot be used."""

    status = 422


class TooMany(Problem):
    """A request to try again later, as too many have been made."""

    status = 429


class Unavailable(Problem):
    """A request that the service cannot answer just now."""

    status = 503


class SetupError(Exception):
    """A configuration with which the service cannot start. The message is for the operator."""


def is_disk_full(error: BaseException | None) -> bool:
    """Return whether a full disk caused an error, in a file, in SQLite or in PostgreSQL."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
        or getattr(error, "sqlstate", None) == "53100"
        or is_disk_full(error.__cause__)
    )
