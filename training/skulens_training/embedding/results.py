"""What a run leaves in `result.json`. docs/python.md describes each field."""

from typing import Any, TypedDict

from skulens_training.embedding.data.audit import Audit
from skulens_training.embedding.evaluation.cost import Cost
from skulens_training.embedding.evaluation.exam import Queries
from skulens_training.embedding.evaluation.figures import Confusion, Figures
from skulens_training.engine.monitor import Epoch


class Result(TypedDict):
    settings: dict[str, Any]
    machine: str
    audits: list[Audit]  # of the dataset, and of `evaluate_on`
    history: list[Epoch]
    queries: Queries | None
    metrics: dict[str, Figures]  # by protocol
    untrained: dict[str, Figures]
    confusions: list[Confusion]
    cost: Cost
    warnings: list[str]


class Trial(TypedDict):
    """One run of a sweep."""

    varied: dict[str, Any]
    folder: str
    result: Result | None
    error: str | None
