"""The job kind that trains the detector."""

from contextlib import AbstractContextManager, nullcontext
from typing import IO, Annotated, Literal

from pydantic import Field, StrictFloat, StrictInt
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.core.text import ShortLine
from skulens.datasets.built_in import (
    catalogue_summary,
    pictures_in_snapshot,
    sampled_references,
    scanned_photos,
    scans_summary,
    take_snapshot,
)
from skulens.datasets.schemas import CATALOGUE, SCANS, DatasetName
from skulens.datasets.service import is_built_in, require_dataset, summary_of, uploads_with_boxes
from skulens.jobs.kinds import JobFiles, JobKind, JobRequest
from skulens.jobs.schemas import Queue
from skulens.registry.service import check_room

_Minutes = Annotated[StrictInt | StrictFloat, Field(gt=0, le=limits.IMPROVE_MINUTES)]

_CONFIRM, _UPLOAD = "correct a few scans and confirm them", "add a dataset of photos with COCO or YOLO boxes"
_NO_BOXES = "A detector needs a COCO or YOLO set. If this is one that an earlier release took, add it again."
_EMPTY = {
    SCANS: f"No confirmed scan has a product on it. First {_CONFIRM}.",
    CATALOGUE: "The catalogue has no picture to compose shelves of. Add some first.",
}


class TrainDetector(JobRequest):
    """A job that trains the active detector further, and scores both on the same held-out photos."""

    dataset: DatasetName | None = Field(
        None,
        description="A dataset with boxes, `scans`, or `catalogue` for shelves composed of its pictures. Without it, "
        "the confirmed scans and every dataset with boxes, or the catalogue if there are none.",
    )
    minutes: _Minutes = Field(5, description="The time budget.")
    name: ShortLine | None = Field(None, description="What to call the model in lists.")
    seed: StrictInt = Field(0, ge=0, le=2**32 - 1, description="Seeds the batches and their augmentation.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="auto is CUDA when present.")
    processes: StrictInt = Field(1, ge=1, le=limits.PROCESSES, description="Train on this many of the worker's GPUs.")

    def make_upload(self, db: Database) -> AbstractContextManager[IO[bytes] | None]:
        """Take a snapshot of the confirmed scans or of some references, if the job reads those."""
        with db.read() as session:
            name = self.dataset or (SCANS if _photos_with_boxes(session) else CATALOGUE)
        sources = {SCANS: scanned_photos, CATALOGUE: sampled_references}
        return take_snapshot(db, sources[name]) if name in sources else nullcontext()

    def admit(self, session: Session) -> dict[str, str]:
        check_room(session)
        if self.dataset is None:
            if photos := _photos_with_boxes(session):
                _require_two(photos)
            elif not catalogue_summary(session).pictures:
                remedy = f"First {_CONFIRM}, {_UPLOAD}, or add pictures of products to the catalogue."
                raise Invalid("no_boxes", f"There is nothing for the detector to learn from. {remedy}")
            return {row.name: row.file for row in uploads_with_boxes(session)}
        size, built_in = summary_of(session, self.dataset), is_built_in(session, self.dataset)
        if not (size.pictures if size.name == CATALOGUE else size.boxes):
            raise Invalid("no_boxes", _EMPTY[size.name] if built_in else f"{size.name} has no boxes. {_NO_BOXES}")
        if size.boxes:
            _require_two(size.pictures)
        return {} if built_in else {size.name: require_dataset(session, size.name).file}


def _photos_with_boxes(session: Session) -> int:
    """Return the number of photos in the confirmed scans and the uploads, counting only sets that have a box."""
    scans = scans_summary(session)
    return (scans.pictures if scans.boxes else 0) + sum(row.pictures for row in uploads_with_boxes(session))


def _require_two(photos: int) -> None:
    if photos < 2:
        need = "A detector needs one photo to learn from and another to be scored on, and there is only one."
        raise Invalid("too_few_photos", f"{need} First {_CONFIRM}, or {_UPLOAD}.")


TRAIN_DETECTOR = JobKind(
    name="train_detector",
    request=TrainDetector,
    queue=Queue.GPU,
    runner="skulens_worker.kinds.train_detector",
    files=JobFiles(named_by_upload=pictures_in_snapshot),
    submittable=True,
)
