"""A job's inputs, laid out in its working directory as the trainer reads it.

Paths are relative, and hold only names that the user knows. So they make sense in a report, and a run can be resumed
in another directory.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from skulens.core import limits
from skulens.core.archives import unpack
from skulens.datasets.schemas import CATALOGUE
from skulens.datasets.service import find_dataset
from skulens.experiments.weights import is_weights_id, require_weights, weights_file
from skulens.jobs.context import Context, Report
from skulens.registry.builtin_models import BUILT_IN
from skulens.storage.links import link_or_copy
from skulens.vision.detector import BUILT_IN_ID
from skulens_training.embedding.data.folders import NO_BOXES
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.runs import run_folder
from skulens_worker.steps.snapshots import lay_out_catalogue, lay_out_scans


def unpack_stored(context: Context, file: str, folder: Path, report: Report, *, max_bytes: int) -> None:
    """Unpack a ZIP from the file store into `folder`."""
    report(0.0, "Unpacking")
    lost = f"The ZIP of {folder.name} has been deleted. Upload it again."
    archive = context.lend_upload(file, Path("archive.zip"), if_lost=lost)
    unpack(archive, folder, max_bytes=max_bytes, progress=lambda fraction: report(fraction, "Unpacking"))
    archive.unlink()


def dataset_folder(context: Context, name: str, report: Report) -> Path:
    """Return the folder of one of the job's datasets, after laying it out if need be."""
    folder = Path("datasets", name)
    if folder.exists():
        return folder
    if name not in context.job.datasets:
        (lay_out_catalogue if name == CATALOGUE else lay_out_scans)(context, folder, report)
        return folder
    unpack_stored(context, context.job.datasets[name], folder, report, max_bytes=limits.DATASET_UNPACKED_BYTES)
    with context.db.read() as session:
        row = find_dataset(session, name)
    if row and not row.boxes:
        (folder / NO_BOXES).touch()
    return folder


def bundle_folder(context: Context, model: str, report: Report) -> Path:
    """Return the folder of a model's bundle.

    It lies inside its run's folder, if it has one, as that says which pictures it was trained on.
    """
    if model not in (*BUILT_IN, BUILT_IN_ID):
        return run_folder(context, model) / "bundle"
    folder = Path("models", model)
    folder.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        link_or_copy(ensure_bundle(context, model, report).folder, folder)
    return folder


def resolve_setting(context: Context, setting: str, value: Any, report: Report) -> Any:
    """Return a setting's value, with a local path in place of the name of a dataset, a model or a weights file."""
    if setting == "evaluate_on":
        return str(dataset_folder(context, value, report))
    if setting == "teacher":
        return value if value in BUILT_IN else str(bundle_folder(context, value, report))
    if setting != "weights" or value in ("pretrained", "random"):
        return value
    if not is_weights_id(value):
        return str(run_folder(context, value))
    require_weights(context.files, value)
    path, lost = Path("weights", value), f"{value} is damaged in the file store. Upload it again."
    with suppress(FileExistsError):
        context.lend_upload(weights_file(value), path, if_lost=lost)
    return str(path)
