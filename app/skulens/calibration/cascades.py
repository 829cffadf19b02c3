"""The cascade that a fit has stored: which draft encoder scans ask first, and what that measured."""

from typing import NamedTuple, TypedDict

from sqlalchemy.orm import Session

from skulens.calibration.schemas import CascadeStatus
from skulens.calibration.tables import CalibrationRow, CalibrationSettingsRow
from skulens.matching.cascade import Cascade
from skulens.matching.matcher import Level, Matcher
from skulens.registry.active import draft_for


class CascadeRecord(TypedDict, total=False):
    """What a calibration's row keeps of its cascade. It has either `failure`, or all the rest."""

    failure: str  # why there is none
    gate: float
    escalated: float  # these three are shares of the held-out photos
    top1: float
    top1_without: float


class StoredCascade(NamedTuple):
    """A cascade that scans may use."""

    model: str  # the draft encoder
    cascade: Cascade


def wanted_draft(session: Session, model: str, chosen: str | None = None) -> str | None:
    """Return the draft encoder that a fit of `model` should try, as `draft_for` does, unless cascades are off."""
    return draft_for(session, model, chosen) if session.get_one(CalibrationSettingsRow, 1).cascade else None


def lacks_its_draft(session: Session, row: CalibrationRow) -> bool:
    """Return whether a fit could have a cascade with a draft encoder that it has not tried."""
    return row.level == Level.FITTED and wanted_draft(session, row.model) not in (None, row.draft_model)


def cascade_of(session: Session, model: str) -> StoredCascade | None:
    """Return the cascade of a model's fit, or None if it has none with the draft encoder that is wanted."""
    row, draft = session.get(CalibrationRow, model), wanted_draft(session, model)
    if not (row and draft and row.draft_model == draft and row.draft_matcher and (record := row.cascade)):
        return None
    cascade = Cascade(matcher=Matcher.from_bytes(row.draft_matcher), gate=record["gate"])
    return StoredCascade(draft, cascade)


def cascade_status(session: Session, model: str) -> CascadeStatus:
    """Return whether scans use a cascade with this model, and either what it measured or why they do not."""
    row, draft = session.get(CalibrationRow, model), draft_for(session, model)
    record = row.cascade if row and row.draft_model == draft else None
    if draft is None:
        reason = "It is small enough to need no draft encoder."
    elif not wanted_draft(session, model):
        reason = "The cascade is turned off."
    elif not (row and row.level == Level.FITTED):
        reason = f"They get quicker, with the help of {draft}, once the catalogue is large enough to fit."
    elif not record:
        reason = f"They get quicker, with the help of {draft}, after the next calibration."
    elif "failure" in record:
        reason = f"{draft} cannot make them quicker. {record['failure']}"
    else:
        note = f"Scans ask {draft} first, and {model} only about the products that it is unsure of."
        figures = {name: round(record[name], 4) for name in ("escalated", "top1", "top1_without")}
        return CascadeStatus(draft_model=draft, in_use=True, note=note, **figures)
    return CascadeStatus(draft_model=draft, in_use=False, note=f"Scans ask {model} alone. {reason}")
