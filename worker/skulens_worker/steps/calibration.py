"""Fitting a model's matcher to the catalogue as it is now."""

import logging
from collections.abc import Callable

import numpy as np

from skulens.calibration.service import sample_holds, store_photos_file
from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.embeddings import read_embeddings
from skulens.catalogue.state import last_change
from skulens.catalogue.tables import VECTOR_TYPE
from skulens.core.database import now
from skulens.jobs.context import Context, Report, subrange
from skulens.matching.matcher import Level
from skulens.matching.references import Floats
from skulens.recognition.diagnostics import diagnose
from skulens.recognition.fit import fit_matcher
from skulens.registry.active import active_id
from skulens.registry.builtin_models import heuristic_for
from skulens.registry.service import require_model
from skulens.vision import Encoder
from skulens_worker.steps.store_photos import from_dataset, from_review

log = logging.getLogger(__name__)


def fit_calibration(context: Context, model: str, encoder: Callable[[], Encoder], report: Report) -> CalibrationRow:
    """Fit a model's matcher, and return the row for the job's `record` to store.

    `encoder` is called only if there is something to embed.
    """
    report(0.0, "Reading the catalogue")
    with context.db.read() as session:
        version, dataset = last_change(session), store_photos_file(session)
        heuristic = heuristic_for(require_model(session, model).origin.get("encoder"))
        ids, references = read_embeddings(session, model, precision="float16")  # so that a large catalogue fits
        sample, sample_of = list[Floats](), None
        old = session.get(CalibrationRow, model)
        if old and old.sample_size and sample_holds(session, old):
            sample, sample_of = [*np.frombuffer(old.sample, VECTOR_TYPE).reshape(old.sample_size, -1)], old.sample_of
        active = session.get(CalibrationRow, active_id(session))
    if dataset and dataset != sample_of:
        sample, sample_of = from_dataset(context, dataset, encoder(), subrange(report, 0.1, 0.3)), dataset
    elif not dataset:
        needed = active is not None and active.level == Level.CENTRED
        kept = from_review(context.db, model, encoder if needed else None)
        if len(kept) >= max(len(sample), 1):
            sample, sample_of = kept, None

    fitting, unlabelled = subrange(report, 0.3, 0.9), np.array(sample if len(references) else [], VECTOR_TYPE)
    fitted = fit_matcher(
        references, unlabelled=unlabelled, heuristic=heuristic, progress=lambda done: fitting(done, "Calibrating")
    )
    report(0.9, "Examining the catalogue")
    findings = diagnose(fitted, skus=references.skus, ids=ids)
    log.info("The level is %s, from %s references and %s held-out photos.", fitted.level, len(ids), findings["trials"])
    return CalibrationRow(
        model=model,
        version=version,
        level=fitted.level,
        matcher=fitted.matcher.to_bytes(),
        findings=findings,
        sample=np.array(sample, VECTOR_TYPE).tobytes(),
        sample_size=len(sample),
        sample_of=sample_of,
        created_at=now(),
    )
