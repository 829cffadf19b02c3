"""The runner that trains the detector."""

from pathlib import Path
from typing import Any

from skulens.core import limits
from skulens.jobs.context import Context, Outcome, subrange
from skulens.registry.active import active_model
from skulens.registry.detector_scores import held_out_origin
from skulens.registry.schemas import Source
from skulens.registry.service import find_model
from skulens.vision import Bundle
from skulens.vision.bundle import Task
from skulens_training import TrainingError, train_detector
from skulens_worker.steps.checkpoints import RunMirror
from skulens_worker.steps.inputs import bundle_folder
from skulens_worker.steps.models import store_model
from skulens_worker.steps.process_group import process_group
from skulens_worker.steps.shelves import lay_out_shelves


def run(context: Context, *, dataset: str | None, name: str | None, processes: int, **settings: Any) -> Outcome:
    """Train the active detector further, and register the new one with both their scores."""
    preparing, mirror = subrange(context.report, 0, 0.03), RunMirror(context)
    shelves, out = lay_out_shelves(context, dataset, preparing), mirror.folder / "run"
    with mirror.syncing(subrange(context.report, 0.03, 0.99)) as progress:
        start = _starting_model(context, mirror.folder / "start.txt")
        folders = {"data": shelves.data, "products": shelves.products, "out": str(out)}
        folders["start"] = str(bundle_folder(context, start, subrange(preparing, 1, 1)))
        arguments: dict[str, Any] = settings | folders
        with process_group(processes, train_detector.__name__, arguments):
            result = train_detector(**arguments, progress=progress)

    context.report(0.99, "Storing the model")
    label = ", ".join(shelves.datasets)
    label = label if len(label) <= limits.DATASET_NAME_LENGTH else f"{len(shelves.datasets)} datasets"
    origin = {"dataset": label, "start": start} | held_out_origin(result, dataset=label, start=start)
    name = name or f"detector on {label}"
    row = store_model(context, Bundle.open(out / "bundle"), out, name=name, source=Source.TRAINED, origin=origin)
    result = {**result, "model": row.id, "start": start, "datasets": shelves.datasets}
    return Outcome(result, lambda session: session.add(row))


def _starting_model(context: Context, note: Path) -> str:
    """Return the detector that was active at the job's first attempt. `note` is saved with its checkpoints."""
    if not note.exists():
        note.parent.mkdir(exist_ok=True)
        note.write_text(active_model(context.db, Task.DETECTION), encoding="utf-8")
    model = note.read_text(encoding="utf-8")
    with context.db.read() as session:
        if find_model(session, model) is None:
            raise TrainingError("unusable_checkpoint", f"The detector that this job started from, {model}, is gone.")
    return model
