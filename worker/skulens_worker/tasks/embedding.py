"""Checking an uploaded encoder, and getting the catalogue ready for one."""

from functools import cache
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from skulens.calibration.cascades import cascade_status
from skulens.calibration.service import is_up_to_date, store_calibration
from skulens.catalogue.state import lock_catalogue
from skulens.jobs.context import CatchUpNeeded, Context, JobFailed, Outcome, Report, subrange
from skulens.registry.active import DRAFT, active_model, draft_for, switch_model
from skulens.registry.arithmetic import load_encoder
from skulens.vision import Bundle, BundleError, Encoder
from skulens.vision.bundle import GRAPH
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.calibration import fit_calibration
from skulens_worker.steps.embeddings import Embedder

# This many late references are embedded with catalogue writes held off, or a steady stream would put off the switch.
_MAX_STRAGGLERS = 8


def check(bundle: Bundle) -> None:
    """Raise `BundleError` unless the graph gives one embedding for each picture, whatever else is in its batch."""
    crops = list(np.random.default_rng(0).integers(0, 256, (3, bundle.input_size, bundle.input_size, 3), np.uint8))
    try:
        encoder = Encoder(bundle)
        together, alone = encoder.embed(crops), encoder.embed(crops[:1])
    except Exception as error:  # the runtime's own, or NumPy's for an output of another shape
        cause = str(error).strip().rpartition("\n")[2][:300]
        raise BundleError(f"{GRAPH} does not run as its manifest says: {cause}") from error
    if together.shape != (3, bundle.dimension) or alone.shape != (1, bundle.dimension):
        raise BundleError(f"{GRAPH} does not give one embedding for each picture.")
    if not (np.isfinite(together).all() and together[0] @ alone[0] > 0.999):
        raise BundleError(f"{GRAPH} gives embeddings that are zero or NaN, or that depend on the rest of the batch.")


def prepare(context: Context, model: str, bundle: Bundle, report: Report) -> Outcome:
    """Embed the catalogue with the model, and calibrate it, while lookups and edits go on."""
    encoder = load_encoder(bundle, context.settings)
    embedder = Embedder(context, model, encoder)
    embedder.fill(subrange(report, 0, 0.95))
    with context.db.read() as session:
        fitted = is_up_to_date(session, model)
    calibration = None if fitted else fit_calibration(context, model, lambda: encoder, subrange(report, 0.95, 1))
    result: dict[str, int] = {}

    def record(session: Session) -> None:
        lock_catalogue(session)  # so that no reference is added between this and the switch
        late = embedder.missing(session, limit=_MAX_STRAGGLERS + 1)
        if len(late) > _MAX_STRAGGLERS:
            raise CatchUpNeeded
        embedder.fill_locked(session, late)
        result["embedded"] = embedder.done
        if calibration:
            store_calibration(session, calibration)

    return Outcome(result, record, catch_up=lambda: embedder.fill(subrange(report, 1, 1)))


def activate_draft(context: Context, draft: str, report: Report) -> Outcome:
    """Calibrate the active encoder with `draft`, and return the outcome that makes that the draft encoder."""
    model, exporting = active_model(context.db), subrange(report, 0, 0)
    encoder = cache(lambda: load_encoder(ensure_bundle(context, model, exporting), context.settings))
    calibration = fit_calibration(context, model, encoder, report, draft=draft)
    if calibration.cascade and "failure" in calibration.cascade:
        raise JobFailed("no_cascade", f"{draft} cannot be the draft encoder. {calibration.cascade['failure']}")
    result: dict[str, Any] = {"model": draft, "draft": True}

    def record(session: Session) -> None:
        lock_catalogue(session)
        result["previous"] = draft_for(session, model)
        switch_model(session, DRAFT, draft)
        store_calibration(session, calibration)
        result["note"] = cascade_status(session, model).note

    return Outcome(result, record)
