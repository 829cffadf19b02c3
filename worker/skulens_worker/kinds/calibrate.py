"""The runner that calibrates the active encoder."""

from functools import cache

from skulens.calibration.service import store_calibration
from skulens.jobs.context import Context, Outcome, subrange
from skulens.registry.active import active_model
from skulens.registry.arithmetic import load_encoder
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.calibration import fit_calibration
from skulens_worker.steps.store_photos import embed_review_crops


def run(context: Context) -> Outcome:
    """Refit the active model's metric and confidence."""
    model, exporting = active_model(context.db), subrange(context.report, 0, 0)
    encoder = cache(lambda: load_encoder(ensure_bundle(context, model, exporting), context.settings))
    embed_review_crops(context, model, encoder, subrange(context.report, 0, 0.1))
    row = fit_calibration(context, model, encoder, subrange(context.report, 0.1, 1))
    result = {"model": model, "level": row.level, **{name: row.findings[name] for name in ("top1", "top5", "trials")}}
    return Outcome(result, lambda session: store_calibration(session, row))
