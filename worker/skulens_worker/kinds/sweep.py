"""Train with each combination of some settings, and register the best run as a model."""

from pathlib import Path
from typing import Any

from skulens.jobs.context import Context, JobFailed, Outcome
from skulens.recipes.settings import validate_settings
from skulens.recipes.sweeps import expand_grid
from skulens_training import sweep
from skulens_training.embedding.results import Trial
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.runs import export_run
from skulens_training.embedding.sweeps import best_trial
from skulens_worker.steps.checkpoints import Mirror
from skulens_worker.steps.inputs import dataset_folder, localised
from skulens_worker.steps.process_group import with_followers
from skulens_worker.steps.training import epochs_of, local_settings, stages, with_new_model


def run(
    context: Context,
    *,
    dataset: str,
    vary: dict[str, list[Any]],
    compare: bool,
    processes: int,
    name: str | None = None,
    **settings: Any,
) -> Outcome:
    epochs = sum(epochs_of(given) + 1 for _, given in expand_grid(vary, validate_settings(settings)))
    preparing, training, comparing = stages(context.report, epochs=epochs, compare=compare)
    mirror = Mirror(context)
    arguments: dict[str, Any] = {
        "data": str(dataset_folder(context, dataset, preparing)),
        "out": str(mirror.folder),
        "vary": {each: [localised(context, each, value, preparing) for value in vary[each]] for each in vary},
        "export": False,
        **local_settings(context, settings, preparing),
    }
    with mirror.following(training) as progress, with_followers(processes, "sweep", arguments):
        trials = sweep(**arguments, progress=progress)
    if (best := best_trial(trials))["error"]:
        raise JobFailed("all_runs_failed", f"Every run of the sweep failed. For one: {best['error']}")
    comparing(0.0, "Exporting the best run")
    export_run(folder := RunFolder(Path(best["folder"])))
    extra = {"best": best["varied"], "runs": [_row(trial) for trial in trials]}
    return with_new_model(context, folder, comparing, page=mirror.folder / "report.html", extra=extra)


def _row(trial: Trial) -> dict[str, Any]:
    result = trial["result"]
    return {
        "varied": trial["varied"],
        "metrics": next(iter(result["metrics"].values())) if result else {},
        "protocols": result["metrics"] if result else {},
        "cost": result and result["cost"],
        "error": trial["error"],
    }
