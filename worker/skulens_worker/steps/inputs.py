"""What a job was given, laid out in its working directory as the trainer reads it.

Paths are relative, and hold only names that the user knows. So they make sense in a report, and a run can be resumed
in another directory.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from skulens.core import limits
from skulens.core.archives import unpack
from skulens.datasets.schemas import CATALOGUE
from skulens.experiments.weights import is_weights_id, require_weights, weights_file
from skulens.jobs.context import Context, JobFailed, Report
from skulens.registry.archive import RUN
from skulens.registry.builtin_models import BUILT_IN
from skulens.registry.service import require_model
from skulens.storage import picture_name
from skulens_training.embedding.data.folders import LABELS
from skulens_worker.steps.bundles import bundle_of

_AT_A_TIME = 256


def unpack_stored(context: Context, file: str, folder: Path, report: Report, *, max_bytes: int) -> None:
    report(0.0, "Unpacking")
    try:
        context.files.lend(file, archive := Path("archive.zip"))
    except FileNotFoundError:
        raise JobFailed("upload_lost", f"The ZIP of {folder.name} has been deleted. Upload it again.") from None
    unpack(archive, folder, max_bytes=max_bytes, progress=lambda fraction: report(fraction, "Unpacking"))
    archive.unlink()


def dataset_folder(context: Context, name: str, report: Report) -> Path:
    folder = Path("datasets", name)
    if folder.exists():
        return folder
    if name == CATALOGUE:
        _lay_out_catalogue(context, folder, report)
    else:
        unpack_stored(context, context.job.datasets[name], folder, report, max_bytes=limits.DATASET_UNPACKED_BYTES)
    return folder


def run_folder(context: Context, model: str) -> Path:
    """A stored model as a run's folder. One that came as a bundle alone has only `bundle` in it."""
    folder = Path("models", model)
    if not folder.exists():
        with context.db.read() as session:
            file = str(require_model(session, model).file)
        try:
            context.files.lend(file, packed := Path("models", f"{model}.zip"))
            with ZipFile(packed) as archive:
                archive.extractall(unpacked := Path("models", f"{model}.unpacked"))
        except (FileNotFoundError, BadZipFile) as error:
            detail = f"The archive of {model} is lost or damaged. Restore {file}, or upload or train the model again."
            raise JobFailed("model_damaged", detail) from error
        (unpacked / RUN).mkdir(exist_ok=True)
        (unpacked / RUN).rename(folder)
        unpacked.rename(folder / "bundle")
        packed.unlink()
    return folder


def bundle_folder(context: Context, model: str, report: Report) -> Path:
    """Inside its run's folder, if it has one: that says which pictures it was trained on."""
    if model not in BUILT_IN:
        return run_folder(context, model) / "bundle"
    (folder := Path("models", model)).parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        folder.symlink_to(bundle_of(context, model, report).folder)
    return folder


def localised(context: Context, setting: str, value: Any, report: Report) -> Any:
    """A setting's value, with a path in place of the name of a dataset, a model or a weights file."""
    if setting == "evaluate_on":
        return str(dataset_folder(context, value, report))
    if setting != "weights" or value in ("pretrained", "random"):
        return value
    if not is_weights_id(value):
        return str(run_folder(context, value))
    require_weights(context.files, value)
    try:
        with suppress(FileExistsError):
            context.files.lend(weights_file(value), Path("weights", value))
    except FileNotFoundError:
        raise JobFailed("upload_lost", f"{value} is damaged in the file store. Upload it again.") from None
    return str(Path("weights", value))


def _lay_out_catalogue(context: Context, folder: Path, report: Report) -> None:
    """As it was when the job was submitted."""

    def fetch(sha256: str) -> None:
        with suppress(FileNotFoundError):  # the audit reports it
            context.files.lend(picture_name(sha256), folder / picture_name(sha256))

    references = [json.loads(line) for line in context.files.read(str(context.job.upload)).splitlines()]
    folder.mkdir(parents=True)
    lines = (json.dumps([picture_name(sha256), sku, group]) + "\n" for sha256, sku, group in references)
    (folder / LABELS).write_text("".join(lines), encoding="ascii")
    pictures = list({sha256 for sha256, _, _ in references})
    with ThreadPoolExecutor(16) as fetchers:
        for start in range(0, len(pictures), _AT_A_TIME):
            report(start / len(pictures), "Fetching the catalogue's pictures")
            list(fetchers.map(fetch, pictures[start : start + _AT_A_TIME]))
