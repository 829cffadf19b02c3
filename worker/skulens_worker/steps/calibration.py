"""Fitting a model's matcher to the catalogue as it is now."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from skulens.calibration.cascades import wanted_draft
from skulens.calibration.service import read_choices, sample_holds, store_photos_file
from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.appearances import read_appearances
from skulens.catalogue.assortments import sample_assortments
from skulens.catalogue.embeddings import read_embeddings
from skulens.catalogue.state import last_matching_change
from skulens.catalogue.tables import VECTOR_TYPE
from skulens.core.database import now
from skulens.jobs.context import Context, Report, subrange
from skulens.matching.assortments import fit_assortment_prior
from skulens.matching.matcher import Level, Matcher
from skulens.matching.references import Floats, Ids
from skulens.recognition.diagnostics import diagnose
from skulens.recognition.fit import Fit, fit_matcher
from skulens.registry.active import active_id
from skulens.registry.builtin_models import heuristic_for
from skulens.registry.service import require_model
from skulens.scans import traffic
from skulens.vision import Encoder
from skulens_worker.steps.appearances import describe_references
from skulens_worker.steps.cascade import FittedDraft, fit_draft
from skulens_worker.steps.store_photos import from_dataset, from_review

log = logging.getLogger(__name__)


def fit_calibration(
    context: Context, model: str, encoder: Callable[[], Encoder], report: Report, *, draft: str | None = None
) -> CalibrationRow:
    """Fit a model's matcher and its cascade, and return the row for the job's `record` to store.

    `encoder` is called only if there is something to embed. `draft` takes the place of the present draft encoder.
    """
    describe_references(context, subrange(report, 0, 0.1))
    report(0.1, "Reading the catalogue")
    with context.db.read() as session:
        version, dataset = last_matching_change(session), store_photos_file(session)
        heuristic = heuristic_for(require_model(session, model).origin.get("encoder"))
        ids, references = read_embeddings(session, model, precision="float16")  # so that a large catalogue fits
        sample, sample_of = list[Floats](), None
        old = session.get(CalibrationRow, model)
        if old and old.sample_size and sample_holds(session, old):
            sample, sample_of = [*np.frombuffer(old.sample, VECTOR_TYPE).reshape(old.sample_size, -1)], old.sample_of
        active, choices = session.get(CalibrationRow, active_id(session)), read_choices(session)
        draft = wanted_draft(session, model, draft)
        newest_item, facings = traffic.last_item(session), traffic.recent_facings(session)
        stranger_share = choices.stranger_share or traffic.stranger_share_of_scans(session)
    if dataset and dataset != sample_of:
        sample, sample_of = from_dataset(context, dataset, encoder(), subrange(report, 0.1, 0.3)), dataset
    elif not dataset:
        needed = active is not None and active.level == Level.CENTRED
        kept = from_review(context.db, model, encoder if needed else None)
        if len(kept) >= max(len(sample), 1):
            sample, sample_of = kept, None

    fitted_at = 0.6 if draft else 0.9
    fitting, unlabelled = subrange(report, 0.3, fitted_at), np.array(sample if len(references) else [], VECTOR_TYPE)
    fitted = fit_matcher(
        references,
        unlabelled=unlabelled,
        heuristic=heuristic,
        appearances=(ids, partial(read_appearances, context.db)),
        stranger_share=stranger_share,
        traffic=unlabelled if sample_of else None,  # the review queue keeps only unsure crops, so it is no fair sample
        progress=lambda done: fitting(done, "Calibrating"),
    )
    cascade = FittedDraft()
    if draft and fitted.level == Level.FITTED:
        cascade = fit_draft(context, draft, fitted, ids, subrange(report, fitted_at, 0.9))
    report(0.9, "Examining the catalogue")
    findings = diagnose(fitted, skus=references.skus, ids=ids, precision=choices.precision, facings=facings)
    log.info("The level is %s, from %s references and %s held-out photos.", fitted.level, len(ids), findings["trials"])
    return CalibrationRow(
        model=model,
        version=version,
        level=fitted.level,
        matcher=_with_assortment_prior(context, fitted, np.unique(references.skus)).to_bytes(),
        findings=findings,
        sample=np.array(sample, VECTOR_TYPE).tobytes(),
        sample_size=len(sample),
        sample_of=sample_of,
        stranger_share=choices.stranger_share,
        last_item=newest_item,
        draft_model=draft,
        draft_matcher=cascade.matcher,
        cascade=cascade.record,
        created_at=now(),
    )


def _with_assortment_prior(context: Context, fitted: Fit, sku_ids: Ids) -> Matcher:
    """Return the matcher with a prior that is fitted to the installation's assortments and scans."""
    if fitted.held_out is None:
        return fitted.matcher
    ranked, truth = fitted.held_out.ranked, fitted.folds.references.skus[fitted.held_out.rows]
    nearest_wrong = np.where(ranked[:, 0] == truth, ranked[:, 1], ranked[:, 0])
    with context.db.read() as session:
        # One that holds most of the catalogue has its look-alikes by chance, and its weights are near 1 anyway.
        assortments = [each for each in sample_assortments(session) if len(each) <= len(sku_ids) / 2]
        misplaced, placed = traffic.count_misplaced(session)
    lookalikes = sku_ids[np.column_stack([truth, nearest_wrong])]
    prior = fit_assortment_prior(assortments, lookalikes, misplaced=misplaced, placed=placed)
    return replace(fitted.matcher, assortment=prior)
