"""A run for each combination of some settings' values, and one table of them all."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from skulens.recipes.errors import TrainingError
from skulens.recipes.settings import Settings, validate_settings
from skulens.recipes.sweeps import expand_grid, label
from skulens_training.embedding.evaluation.evaluator import Evaluator
from skulens_training.embedding.plan import Planner
from skulens_training.embedding.results import Trial
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.runs import Folder, execute_plan
from skulens_training.engine.cluster import join_cluster
from skulens_training.engine.files import write_json
from skulens_training.engine.progress import Progress, prefixed, silent, split_progress
from skulens_training.report.page import write_page

_NON_FATAL_ERRORS = ("not_finite", "collapsed")


def sweep(
    data: Folder, out: Folder, vary: Mapping[str, Iterable[Any]], *, progress: Progress = silent, **settings: Any
) -> list[Trial]:
    """Train with every combination of the values in `vary`. Queries come from `val`, unless `queries` says otherwise.

    Every run is checked before the first starts. One that diverges or collapses is reported, and the rest go on.
    """
    fixed, out = validate_settings(settings), Path(out)
    combinations = expand_grid(vary, fixed)
    if RunFolder(out).is_run():
        raise TrainingError("folder_in_use", f"{out} holds a single run. Choose another folder.")
    with join_cluster(fixed.get("device", Settings.device)) as cluster:
        progress = progress if cluster.is_main else silent
        planning, *running = split_progress(progress, 0.02, *[1] * len(combinations))
        planner, evaluator = Planner(Path(data), cluster, planning), Evaluator(cluster)
        trials: list[Trial] = []
        folders = [RunFolder(out / _folder_name(varied)) for varied, _ in combinations]
        for (_, given), folder in zip(combinations, folders, strict=True):
            plan = planner.plan(given)
            folder.check_free_for(plan.settings, plan.checksums())
        for (varied, given), folder in zip(combinations, folders, strict=True):
            trial = Trial(varied=varied, folder=str(folder.path), result=None, error=None)
            try:
                run_progress = prefixed(running[len(trials)], f"{len(trials) + 1} of {len(folders)}, {label(varied)}")
                trial["result"] = execute_plan(planner.plan(given), folder, evaluator, run_progress)
            except TrainingError as error:
                # Only one of several processes may have run out of memory, and the others would wait for it for ever.
                if error.code not in _NON_FATAL_ERRORS and (error.code != "out_of_memory" or cluster.size > 1):
                    raise
                trial["error"] = str(error)
            trials.append(trial)
        cluster.on_main(lambda: _write(out, trials))
        return trials


def _folder_name(varied: Mapping[str, Any]) -> str:
    name = quote(label(varied).replace(", ", ","), safe="=,")
    return name if len(name) <= 100 else f"{name[:90]}-{zlib.crc32(name.encode()):08x}"


def best_trial(trials: list[Trial]) -> Trial:
    """Return the trial with the best top-1 in its first protocol."""
    return max(trials, key=lambda t: next(iter(t["result"]["metrics"].values()))["top1"] if t["result"] else -1)


def _write(out: Path, trials: list[Trial]) -> None:
    best = best_trial(trials)
    evidence = RunFolder(Path(best["folder"])).evidence() if best["result"] else None
    write_json(out / "sweep.json", trials)
    write_page(out / "report.html", trials, featured=best, evidence=evidence)
