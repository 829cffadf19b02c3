"""The `Context` that a job's runner is given, and the `Outcome` or the error with which it ends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.problems import Problem
from skulens.core.settings import Settings
from skulens.jobs.claims import Claim, JobSpec
from skulens.jobs.schemas import Output
from skulens.storage import FileStore

Report = Callable[[float, str], None]  # the fraction done, and what is going on


@dataclass(frozen=True, kw_only=True)
class Context:
    """All that a runner works with. Its working directory is the attempt's own, and is deleted afterwards."""

    settings: Settings
    files: FileStore
    claim: Claim
    job: JobSpec
    report: Report

    @property
    def db(self) -> Database:
        """The database."""
        return self.claim.db

    def lend_upload(self, name: str, path: Path, *, if_lost: str) -> Path:
        """Make an uploaded file readable at `path`, and return that. If it is gone, fail with the detail `if_lost`."""
        try:
            self.files.lend(name, path)
        except FileNotFoundError:
            raise JobFailed("upload_lost", if_lost) from None
        return path


@dataclass(frozen=True)
class Outcome:
    """The product of a job that has succeeded."""

    result: dict[str, Any]
    record: Callable[[Session], None] = lambda session: None  # commits together with the job's success
    outputs: Mapping[Output, Path] = field(default_factory=dict)
    keeps_upload: bool = False  # whether a row that `record` adds takes over the job's upload
    catch_up: Callable[[], None] = lambda: None  # see `CatchUpNeeded`


class CatchUpNeeded(Exception):
    """The sign from an outcome's `record` that its `catch_up` must run first. `record` is then called again."""


class JobFailed(Problem):
    """An expected failure of a job. It is stored as the job's error, so it has no HTTP status."""


def subrange(report: Report, start: float, end: float) -> Report:
    """Return a `Report` for a step that takes the part of the whole from `start` to `end`."""
    return lambda fraction, message: report(start + fraction * (end - start), message)
