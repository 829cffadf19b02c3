"""Storing a bundle, and the run that made it, as a model of the registry."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from skulens.core import limits
from skulens.core.text import printable
from skulens.jobs.context import Context
from skulens.jobs.files import model_folder, model_ids_of
from skulens.jobs.tables import JOB_IDS
from skulens.registry.archive import pack
from skulens.registry.schemas import Score, Source
from skulens.registry.tables import ModelRow
from skulens.vision import Bundle
from skulens.vision.bundle import Task
from skulens_training.detection.bundles import ARCHITECTURE
from skulens_worker.steps.runs import SEEN

RESULT = "result.json"
# What further training needs of a run's folder, and its result.
_RUN_FILES = ("settings.json", SEEN, "head.safetensors", "backbone/model.safetensors", RESULT)


def store_model(
    context: Context, bundle: Bundle, run: Path, *, name: str, source: Source, origin: Mapping[str, Any], nth: int = 0
) -> ModelRow:
    """Store the archive of the job's `nth` model, and return the row for the job's `record` to add."""
    files = run_files(bundle, run)
    model_id = model_ids_of(context.claim.job)[nth]
    file = f"{model_folder(model_id)}/{context.claim.token}.zip"
    with TemporaryFile(dir=".") as packed:
        pack(bundle, packed, files)
        context.files.put(file, packed)
    sizes = {"image_size": bundle.input_size} | ({"dimension": bundle.dimension} if bundle.dimension else {})
    return ModelRow(
        id=model_id,
        name=printable(name)[: limits.CODE_LENGTH],
        task=bundle.task,
        source=source,
        origin={**bundle.origin, **origin, **sizes, "job": JOB_IDS.show(context.claim.job)},
        file=file,
        trainable=bundle.origin.get("architecture") == ARCHITECTURE if bundle.task == Task.DETECTION else bool(files),
    )


def run_files(bundle: Bundle, run: Path) -> dict[str, Path]:
    """Return the files of a run that are stored with its bundle, by name. There are none if any is missing."""
    names = (RESULT,) if bundle.task == Task.DETECTION else _RUN_FILES
    return {name: run / name for name in names} if all((run / name).is_file() for name in names) else {}


def is_whole_run(folder: Path) -> bool:
    """Return whether a folder holds all that further training needs of an encoder's run."""
    return all((folder / each).is_file() for each in _RUN_FILES)


def scores_in(result: Mapping[str, Any]) -> list[Score]:
    """Return the scores in one of the trainer's results, one for each protocol."""
    queries = result["queries"]
    if not queries:
        return []
    dataset = printable(Path(result["audits"][-1]["dataset"]).name)[: limits.CODE_LENGTH] or "."
    exam = {"dataset": dataset, "exam": queries["exam"], "queries": queries["used"]}
    return [Score(**exam, protocol=protocol, **figures) for protocol, figures in result["metrics"].items()]
