"""The runner that sweeps a grid of training settings."""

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
from skulens_worker.steps.inputs import resolve_setting
from skulens_worker.steps.training import TrainingJob, count_epochs, trainer_settings


def run(context: Context, *, vary: dict[str, list[Any]], **parameters: Any) -> Outcome:
    """Train with each combination of the values in `vary`, and register the best run as a model."""
    grid = expand_grid(vary, validate_settings(trainer_settings(parameters)))
    job = TrainingJob(context, epochs=sum(count_epochs(settings) + 1 for _, settings in grid))
    local = {name: [resolve_setting(context, name, value, job.preparing) for value in vary[name]] for name in vary}
    trials = job.call_trainer(sweep, vary=local, export=False)
    best = best_trial(trials)
    if best["error"]:
        raise JobFailed("all_runs_failed", f"Every run of the sweep failed. For one: {best['error']}")
    job.finishing(0.0, "Exporting the best run")
    folder = RunFolder(Path(best["folder"]))
    export_run(folder)
    runs = [_describe(trial) for trial in trials]
    return job.register(folder, page=job.folder / "report.html", best=best["varied"], runs=runs)


def _describe(trial: Trial) -> dict[str, Any]:
    """Return one run's entry in the result."""
    result = trial["result"]
    return {
        "varied": trial["varied"],
        "metrics": next(iter(result["metrics"].values())) if result else {},
        "protocols": result["metrics"] if result else {},
        "cost": result and result["cost"],
        "error": trial["error"],
    }
