"""The confirmed scans, as photos with boxes to train and score on."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import surviving
from skulens.catalogue.tables import SkuRow
from skulens.matching.matcher import Status
from skulens.scans.photos import panorama_of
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
    """Yield the photos of the confirmed scans, oldest first.

    A product that another photo shows better gets a box too, or the detector would learn to pass over it. That box is
    only mapped from the other photo, so it has no SKU.
    """
    query = select(PhotoRow, ScanRow.store, ScanRow.shelf).join(ScanRow).where(_CONFIRMED)
    sure_code = case((ItemRow.corrected | (ItemRow.status == Status.MATCH), SkuRow.code)).label("sku")
    items = select(ItemRow.photo, ItemRow.box, sure_code).outerjoin(SkuRow, SkuRow.id == surviving(ItemRow.sku_id))
    listed = session.execute(query.order_by(PhotoRow.scan_id, PhotoRow.number)).all()
    for (scan, store, shelf), own in groupby(listed, lambda row: (row[0].scan_id, row.store, row.shelf)):
        photos = [row[0] for row in own]
        rows = session.execute(items.where(ItemRow.scan_id == scan).order_by(ItemRow.id)).all()
        group, panorama = f"{store or ''} / {shelf or ''}" if store or shelf else photos[0].sha256, panorama_of(photos)
        for photo in photos:
            best, others = ([row for row in rows if (row.photo == photo.number) == is_own] for is_own in (True, False))
            mapped = panorama.seen_on(photo.number, [row.photo for row in others], [row.box for row in others])
            boxes, skus = (
                [*(row.box for row in best), *mapped.tolist()],
                [row.sku for row in best] + [None] * len(mapped),
            )
            yield ConfirmedPhoto(str(photo.file), group, (photo.width, photo.height), boxes, skus)


def count_confirmed(session: Session) -> tuple[int, int]:
    """Return the numbers of photos and of boxes in the confirmed scans."""
    photos = session.execute(select(func.count()).join_from(PhotoRow, ScanRow).where(_CONFIRMED)).scalar_one()
    boxes = session.execute(select(func.count()).join_from(ItemRow, ScanRow).where(_CONFIRMED)).scalar_one()
    return photos, boxes
