"""What a run leaves in `result.json`. docs/python.md describes each field."""

from typing import Any, TypedDict

from skulens_training.embedding.data.audit import Audit
from skulens_training.embedding.evaluation.cost import Cost
from skulens_training.embedding.evaluation.evaluation_split import QuerySummary
from skulens_training.embedding.evaluation.metrics import Confusion, Metrics
from skulens_training.engine.monitor import Epoch


class Result(TypedDict):
    """The result of a run. Its keys are a stored format."""

    settings: dict[str, Any]
    machine: str
    audits: list[Audit]  # of the dataset, and of `evaluate_on`
    history: list[Epoch]
    queries: QuerySummary | None
    metrics: dict[str, Metrics]  # by protocol
    untrained: dict[str, Metrics]
    confusions: list[Confusion]
    cost: Cost
    warnings: list[str]


class Trial(TypedDict):
    """One run of a sweep."""

    varied: dict[str, Any]
    folder: str
    result: Result | None
    error: str | None
