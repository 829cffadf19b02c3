"""Where jobs keep their files in the store, and which of those are in use."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from string import ascii_lowercase

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.jobs.kinds import JobKind
from skulens.jobs.schemas import State
from skulens.jobs.tables import JobRow, LogRow
from skulens.storage import FileStore
from skulens.storage.ownership import FileKind, Subject


def job_folder(number: int) -> str:
    """Return the folder that holds a job's outputs, and below `saved` the checkpoints that it resumes from."""
    return f"jobs/{number}"


def model_ids_of(number: int) -> tuple[str, ...]:
    """Return the ids of the models that a job may make. A job's number is never used again, so neither are they."""
    return tuple(f"model_{number}{suffix}" for suffix in ("", *ascii_lowercase[1:]))


def model_folder(model_id: str) -> str:
    """Return the folder that holds a model's archive."""
    return f"models/{model_id}"


def subject_for(kinds: Sequence[JobKind]) -> Subject:
    """Declare what jobs of these kinds store.

    Every file is optional, as a job that has lost one fails and says so.
    """

    def uploads(session: Session, files: FileStore) -> Iterator[tuple[str, None]]:
        readers = {kind.name: kind.files.named_by_upload for kind in kinds}
        for kind, upload in session.execute(select(JobRow.kind, JobRow.upload)):
            if upload:
                yield upload, None
                read = readers.get(kind)
                with suppress(FileNotFoundError):
                    yield from ((name, None) for name in (read(files.read(upload)) if read else ()))

    files = [FileKind(folder="uploads", name=r"\w{32}", in_use=uploads), FileKind(folder=r"jobs/\d+", in_use=_results)]
    running = select(JobRow.id).where(JobRow.state == State.RUNNING)
    return Subject(tables=[JobRow, LogRow], files=files, user_data={"a running job": running})


def _results(session: Session, files: FileStore) -> Iterator[tuple[str, None]]:
    """Yield the outputs that jobs list, and the folders in which jobs that have not succeeded keep their work."""
    for job, state, outputs in session.execute(select(JobRow.id, JobRow.state, JobRow.outputs)):
        names = [f"{job_folder(job)}/{output}" for output in outputs]  # another attempt may rewrite an unlisted one
        if state != State.SUCCEEDED:
            names += [f"{job_folder(job)}/saved", *map(model_folder, model_ids_of(job))]
        yield from ((name, None) for name in names)
