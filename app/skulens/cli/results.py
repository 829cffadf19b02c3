"""What a job that has succeeded says, in words and tables."""

from collections.abc import Mapping
from typing import Any

from skulens.cli.output import counted, print_table, say, warn
from skulens.recipes.sweeps import label

FIGURES = ("Top-1", "Top-5", "Macro-F1")


def show_result(job: Mapping[str, Any]) -> None:
    result, kind = job["result"], job["kind"]
    if kind == "import":
        _show_import(job)
    elif kind == "add-dataset":
        for sentence in result["summary"]:
            say(sentence)
        say(f"Train on it with `skulens train {result['dataset']}`.")
    elif kind == "activate":
        say(f"{result['model']} is active. It embedded {counted(result['embedded'], 'reference')} for that.")
        if result["previous"] != result["model"]:
            say(f"To go back, run `skulens models activate {result['previous']}`.")
    elif kind == "calibrate":
        say(f"{result['model']} is at the level `{result['level']}`. See `skulens calibration` and `skulens health`.")
    elif kind == "improve":
        _show_advice(result)
    elif kind in ("train", "sweep", "evaluate"):
        _show_figures(result)
        say(f"For the report, run `skulens jobs report {job['id']}`.")
    if kind in ("train", "sweep", "add-model"):
        say(f"The model is {result['model']}. To serve it, run `skulens models activate {result['model']}`.")


def show_problems(job: Mapping[str, Any]) -> None:
    for problem in (problems := job["result"]["problems"]):
        row = f"row {problem['row']}" if "row" in problem else None
        place = ", ".join(filter(None, [problem.get("table", problem["file"]), problem.get("sheet"), row]))
        warn(": ".join([place, *[problem["file"]] * ("table" in problem), problem["detail"]]))
    if "problems" in job["outputs"] and job["result"]["problem_count"] > len(problems):
        warn(f"There are more. `skulens jobs problems {job['id']}` saves them all.")


def percentages(figures: Mapping[str, float]) -> list[str]:
    return [f"{figures[name]:.1%}" if figures else "" for name in ("top1", "top5", "macro_f1")]


def comparison_line(model: str, comparison: Mapping[str, Any]) -> str:
    return (
        f"On {comparison['queries']:,} queries of {comparison['dataset']}, the first answer is right "
        f"{comparison['top1']:.1%} of the time with {model}, and {comparison['active_top1']:.1%} with "
        f"{comparison['active_model']}, the active model."
    )


def _show_import(job: Mapping[str, Any]) -> None:
    show_problems(job)
    for note in (result := job["result"])["notes"]:
        warn(note)
    if result["dry_run"]:
        rows = (
            (each["sku"], each["name"], ", ".join(each["barcodes"]), "; ".join(map(": ".join, each["labels"].items())))
            for each in result["sample"]
        )
        print_table(("First SKUs", "Name", "Barcodes", "Labels"), rows)
    counts = [
        f"{counted(result['skus'], 'SKU')}: {result['new_skus']:,} new, {result['changed_skus']:,} changed.",
        f"{counted(result['references'], 'picture')}: {result['new_references']:,} new.",
        f"{counted(result['assortments'], 'assortment')}." if result["assortments"] else "",
        "This was a dry run, so nothing has changed." if result["dry_run"] else "",
    ]
    say(" ".join(filter(None, counts)))


def _show_figures(result: Mapping[str, Any]) -> None:
    first = next(iter(result["protocols"]), "")
    rows = [[f"{first}, untrained", *percentages(result["untrained"])]] if result["untrained"] else []
    if "runs" in result:
        rows += [[label(run["varied"]), *percentages(run["metrics"])] for run in result["runs"]]
    else:
        rows += [[protocol, *percentages(figures)] for protocol, figures in result["protocols"].items()]
    if rows:
        print_table(("", *FIGURES), rows)
    for run in result.get("runs", ()):
        if run["error"]:
            say(f"{label(run['varied'])}: {run['error']}")
    if result["comparison"]:
        say(comparison_line(result["model"], result["comparison"]))
    for warning in result["warnings"]:
        say(warning)


def _show_advice(result: Mapping[str, Any]) -> None:
    def share(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    rows = (
        (
            each["name"],
            each["model"] or "",
            share(each["top1"]),
            share(each["top1_unseen_skus"]),
            each["crops_per_second"],
        )
        for each in result["candidates"]
    )
    print_table(("Candidate", "Model", "Top-1", "Of SKUs left out of training", "Crops a second"), rows)
    queries = result["queries"]
    say(f"That is on {counted(queries['used'], 'held-out picture')}, {queries['of_unseen_skus']:,} of such SKUs.")
    for warning in result["warnings"]:
        say(warning)
    for each in result["candidates"]:
        if each["last_epochs"]:
            say(f"After its trial, {each['model']} was also trained on what had been held out. It may now do better.")
    for aim, model in (("accuracy", result["model"]), ("speed", result["fastest"])):
        advice = "keep what you have" if model == result["active"] else f"run `skulens models activate {model}`"
        say(f"For {aim}, {advice}.")
