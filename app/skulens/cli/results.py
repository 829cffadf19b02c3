"""What a job that has succeeded says, in words and tables."""

from collections.abc import Mapping
from typing import Any

from skulens.cli.output import counted, print_table, say
from skulens.recipes.sweeps import label

FIGURES = ("Top-1", "Top-5", "Macro-F1")


def show_result(job: Mapping[str, Any]) -> None:
    result, kind = job["result"], job["kind"]
    if kind == "add-dataset":
        for sentence in result["summary"]:
            say(sentence)
        say(f"Train on it with `skulens train {result['dataset']}`.")
    elif kind == "activate":
        say(f"{result['model']} is active. It embedded {counted(result['embedded'], 'reference')} for that.")
        if result["previous"] != result["model"]:
            say(f"To go back, run `skulens models activate {result['previous']}`.")
    elif kind in ("train", "sweep", "evaluate"):
        _show_figures(result)
        say(f"For the report, run `skulens jobs report {job['id']}`.")
    if kind in ("train", "sweep", "add-model"):
        say(f"The model is {result['model']}. To serve it, run `skulens models activate {result['model']}`.")


def percentages(figures: Mapping[str, float]) -> list[str]:
    return [f"{figures[name]:.1%}" if figures else "" for name in ("top1", "top5", "macro_f1")]


def comparison_line(model: str, comparison: Mapping[str, Any]) -> str:
    return (
        f"On {comparison['queries']:,} queries of {comparison['dataset']}, the first answer is right "
        f"{comparison['top1']:.1%} of the time with {model}, and {comparison['active_top1']:.1%} with "
        f"{comparison['active_model']}, the active model."
    )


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
