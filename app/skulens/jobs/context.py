"""What a job kind is given, and how it ends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.settings import Settings
from skulens.jobs.claims import Claim, JobSpec
from skulens.jobs.schemas import Output
from skulens.storage import FileStore

Report = Callable[[float, str], None]  # the fraction done, and what is going on


@dataclass(frozen=True, kw_only=True)
class Context:
    """The working directory is the attempt's own, and is deleted after it."""

    settings: Settings
    files: FileStore
    claim: Claim
    job: JobSpec
    report: Report

    @property
    def db(self) -> Database:
        return self.claim.db


@dataclass(frozen=True)
class Outcome:
    result: dict[str, Any]
    record: Callable[[Session], None] | None = None  # commits together with the job's success
    outputs: Mapping[Output, Path] = field(default_factory=dict)
    keeps_upload: bool = False
    catch_up: Callable[[], None] = lambda: None


class NotYet(Exception):
    """Raised by an outcome's `record`, to be called again after its `catch_up`."""


class JobFailed(Exception):
    """An expected failure. `code` is stable; `detail` names the cause and the way out."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


def between(report: Report, start: float, end: float) -> Report:
    """For a step that takes this stretch of the whole."""
    return lambda fraction, message: report(start + fraction * (end - start), message)
