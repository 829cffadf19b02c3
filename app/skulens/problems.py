"""What services raise. Each has a stable `code`, and a `detail` that names the cause and the way out."""

from typing import ClassVar


class Problem(Exception):
    status: ClassVar[int]

    def __init__(self, code: str, detail: str, **extra: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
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


class Unavailable(Problem):
    status = 503


class SetupError(Exception):
    """The service cannot start as it is configured. The message is for the operator."""
