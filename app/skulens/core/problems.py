"""What services raise. Each has a stable `code`, and a `detail` that names the cause and the way out."""

import errno
from typing import ClassVar


class Problem(Exception):
    status: ClassVar[int]

    def __init__(self, code: str, detail: str, *, retry_after: int = 2, **extra: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after  # in seconds, for a 429 or a 503
        self.extra = extra


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class TooMany(Problem):
    status = 429


class Unavailable(Problem):
    status = 503


class SetupError(Exception):
    """The service cannot start as it is configured. The message is for the operator."""


def is_disk_full(error: BaseException | None) -> bool:
    """Whether that caused it, in a file, in SQLite or in PostgreSQL."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
        or getattr(error, "sqlstate", None) == "53100"
        or is_disk_full(error.__cause__)
    )
