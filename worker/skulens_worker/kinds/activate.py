"""Embed the catalogue with a model, calibrate it, and make it the active one."""

from typing import Any

from sqlalchemy.orm import Session

from skulens.calibration.service import is_up_to_date, store_calibration
from skulens.catalogue.state import lock_state
from skulens.jobs.context import Context, NotYet, Outcome, between
from skulens.registry.arithmetic import load_encoder
from skulens_worker.steps.bundles import bundle_of
from skulens_worker.steps.calibration import calibration_of
from skulens_worker.steps.embeddings import Embedder

_STRAGGLERS = 8  # so few are embedded with catalogue writes held off; or a steady stream would put the switch off


def run(context: Context, *, model: str) -> Outcome:
    encoder = load_encoder(bundle_of(context, model, between(context.report, 0, 0.05)), context.settings)
    (embedder := Embedder(context, model, encoder)).fill(between(context.report, 0.05, 0.95))
    with context.db.read() as session:
        fitted = is_up_to_date(session, model)
    calibration = None if fitted else calibration_of(context, model, lambda: encoder, between(context.report, 0.95, 1))
    result: dict[str, Any] = {"model": model}

    def switch(session: Session) -> None:
        state = lock_state(session)
        if len(late := embedder.missing(session, most=_STRAGGLERS + 1)) > _STRAGGLERS:
            raise NotYet
        embedder.fill_in(session, late)
        result.update(previous=state.model, embedded=embedder.done)
        if calibration:
            store_calibration(session, calibration)
        if state.model != model:
            state.model, state.switches = model, state.switches + 1

    return Outcome(result, switch, catch_up=lambda: embedder.fill(between(context.report, 1, 1)))
