"""The review queue's tables."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.storage.ownership import Subject


class ReviewSettingsRow(Table):
    """The operator's choices about the queue. There is one row."""

    __tablename__ = "review_settings"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    limit: Mapped[int] = mapped_column("crop_limit")
    days: Mapped[int]


class CropRow(Table):
    """A crop kept for review. Its picture is in the row, not in the file store, so that it goes when the row does.

    Once it is resolved the row stays until it expires, so that a retry is harmless and an undo brings it back.
    """

    __tablename__ = "review_crops"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)  # of its photo and its box
    filename: Mapped[str]
    group: Mapped[str] = mapped_column("photo_group")
    status: Mapped[str]  # as its lookup answered
    sku_id: Mapped[int | None]  # the first SKU of that answer
    model: Mapped[str]  # that `vector` is from
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    proposed_sku: Mapped[str | None]  # these three are a field key's feedback, which waits here
    proposed_name: Mapped[str | None]  # if the SKU is new
    proposed_by: Mapped[str | None]
    reference_id: Mapped[int | None]  # that it became. It waits again if that is deleted
    resolved_at: Mapped[datetime | None]
    vector: Mapped[bytes]
    image: Mapped[bytes] = mapped_column(deferred=True)  # a JPEG


SUBJECT = Subject(tables=[ReviewSettingsRow, CropRow])
