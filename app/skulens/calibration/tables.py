"""The calibration's tables."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, true
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import Table, now
from skulens.registry.tables import ModelRow
from skulens.storage.ownership import Subject


class CalibrationSettingsRow(Table):
    """The operator's choices about calibration. There is one row."""

    __tablename__ = "calibration_settings"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    precision: Mapped[float]
    automatic: Mapped[bool]
    store_photos: Mapped[str | None]  # a dataset's name
    stranger_share: Mapped[float | None]  # None leaves it to be estimated
    cascade: Mapped[bool] = mapped_column(server_default=true())  # whether scans may use a draft encoder
    fits: Mapped[int]  # how often the active encoder got a new fit, by which API processes learn of one


class CalibrationRow(Table):
    """A model's latest fit."""

    __tablename__ = "calibrations"

    model: Mapped[str] = mapped_column(ForeignKey(ModelRow.id, ondelete="CASCADE"), primary_key=True)
    version: Mapped[int]  # the catalogue's last change that it has seen
    level: Mapped[str]
    matcher: Mapped[bytes] = mapped_column(deferred=True)
    findings: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    sample: Mapped[bytes] = mapped_column(deferred=True)  # embeddings of unlabelled store photos, for the next fit too
    sample_size: Mapped[int]
    sample_of: Mapped[str | None]  # the dataset's file; or none, for the review queue
    stranger_share: Mapped[float | None]  # the operator's choice at the time
    last_item: Mapped[int | None]  # the newest item of a scan at the time. None for a fit of format 1
    draft_model: Mapped[str | None]  # the draft encoder that the fit tried
    draft_matcher: Mapped[bytes | None] = mapped_column(deferred=True)  # None if that gave no cascade
    cascade: Mapped[dict[str, Any] | None]  # a `CascadeRecord`
    created_at: Mapped[datetime] = mapped_column(default=now)


SUBJECT = Subject(tables=[CalibrationSettingsRow, CalibrationRow])
