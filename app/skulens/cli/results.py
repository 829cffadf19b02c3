"""The words and tables in which the result of each kind of job is printed."""

import shlex

from skulens.cli.changes import print_changes
from skulens.cli.client import Json
from skulens.cli.output import counted, print_table, say, warn
from skulens.imports.entries import Issue, Location
from skulens.recipes.sweeps import label

METRIC_HEADERS = ("Top-1", "Top-5", "Macro-F1")

_MAX_CHANGES = 20  # of an import that has been written. Those of a dry run are there to be read


def show_result(job: Json) -> None:
    """Print the result of a job that has succeeded, and what to do next."""
    result, kind = job["result"], job["kind"]
    if kind == "import":
        _show_import(job)
    elif kind == "undo-import":
        _show_undo(job)
    elif kind == "add-dataset":
        _show_audit(result)
    elif kind == "activate" and result.get("draft"):
        say(f"{result['model']} is now the draft encoder. {result['note']}")
        if result["previous"] not in (None, result["model"]):
            say(f"To go back, run `skulens models activate {result['previous']} --draft`.")
    elif kind == "activate":
        if "embedded" in result:
            say(f"{result['model']} is active. It embedded {counted(result['embedded'], 'reference')} for that.")
        else:
            say(f"{result['model']} is active, and finds the products in new scans.")
        if result["previous"] != result["model"]:
            say(f"To go back, run `skulens models activate {result['previous']}`.")
    elif kind == "calibrate":
        say(f"{result['model']} is at the level `{result['level']}`. See `skulens calibration` and `skulens health`.")
    elif kind == "improve":
        _show_recommendations(result)
    elif kind == "train_detector":
        _show_detector(result)
    elif kind == "evaluate" and "live" in result["protocols"]:
        _show_live(result)
    elif kind in ("train", "sweep", "evaluate"):
        _show_metrics(result)
        say(f"For the report, run `skulens jobs report {job['id']}`.")
    if kind in ("train", "sweep", "add-model"):
        say(f"The model is {result['model']}. To serve it, run `skulens models activate {result['model']}`.")


def show_problems(job: Json) -> None:
    """Print to standard error what an import or an export left out."""
    problems = job["result"]["problems"]
    for problem in problems:
        location = Location(problem.get("table", problem["file"]), problem.get("sheet"), problem.get("row"))
        warn(str(Issue(location, problem["detail"], picture=problem["file"])))
    if "problems" in job["outputs"] and job["result"]["problem_count"] > len(problems):
        warn(f"There are more. `skulens jobs problems {job['id']}` saves them all.")


def percentages(metrics: Json) -> list[str]:
    """Format the metrics that `METRIC_HEADERS` names. The cells are empty if there are no metrics."""
    return [f"{metrics[name]:.1%}" if metrics else "" for name in ("top1", "top5", "macro_f1")]


def comparison_line(model: str, comparison: Json) -> str:
    """Return a sentence that compares a model's top-1 accuracy with the active model's."""
    margin = comparison.get("margin")  # which a job of an earlier release lacks
    chance = f" A difference below {100 * margin:.1f} points may be chance." if margin else ""
    return (
        f"On {comparison['queries']:,} queries of {comparison['dataset']}, the first answer is right "
        f"{comparison['top1']:.1%} of the time with {model}, and {comparison['active_top1']:.1%} with "
        f"{comparison['active_model']}, the active model.{chance}"
    )


def detector_comparison_line(model: str, comparison: Json) -> str:
    """Return a sentence that compares a detector's AP50 with the active detector's."""
    return (
        f"On {held_out_photos(comparison)}, AP50 is {comparison['ap50']:.1%} with {model}, and "
        f"{comparison['active_ap50']:.1%} with {comparison['active_model']}, the active detector."
    )


def held_out_photos(score: Json) -> str:
    """Return what a detector was scored on, such as "8 held-out photos of scans"."""
    if score["composed"]:
        return (
            f"{score['photos']:,} {'shelf' if score['photos'] == 1 else 'shelves'} composed of the catalogue's pictures"
        )
    return f"{counted(score['photos'], 'held-out photo')} of {score['dataset']}"


def _show_audit(result: Json) -> None:
    say(*result["summary"])
    name = shlex.quote(result["dataset"])
    if not result.get("boxes"):
        say(f"Train on it with `skulens train {name}`.")
        return
    encoder = f", or an encoder with `skulens train {name}`" if len(result["class_sizes"]) > 1 else ""
    say(f"Train the detector on it with `skulens train-detector {name}`{encoder}.")


def _show_detector(result: Json) -> None:
    scores = {f"{result['start']}, which was active": result["baseline"], result["model"]: result["metrics"]}
    metrics = ("ap50", "precision", "recall", "f1")
    rows = ([model, *(f"{figures[name]:.1%}" for name in metrics)] for model, figures in scores.items())
    print_table(("Detector", "AP50", "Precision", "Recall", "F1"), rows)
    say(result["summary"])
    command = f"`skulens models activate {result['model']}`"
    say(f"To switch, run {command}." if result["recommended"] else f"To switch all the same, run {command}.")


def _show_import(job: Json) -> None:
    show_problems(job)
    result = job["result"]
    warn(*result["notes"])
    if result["dry_run"]:
        for each in result.get("tables", ()):
            rows = ((column["heading"], column["role"]) for column in each["columns"])
            print_table((f"Columns of {each['table']}", "Read as"), rows)
    _show_changes(job)
    counts = [
        f"{counted(result['skus'], 'SKU')}: {result['new_skus']:,} new, {result['changed_skus']:,} changed.",
        f"{counted(result['references'], 'picture')}: {result['new_references']:,} new.",
        f"{counted(result['assortments'], 'assortment')}." if result["assortments"] else "",
        "This was a dry run, so nothing has changed." if result["dry_run"] else "",
    ]
    say(" ".join(filter(None, counts)))
    if result.get("change_count") and not result["dry_run"]:
        say(f"To take it all back, run `skulens undo {job['id']}`.")


def _show_changes(job: Json) -> None:
    """Print the first of a job's changes. An import by an earlier release lists none."""
    result, is_dry_run = job["result"], job["result"].get("dry_run")
    shown = result.get("changes", [])[: None if is_dry_run else _MAX_CHANGES]
    if shown:
        print_changes(shown, with_authors=False)
    if result.get("change_count", 0) > len(shown):
        command = f"jobs changes {job['id']}" if is_dry_run else f"history --job {job['id']} --limit 0"
        say(f"Those are {len(shown):,} of {result['change_count']:,} changes. For all, run `skulens {command}`.")


def _show_undo(job: Json) -> None:
    result = job["result"]
    _show_changes(job)
    warn(*(f"Kept: {each['detail']}" for each in result["kept"]))
    kept = f" Of {result['kept_count']:,}, all or a part had to stay." if result["kept_count"] else ""
    say(f"Undid {counted(result['change_count'], 'change')} of {result['job']}.{kept}")


def _show_metrics(result: Json) -> None:
    first = next(iter(result["protocols"]), "")
    rows = [[f"{first}, untrained", *percentages(result["untrained"])]] if result["untrained"] else []
    if "runs" in result:
        rows += [[label(run["varied"]), *percentages(run["metrics"])] for run in result["runs"]]
    else:
        rows += [[protocol, *percentages(metrics)] for protocol, metrics in result["protocols"].items()]
    if rows:
        print_table(("", *METRIC_HEADERS), rows)
    for run in result.get("runs", ()):
        if run["error"]:
            say(f"{label(run['varied'])}: {run['error']}")
    if result["comparison"]:
        say(comparison_line(result["model"], result["comparison"]))
    say(*result["warnings"])


def _show_live(result: Json) -> None:
    metrics, queries = result["metrics"], result["queries"]
    figures = [
        ("First answer right", "top1", queries["used"]),
        ("Among the first five", "top5", queries["used"]),
        ("Your products rightly matched", "known_matched", queries["used"]),
        ("Matches right", "match_precision", queries["matches"]),
        ("Other products matched", "strangers_matched", queries["strangers"]),
    ]
    say(f"Against the catalogue, with {result['model']} and a precision of {result['precision']:.1%}:")
    print_table(("", "Share", "Of"), ((title, f"{metrics[name]:.1%}", of) for title, name, of in figures if of))
    say(*result["warnings"])


def _show_recommendations(result: Json) -> None:
    def percent(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    rows = (
        (c["name"], c["model"] or "", percent(c["top1"]), percent(c["top1_unseen_skus"]), c["crops_per_second"])
        for c in result["candidates"]
    )
    print_table(("Candidate", "Model", "Top-1", "Of SKUs left out of training", "Crops a second"), rows)
    queries = result["queries"]
    say(f"That is on {counted(queries['used'], 'held-out picture')}, {queries['of_unseen_skus']:,} of such SKUs.")
    say(*result["warnings"])
    if not any(each["epochs"] for each in result["candidates"]):
        say("Nothing was trained.")
    for each in result["candidates"]:
        if each["last_epochs"]:
            say(f"After its trial, {each['model']} was also trained on what had been held out. It may now do better.")
    for aim, model in (("accuracy", result["model"]), ("speed", result["fastest"])):
        advice = "keep what you have" if model == result["active"] else f"run `skulens models activate {model}`"
        say(f"For {aim}, {advice}.")
    if result.get("draft") != result.get("active_draft"):  # a job of an earlier release has neither
        say(f"For quicker scans with the active encoder, run `skulens models activate {result['draft']} --draft`.")
