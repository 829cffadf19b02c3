"""Rows for the console to show, of kinds that only minutes of training or a fault would otherwise leave."""

import uuid

from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.skus import require_sku
from skulens.core.database import now
from skulens.jobs.tables import JobRow
from skulens.registry.schemas import Score
from skulens.registry.service import add_scores
from skulens.registry.tables import ModelRow


def add_model(db, name):
    model = f"model_{uuid.uuid4().int % 10**9}"
    with db.write() as session:
        session.add(ModelRow(id=model, name=name, source="trained", origin={}, trainable=False))
    return model


def add_exam(db, queries, top1_by_model, *, protocol="lookup", exam=None):
    """Score some models on the same queries, and return the exam."""
    shared = {"dataset": "aisle", "exam": exam or uuid.uuid4().hex, "protocol": protocol, "queries": queries}
    with db.write() as session:
        for model, top1 in top1_by_model.items():
            add_scores(session, model, [Score(**shared, top1=top1, top5=1, macro_f1=top1)])
    return shared["exam"]


def add_job(db, kind, parameters, state="succeeded", **fields):
    """One that is running has a lease that no worker takes over."""
    with db.write() as session:
        lease = {"lease_ends_at": now().replace(year=2999)} if state == "running" else {"finished_at": now()}
        session.add(row := JobRow(kind=kind, parameters=parameters, state=state, **lease, **fields))
    return f"job_{row.id}"


def change_job(db, job, **fields):
    with db.write() as session:
        row = session.get_one(JobRow, int(job.removeprefix("job_")))
        for name, value in fields.items():
            setattr(row, name, value)


def suspect(db, reference, looks_like):
    """Have the last fit say that a reference looks like another SKU."""
    with db.write() as session:
        own, other = (require_sku(session, code).id for code in (reference["sku"], looks_like))
        finding = {"reference": int(reference["id"][4:]), "sku": own, "looks_like": other, "confidence": 0.9}
        fit = {"level": "defaults", "version": 0, "matcher": b"", "findings": {"mislabelled": [finding]}}
        session.merge(CalibrationRow(model="resnet18", sample=b"", sample_size=0, **fit))
