"""Comparing a model with the active one, on the same references and queries."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.core.problems import NotFound
from skulens.jobs.context import Context, JobFailed, Report, subrange
from skulens.recipes.settings import DATA, names_in
from skulens.registry.active import active_model
from skulens.registry.comparisons import COMPARED_BY, find_comparison
from skulens.registry.schemas import MIN_QUERIES, Comparison, Score
from skulens.registry.service import add_scores, scores_of
from skulens_training import TrainingError, evaluate
from skulens_training.embedding.results import Result
from skulens_worker.steps.inputs import bundle_folder
from skulens_worker.steps.models import is_whole_run, scores_in

log = logging.getLogger(__name__)


class Evaluation:
    """The trainer's result for a job's model, with its scores and those of the active model."""

    def __init__(self, model: str, result: Result) -> None:
        self.model, self.result = model, result
        self.scores = scores_in(result)
        self.active = ""
        self.active_scores: list[Score] = []
        self.warnings: list[str] = []

    def compare(self, context: Context, bundle: Path, report: Report) -> None:
        """Score the active model on the same queries, unless it has such scores already.

        A query that either was trained on is left out for both. A failure becomes a warning, and the job still
        succeeds.
        """
        self.active = active_model(context.db)
        if not self.scores or self.active == self.model:
            return
        with context.db.read() as session:
            known = scores_of(session, self.active)
        if find_comparison(self.scores, self.active, known):
            self.active_scores = [score for score in known if score.exam == self.scores[0].exam]
            return
        try:
            active_bundle = bundle_folder(context, self.active, subrange(report, 0, 0.1))
            self.active_scores = self._score(self.active, active_bundle, bundle, subrange(report, 0.1, 0.8))
            if not find_comparison(self.scores, self.active, self.active_scores):
                self.scores += self._score(self.model, bundle, active_bundle, subrange(report, 0.8, 1))
        except (TrainingError, JobFailed, NotFound) as error:
            self.warnings.append(f"It could not be compared with {self.active}. {error}")
            log.warning("%s", self.warnings[-1])

    def record(self, session: Session) -> None:
        """Store the scores of both models, in the order of their ids, so that two jobs lock their rows alike."""
        by_model = [(self.model, self.scores), (self.active, self.active_scores)]
        for model, scores in sorted(by_model, key=lambda pair: pair[0]):
            add_scores(session, model, scores)

    def summary(self) -> dict[str, Any]:
        """Return the job's result. Its `metrics` and `untrained` are those of the first protocol."""
        result, comparison = self.result, find_comparison(self.scores, self.active, self.active_scores)
        return {
            "model": self.model,
            "metrics": next(iter(result["metrics"].values()), {}),
            "untrained": next(iter(result["untrained"].values()), {}),
            "protocols": result["metrics"],
            "comparison": comparison and comparison.model_dump(),
            **{key: result[key] for key in ("queries", "confusions", "cost", "machine")},
            "warnings": [*result["warnings"], *self.warnings, *self._doubts(comparison)],
        }

    def _doubts(self, comparison: Comparison | None) -> Iterator[str]:
        """Yield a warning if the result rests on few queries, or on fewer than the dataset has."""
        own = self.result["queries"]
        if not own:
            return
        used, whole = (
            comparison.queries if comparison else own["used"],
            own["used"] + own["left_out"].get("trained_on", 0),
        )
        if used < whole:
            yield f"Only {used:,} of the {whole:,} held-out pictures could be used, as a model was trained on the rest."
        if used < MIN_QUERIES:
            remedy = f"A score needs {MIN_QUERIES} or more, so add pictures that no model was trained on."
            yield f"These figures mean nothing, with only {used} held-out picture{'s' * (used != 1)}. {remedy}"

    def _score(self, model: str, bundle: Path, other: Path, report: Report) -> list[Score]:
        """Evaluate a bundle on the result's dataset, less the pictures that the `other` one was trained on."""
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
