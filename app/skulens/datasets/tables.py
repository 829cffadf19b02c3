from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now


class DatasetRow(Table):
    """An upload that has passed its audit. It never changes."""

    __tablename__ = "datasets"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    file: Mapped[str]  # the ZIP as it came, in the file store
    pictures: Mapped[int]
    skus: Mapped[int]
    audit: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
