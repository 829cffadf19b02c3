"""What a job kind is given, and how it fails."""

from collections.abc import Callable
from dataclasses import dataclass

from skulens.settings import Settings

Report = Callable[[float, str], None]  # the fraction done, and what is going on


@dataclass(frozen=True)
class Context:
    settings: Settings
    report: Report


class JobFailed(Exception):
    """An expected failure. `code` is stable; `detail` names the cause and the way out."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
