"""The comparison table, as text cells for a terminal or a page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skulens.recipes.settings import PROTOCOLS, baseline_settings
from skulens.recipes.sweeps import label
from skulens_training.embedding.evaluation.cost import Cost
from skulens_training.embedding.evaluation.metrics import Metrics
from skulens_training.embedding.results import Trial

_METRICS = {"top1": "top-1", "top5": "top-5", "macro_f1": "macro-F1"}
_COSTS = {  # each with its unit and its decimals
    "parameters": ("parameters, M", 1e6, 1),
    "batch_flops": ("GFLOPs a batch", 1e9, 0),
    "epoch_seconds": ("seconds an epoch", 1, 1),
    "images_per_second": ("images a second", 1, 0),
}


class Table(NamedTuple):
    """A table of text cells."""

    headers: list[str]
    rows: list[list[str]]


def sweep_table(trials: Sequence[Trial]) -> Table:
    """Return a row for each run, preceded by a row for the untrained encoder that it started from."""
    rows: dict[str, tuple[Mapping[str, Metrics], Cost | None]] = {}
    for trial in trials:
        name, result = label(trial["varied"]), trial["result"]
        if result is None:
            rows[f"{name} (stopped)"] = ({}, None)
            continue
        if result["untrained"]:
            relevant = baseline_settings(result["metrics"])
            start = {setting: value for setting, value in trial["varied"].items() if setting in relevant}
            rows[f"untrained ({label(start)})" if start else "untrained"] = (result["untrained"], None)
        plain = not trial["varied"] and not result["history"]
        rows[result["settings"]["encoder"] if plain else name] = (result["metrics"], result["cost"])

    protocols = [protocol for protocol in PROTOCOLS if any(protocol in metrics for metrics, _ in rows.values())]
    headers = [f"{protocol} {metric}" for protocol in protocols for metric in _METRICS.values()]
    cells = [[name, *_percentages(metrics, protocols), *_costs(cost)] for name, (metrics, cost) in rows.items()]
    return Table(["", *headers, *(header for header, _, _ in _COSTS.values())], cells)


def _percentages(metrics: Mapping[str, Mapping[str, object]], protocols: Sequence[str]) -> list[str]:
    return [f"{metrics[p][metric]:.1%}"[:-1] if p in metrics else "" for p in protocols for metric in _METRICS]


def _costs(cost: Mapping[str, Any] | None) -> list[str]:
    known = {name: value for name, value in (cost or {}).items() if value is not None}
    return [f"{known[name] / unit:,.{digits}f}" if name in known else "" for name, (_, unit, digits) in _COSTS.items()]
