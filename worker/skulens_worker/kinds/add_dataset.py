"""The runner that adds a dataset."""

from pathlib import Path

from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.datasets.service import check_room
from skulens.datasets.tables import DatasetRow
from skulens.jobs.context import Context, JobFailed, Outcome, subrange
from skulens_training import TrainingError, audit
from skulens_training.embedding.data.audit import summarise
from skulens_worker.steps.inputs import unpack_stored

_MAX_EXAMPLES = 1_000  # of each finding; `summary` has the full counts


def run(context: Context, *, name: str, sha256: str) -> Outcome:
    """Unpack the uploaded ZIP to audit it, and keep it as a dataset."""
    file, folder, auditing = str(context.job.upload), Path("datasets", name), subrange(context.report, 0.3, 1)
    unpack_stored(context, file, folder, subrange(context.report, 0, 0.3), max_bytes=limits.DATASET_UNPACKED_BYTES)
    try:
        found = audit(folder, progress=lambda stage, fraction: auditing(fraction, stage))
    except TrainingError as error:
        raise JobFailed("unusable_dataset", str(error).replace(str(folder), "The ZIP")) from error
    result = {key: value[:_MAX_EXAMPLES] if isinstance(value, list) else value for key, value in found.items()}
    result |= {"dataset": name, "summary": [sentence for sentence, _ in summarise(found)]}

    def record(session: Session) -> None:
        check_room(session, name)
        pictures, skus = sum(found["parts"].values()), len(found["class_sizes"])
        session.add(DatasetRow(name=name, file=file, pictures=pictures, skus=skus, audit=result))

    return Outcome(result, record, keeps_upload=True)
