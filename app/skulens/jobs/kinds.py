"""How a kind of job is declared. `skulens.server.subjects` lists the declarations."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.jobs.schemas import Output, Queue
from skulens.storage import FileStore
from skulens.web.callers import Role
from skulens.web.schemas import Body


class JobRequest(Body):
    # A kind's request subclasses this, and overrides what applies to it. This class has no docstring, as a request's
    # own is shown in the OpenAPI document.

    def parameters(self) -> dict[str, Any]:
        """Return the fields that are stored with the job, and passed to its runner by name."""
        return self.model_dump(mode="json")

    def exclusive_to(self) -> str | None:
        """Return what the job works on, if only one job of its kind may work on that at a time."""
        return None

    def make_upload(self, db: Database) -> AbstractContextManager[IO[bytes] | None]:
        """Return a context that gives a file for `POST /v1/jobs` to store with the job, or None."""
        return nullcontext()

    def models(self) -> Sequence[str]:
        """Return the ids of the models that cannot be deleted until the job ends."""
        return ()

    def check(self, files: FileStore) -> None:
        """Raise a `Problem` for what `POST /v1/jobs` can refuse without the database."""

    def admit(self, session: Session) -> dict[str, str] | None:
        """Raise a `Problem` if the job cannot be done. Return the file of each dataset that it reads, by name.

        This runs in the transaction that queues the job, which takes turns with the deletion of what jobs use.
        """


class JobFiles(NamedTuple):
    """The files that a kind of job has in the store, beside its upload and its checkpoints."""

    outputs: Collection[Output] = ()  # those that it may leave to be downloaded
    named_by_upload: Callable[[bytes], Iterable[str]] | None = None  # lists other files that must be kept for it


@dataclass(frozen=True, kw_only=True)
class JobKind:
    """All that the API, the workers, backups and the doctor know of one kind of job."""

    name: str
    request: type[JobRequest]
    # The module whose `run(context, **parameters)` does the work and returns an `Outcome`. Only a job's own process
    # imports it, so it may lie in the worker and use torch.
    runner: str
    role: Role = Role.ADMIN  # the lowest that may submit it
    queue: Queue | Callable[[Any], Queue] = Queue.CPU  # or a function of the request
    files: JobFiles = JobFiles()  # noqa: RUF009
    submittable: bool = False  # whether `POST /v1/jobs` takes it. Others have a route of their own, or none
