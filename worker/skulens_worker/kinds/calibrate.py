"""Refit the active model's metric and confidence."""

from functools import cache

from skulens.calibration.service import store_calibration
from skulens.jobs.context import Context, Outcome, between
from skulens.registry.active import active_model
from skulens.registry.arithmetic import load_encoder
from skulens_worker.steps.bundles import bundle_of
from skulens_worker.steps.calibration import calibration_of
from skulens_worker.steps.store_photos import embed_review_crops


def run(context: Context) -> Outcome:
    model = active_model(context.db)
    encoder = cache(lambda: load_encoder(bundle_of(context, model, between(context.report, 0, 0)), context.settings))
    embed_review_crops(context, model, encoder, between(context.report, 0, 0.1))
    row = calibration_of(context, model, encoder, between(context.report, 0.1, 1))
    result = {"model": model, "level": row.level, **{name: row.findings[name] for name in ("top1", "top5", "trials")}}
    return Outcome(result, lambda session: store_calibration(session, row))
