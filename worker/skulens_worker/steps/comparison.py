"""A model against the active one, on the same references and queries."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.core.problems import NotFound
from skulens.jobs.context import Context, JobFailed, Report, between
from skulens.recipes.settings import DATA, names_in
from skulens.registry.active import active_model
from skulens.registry.schemas import Score
from skulens.registry.service import COMPARED_BY, add_scores, compared, scores_of
from skulens_training import TrainingError, evaluate
from skulens_training.embedding.results import Result
from skulens_worker.steps.inputs import bundle_folder
from skulens_worker.steps.models import is_whole_run, scores_in

log = logging.getLogger(__name__)


@dataclass
class Scorecard:
    """What a job has measured of its model, and of the active one."""

    model: str
    result: Result
    active: str = ""
    own: list[Score] = field(init=False)
    of_active: list[Score] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.own = scores_in(self.result)

    def compare(self, context: Context, bundle: Path, report: Report) -> None:
        """A query that either was trained on is left out for both. If this fails, the job still succeeds."""
        self.active = active_model(context.db)
        if not self.own or self.active == self.model:
            return
        with context.db.read() as session:
            known = compared(self.own, self.active, of_active := scores_of(session, self.active))
        if known:
            self.of_active = [score for score in of_active if score.exam == self.own[0].exam]
            return
        try:
            rival = bundle_folder(context, self.active, between(report, 0, 0.1))
            self.of_active = self._score(self.active, rival, bundle, between(report, 0.1, 0.8))
            if not compared(self.own, self.active, self.of_active):
                self.own += self._score(self.model, bundle, rival, between(report, 0.8, 1))
        except (TrainingError, JobFailed, NotFound) as error:
            self.warnings.append(f"It could not be compared with {self.active}. {error}")
            log.warning("%s", self.warnings[-1])

    def record(self, session: Session) -> None:
        for model, scores in sorted([(self.model, self.own), (self.active, self.of_active)], key=lambda pair: pair[0]):
            add_scores(session, model, scores)

    def summary(self) -> dict[str, Any]:
        """For the job's result. `metrics` and `untrained` are those of the first protocol."""
        result, comparison = self.result, compared(self.own, self.active, self.of_active)
        return {
            "model": self.model,
            "metrics": next(iter(result["metrics"].values()), {}),
            "untrained": next(iter(result["untrained"].values()), {}),
            "protocols": result["metrics"],
            "comparison": comparison and comparison.model_dump(),
            "queries": result["queries"],
            "confusions": result["confusions"],
            "cost": result["cost"],
            "machine": result["machine"],
            "warnings": [*result["warnings"], *self.warnings],
        }

    def _score(self, model: str, bundle: Path, other: Path, report: Report) -> list[Score]:
        settings = self.result["settings"]
        result = evaluate(
            self.result["audits"][-1]["dataset"],
            Path("comparison", model),
            progress=lambda stage, fraction: report(fraction, f"Comparing, {model}: {stage}"),
            weights=bundle,
            leave_out=other.parent if is_whole_run(other.parent) else None,
            protocols=COMPARED_BY,
            **{name: settings[name] for name in (*names_in(DATA), "memory_gb")} | {"labels": True},
        )
        return scores_in(result)
