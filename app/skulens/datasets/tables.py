"""The table of datasets, and their ZIPs."""

from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.storage.ownership import FileKind, Subject


class DatasetRow(Table):
    """An upload that has passed its audit. It never changes."""

    __tablename__ = "datasets"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    file: Mapped[str]  # the ZIP as it came, in the file store
    pictures: Mapped[int]
    skus: Mapped[int]
    boxes: Mapped[int] = mapped_column(server_default="0")  # if 0, jobs do not look for any in its ZIP
    audit: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now)


_ZIPS = select(DatasetRow.file, "the dataset " + DatasetRow.name)

SUBJECT = Subject(
    tables=[DatasetRow],
    files=[FileKind(folder="uploads", name=r"\w{32}", in_use=lambda session, _: session.execute(_ZIPS), is_zip=True)],
    user_data={"datasets": _ZIPS},
)
