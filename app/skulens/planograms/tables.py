"""The tables of planograms and of stores' shelves."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table
from skulens.storage.ownership import Subject


class PlanogramRow(Table):
    """The newest version of a planogram. A scan keeps its own copy of the one that it was checked against."""

    __tablename__ = "planograms"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    version: Mapped[int]
    plan: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # a `Plan`
    shelves: Mapped[int]
    facings: Mapped[int]
    updated_at: Mapped[datetime]


class ShelfRow(Table):
    """A store's shelf, and what its scans are checked against unless they say otherwise."""

    __tablename__ = "shelves"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)  # from `shelf_key`
    store: Mapped[str]
    shelf: Mapped[str]
    planogram_id: Mapped[int | None] = mapped_column(ForeignKey(PlanogramRow.id, ondelete="SET NULL"), index=True)
    assortment_id: Mapped[int | None] = mapped_column(
        index=True
    )  # no foreign key, so that it holds again after an undo


SUBJECT = Subject(
    tables=[PlanogramRow, ShelfRow], user_data={"planograms": select(PlanogramRow.id), "shelves": select(ShelfRow.id)}
)
