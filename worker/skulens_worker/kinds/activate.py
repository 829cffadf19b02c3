"""The runner that activates a model."""

from dataclasses import replace

from sqlalchemy.orm import Session

from skulens.jobs.context import Context, Outcome, subrange
from skulens.registry.active import switch_model
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.tasks import TASKS, embedding


def run(context: Context, *, model: str, draft: bool = False) -> Outcome:
    """Prepare a model as its task requires, and make it the active one, or the `draft` encoder."""
    bundle, preparing = (
        ensure_bundle(context, model, subrange(context.report, 0, 0.05)),
        subrange(context.report, 0.05, 1),
    )
    if draft:
        return embedding.activate_draft(context, model, preparing)
    prepared: Outcome = TASKS[bundle.task].prepare(context, model, bundle, preparing)

    def switch(session: Session) -> None:
        prepared.record(session)
        prepared.result.update(model=model, previous=switch_model(session, bundle.task, model))

    return replace(prepared, record=switch)
