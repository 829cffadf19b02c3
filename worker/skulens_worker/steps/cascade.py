"""Getting a draft encoder ready beside a fit: its bundle, its embeddings of the catalogue, and their joint fit."""

import logging
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from skulens.calibration.cascades import CascadeRecord
from skulens.catalogue.embeddings import read_embeddings
from skulens.catalogue.tables import ReferenceRow
from skulens.jobs.context import Context, JobFailed, Report, subrange
from skulens.matching.references import Flags, Ids
from skulens.recognition.cascade_fit import NoCascade, fit_cascade
from skulens.recognition.fit import Fit
from skulens.registry.arithmetic import load_encoder
from skulens.registry.builtin_models import BUILT_IN
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.embeddings import Embedder
from skulens_worker.steps.runs import pictures_seen

log = logging.getLogger(__name__)


class FittedDraft(NamedTuple):
    """What a calibration's row keeps of its cascade."""

    matcher: bytes | None = None
    record: CascadeRecord | None = None


def fit_draft(context: Context, draft: str, fitted: Fit, ids: Ids, report: Report) -> FittedDraft:
    """Return the cascade of `draft` and a fit to the references `ids`, or the reason why there is none.

    Scans work without a cascade, so nothing that goes wrong with it fails the calibration.
    """
    try:
        encoder = load_encoder(ensure_bundle(context, draft, subrange(report, 0, 0.1)), context.settings)
        Embedder(context, draft, encoder).fill(subrange(report, 0.1, 0.4))
        with context.db.read() as session:
            own_ids, references = read_embeddings(session, draft, precision="float16")
        if not np.isin(ids, own_ids).all():
            raise NoCascade("References were taken away while it was being calibrated.")
        vectors, fitting = references.vectors[np.searchsorted(own_ids, ids)], subrange(report, 0.4, 1)
        del references
        fit = fit_cascade(
            fitted,
            vectors,
            unseen=_unseen(context, draft, ids),
            progress=lambda done: fitting(done, f"Calibrating {draft}, which speeds up scans"),
        )
    except (JobFailed, NoCascade) as error:
        reason = error.detail if isinstance(error, JobFailed) else str(error)
        log.warning("Scans will go without %s. %s", draft, reason)
        return FittedDraft(record=CascadeRecord(failure=reason))
    record = CascadeRecord(gate=fit.cascade.gate, escalated=fit.escalated, top1=fit.top1, top1_without=fit.top1_without)
    return FittedDraft(fit.cascade.matcher.to_bytes(), record)


def _unseen(context: Context, draft: str, ids: Ids) -> Flags:
    """Return whether each of these references was kept out of the draft encoder's training."""
    seen = set() if draft in BUILT_IN else pictures_seen(context, draft)
    with context.db.read() as session:
        rows = session.execute(select(ReferenceRow.id, ReferenceRow.sha256)) if seen else ()
        return ~np.isin(ids, [number for number, sha256 in rows if sha256 in seen])
