"""Prepare a model as its task requires, and make it the active one."""

from dataclasses import replace

from sqlalchemy.orm import Session

from skulens.jobs.context import Context, Outcome, between
from skulens.registry.active import switch_model
from skulens_worker.steps.bundles import bundle_of
from skulens_worker.tasks import TASKS


def run(context: Context, *, model: str) -> Outcome:
    bundle = bundle_of(context, model, between(context.report, 0, 0.05))
    prepared: Outcome = TASKS[bundle.task].prepare(context, model, bundle, between(context.report, 0.05, 1))

    def switch(session: Session) -> None:
        if prepared.record:
            prepared.record(session)
        prepared.result.update(model=model, previous=switch_model(session, bundle.task, model))

    return replace(prepared, record=switch)
