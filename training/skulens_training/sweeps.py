"""A run for each combination of some settings' values, and one table of them all."""

import itertools
import math
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from skulens_training.cluster import joined
from skulens_training.defaults import unread
from skulens_training.errors import TrainingError, invalid_setting
from skulens_training.files import write_json
from skulens_training.judging import Judge
from skulens_training.plan import Planner
from skulens_training.progress import Progress, prefixed, silent
from skulens_training.report.page import write_page
from skulens_training.report.table import label
from skulens_training.results import Trial
from skulens_training.run_folder import RunFolder
from skulens_training.runs import Folder, carry_out
from skulens_training.settings import Settings, checked

MAX_RUNS = 256

_ENDS_ONE_RUN = ("not_finite", "collapsed", "out_of_memory")


def sweep(
    data: Folder, out: Folder, vary: Mapping[str, Iterable[Any]], *, progress: Progress = silent, **settings: Any
) -> list[Trial]:
    """Train with every combination of the values in `vary`. Queries come from `val`, unless `queries` says otherwise.

    Every run is checked before the first starts. One that diverges or collapses is reported, and the rest go on.
    """
    fixed, out = checked(settings), Path(out)
    combinations = _combinations(vary, fixed)
    if RunFolder(out).is_run():
        raise TrainingError("folder_in_use", f"{out} holds a single run. Choose another folder.")
    with joined(fixed.get("device", Settings.device)) as cluster:
        progress = progress if cluster.is_first else silent
        planner, judge, trials = Planner(Path(data), cluster, progress), Judge(cluster), list[Trial]()
        folders = [RunFolder(out / _folder_name(varied)) for varied, _ in combinations]
        for (_, given), folder in zip(combinations, folders, strict=True):
            plan = planner.plan(given)
            folder.check_free_for(plan.settings, plan.checksums())
        for (varied, given), folder in zip(combinations, folders, strict=True):
            trial = Trial(varied=varied, folder=str(folder.path), result=None, error=None)
            try:
                told = prefixed(progress, f"{len(trials) + 1} of {len(folders)}, {label(varied)}")
                trial["result"] = carry_out(planner.plan(given), folder, judge, told)
            except TrainingError as error:
                if error.code not in _ENDS_ONE_RUN:
                    raise
                trial["error"] = str(error)
            trials.append(trial)
        cluster.on_first(lambda: _write(out, trials))
        return trials


def _combinations(
    vary: Mapping[str, Iterable[Any]], fixed: Mapping[str, Any]
) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each run, what sets it apart and all that it is given. A method gets only the settings that it reads."""
    values = {name: list([each] if isinstance(each, str) else each) for name, each in vary.items()}
    if not values or not all(values.values()):
        raise invalid_setting("A sweep needs a setting to vary, with its values.")
    if clash := [name for name in values if name in fixed or name == "device"]:
        raise invalid_setting(f"{clash[0]} cannot be varied: it is fixed for the whole sweep.")
    if (count := math.prod(map(len, values.values()))) > MAX_RUNS:
        raise invalid_setting(f"The sweep has {count:,} runs, and the limit is {MAX_RUNS}.")
    combinations, named = {}, set(fixed)
    for chosen in itertools.product(*values.values()):
        varied = checked(dict(zip(values, chosen, strict=True)))
        named |= varied.keys()
        ignored = unread({**fixed, **varied})
        given = {name: value for name, value in {"queries": "val", **fixed, **varied}.items() if name not in ignored}
        varied = {name: value for name, value in varied.items() if name in given}
        combinations[label(varied)] = (varied, given)
    if idle := named.difference(*(given for _, given in combinations.values())):
        raise invalid_setting(f"No method in this sweep has a use for {min(idle)}.")
    return list(combinations.values())


def _folder_name(varied: Mapping[str, Any]) -> str:
    name = quote(label(varied).replace(", ", ","), safe="=,")
    return name if len(name) <= 100 else f"{name[:90]}-{zlib.crc32(name.encode()):08x}"


def _write(out: Path, trials: list[Trial]) -> None:
    best = max(trials, key=lambda t: next(iter(t["result"]["metrics"].values()))["top1"] if t["result"] else -1)
    evidence = RunFolder(Path(best["folder"])).evidence() if best["result"] else None
    write_json(out / "sweep.json", trials)
    write_page(out / "report.html", trials, featured=best, evidence=evidence)
