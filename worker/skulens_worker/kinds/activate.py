"""The runner that activates a model."""

from dataclasses import replace

from sqlalchemy.orm import Session

from skulens.jobs.context import Context, Outcome, subrange
from skulens.registry.active import switch_model
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.tasks import TASKS


def run(context: Context, *, model: str) -> Outcome:
    """Prepare a model as its task requires, and make it the active one."""
    bundle = ensure_bundle(context, model, subrange(context.report, 0, 0.05))
    prepared: Outcome = TASKS[bundle.task].prepare(context, model, bundle, subrange(context.report, 0.05, 1))

    def switch(session: Session) -> None:
        prepared.record(session)
        prepared.result.update(model=model, previous=switch_model(session, bundle.task, model))

    return replace(prepared, record=switch)
