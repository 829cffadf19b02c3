"""The confirmed scans, as photos with boxes to train and score on."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import SkuRow
from skulens.matching.matcher import Status
from skulens.scans.tables import Box, ItemRow, PhotoRow, ScanRow

_CONFIRMED = ScanRow.confirmed_at.is_not(None)


class ConfirmedPhoto(NamedTuple):
    """A photo that a person has vouched for, with the box of every product on it."""

    file: str  # its name in the file store: an upright JPEG
    group: str  # the same for photos of one shelf of one store, and for copies of one photo that name neither
    size: tuple[int, int]
    boxes: list[Box]
    skus: list[str | None]  # each box's SKU, or None where it is unknown, only a guess, or deleted since


def confirmed_photos(session: Session) -> Iterator[ConfirmedPhoto]:
    """Yield the photos of the confirmed scans, oldest first."""
    photos = select(PhotoRow, ScanRow.store, ScanRow.shelf).join(ScanRow).where(_CONFIRMED)
    sure_code = case((ItemRow.corrected | (ItemRow.status == Status.MATCH), SkuRow.code))
    items = select(ItemRow.box, sure_code).outerjoin(SkuRow, SkuRow.id == ItemRow.sku_id).order_by(ItemRow.id)
    for photo, store, shelf in session.execute(photos.order_by(PhotoRow.scan_id, PhotoRow.number)).all():
        rows = session.execute(items.where(ItemRow.scan_id == photo.scan_id, ItemRow.photo == photo.number)).all()
        group = f"{store or ''} / {shelf or ''}" if store or shelf else photo.sha256
        boxes, skus = [box for box, _ in rows], [code for _, code in rows]
        yield ConfirmedPhoto(str(photo.file), group, (photo.width, photo.height), boxes, skus)


def count_confirmed(session: Session) -> tuple[int, int]:
    """Return the numbers of photos and of boxes in the confirmed scans."""
    photos = session.execute(select(func.count()).join_from(PhotoRow, ScanRow).where(_CONFIRMED)).scalar_one()
    boxes = session.execute(select(func.count()).join_from(ItemRow, ScanRow).where(_CONFIRMED)).scalar_one()
    return photos, boxes
