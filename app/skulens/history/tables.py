"""The tables of the catalogue's history, and the deleted pictures that it keeps.

They name SKUs, jobs and keys without foreign keys, so that the record outlives them.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from skulens.catalogue.tables import CHANGE_IDS
from skulens.core.database import NEVER_REUSE_IDS, Table, sparse_index
from skulens.storage import FileStore, picture_name
from skulens.storage.ownership import Subject, pictures


class ChangeRow(Table):
    """One change to the catalogue. Ids rise in the order in which changes were made, as edits take turns."""

    __tablename__ = "changes"
    __table_args__ = (sparse_index("changes", "undoes"), sparse_index("changes", "assortment_id"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    key: Mapped[str | None] = mapped_column(index=True)  # its name
    job: Mapped[int | None] = mapped_column(index=True)
    action: Mapped[str]
    sku_id: Mapped[int | None] = mapped_column(index=True)
    sku: Mapped[str | None] = mapped_column(index=True)  # this and `assortment` are what they were called then
    assortment_id: Mapped[int | None]
    assortment: Mapped[str | None]
    undoes: Mapped[int | None]
    size: Mapped[int]  # the number of its deltas


class DeltaRow(Table):
    """One row of the catalogue before and after a change."""

    __tablename__ = "change_deltas"
    __table_args__ = (sparse_index("change_deltas", "moved_to"), sparse_index("change_deltas", "sha256"))

    change_id: Mapped[int] = mapped_column(ForeignKey(ChangeRow.id, ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # from 0
    of_table: Mapped[str]
    sku_id: Mapped[int | None] = mapped_column(index=True)  # the SKU that the row is, or belongs to
    moved_to: Mapped[int | None]  # the SKU that it belongs to afterwards, if that is another
    sha256: Mapped[str | None]  # the picture of a reference that was deleted
    before: Mapped[str | None]  # these two are JSON, and None where there was no row
    after: Mapped[str | None]


def _deleted_pictures(session: Session, files: FileStore) -> Iterable[tuple[str, None]]:
    """Yield each as optional, because deleting a reference is the remedy for one whose file is lost."""
    held = select(DeltaRow.sha256).where(DeltaRow.sha256.is_not(None)).execution_options(yield_per=10_000)
    return ((picture_name(str(sha256)), None) for sha256 in session.scalars(held))


SUBJECT = Subject(
    tables=[ChangeRow, DeltaRow],
    files=[replace(pictures(DeltaRow.sha256, DeltaRow.change_id, CHANGE_IDS.show), in_use=_deleted_pictures)],
)
