"""The runner that adds a dataset."""

from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.datasets.service import check_room
from skulens.datasets.tables import DatasetRow
from skulens.jobs.context import Context, JobFailed, Outcome, subrange
from skulens_training import TrainingError, audit
from skulens_training.embedding.data.audit import summarise
from skulens_training.embedding.data.boxes import find_boxes
from skulens_training.embedding.data.photo_audit import audit_photos
from skulens_training.engine.progress import Progress
from skulens_worker.steps.inputs import unpack_stored

_MAX_EXAMPLES = 1_000  # of each finding; `summary` has the full counts


def run(context: Context, *, name: str, sha256: str) -> Outcome:
    """Unpack the uploaded ZIP to audit it, and keep it as a dataset."""
    file, folder, auditing = str(context.job.upload), Path("datasets", name), subrange(context.report, 0.3, 1)
    unpack_stored(context, file, folder, subrange(context.report, 0, 0.3), max_bytes=limits.DATASET_UNPACKED_BYTES)
    try:
        found = _audit(folder, lambda stage, fraction: auditing(fraction, stage))
    except TrainingError as error:
        raise JobFailed("unusable_dataset", str(error).replace(str(folder), "The ZIP")) from error
    result = {key: value[:_MAX_EXAMPLES] if isinstance(value, list) else value for key, value in found.items()}
    result |= {"dataset": name}

    def record(session: Session) -> None:
        check_room(session, name)
        pictures, skus = sum(found["parts"].values()), len(found["class_sizes"])
        session.add(DatasetRow(name=name, file=file, pictures=pictures, skus=skus, boxes=found["boxes"], audit=result))

    return Outcome(result, record, keeps_upload=True)


def _audit(folder: Path, progress: Progress) -> dict[str, Any]:
    """Return the findings in a dataset of any layout, with `boxes` and a `summary`."""
    if boxes := find_boxes(folder):
        return audit_photos(folder, boxes, progress)
    found = audit(folder, progress=progress)
    return {**found, "boxes": 0, "summary": [sentence for sentence, _ in summarise(found)]}
