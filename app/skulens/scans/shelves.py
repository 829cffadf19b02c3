"""A scan's photos and items as one shelf: where each item stands, and how that compares with the planogram."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.matching.matcher import Status
from skulens.planograms.plans import Plan
from skulens.scans.answers import matches_of
from skulens.scans.photos import panorama_of
from skulens.scans.tables import Box, ItemRow, PhotoRow, ScanRow
from skulens.shelf import Layout
from skulens.shelf.compliance import Compliance, check
from skulens.shelf.findings import Facing, Product

# An unsure item may be a SKU whose confidence reaches the first of these, or is near its best one and reaches the last.
_PLAUSIBLE, _NEAR_THE_BEST, _LEAST = 0.02, 0.1, 0.001
_PLAUSIBLE_BESIDE_A_MATCH = 0.05  # as most shelves are as planned, a match is not proof against its planned runner-up


class Spot(NamedTuple):
    """A place on the photo that shows it best, and in the panorama if there is one."""

    photo: int
    box: Box
    panorama_box: Box | None


class Shelf:
    """Photos and items, which need not be stored. Boxes are in pixels of the panorama, or of the only photo."""

    def __init__(self, photos: Sequence[PhotoRow], items: Sequence[ItemRow]) -> None:
        self.photos, self.items, self.panorama = photos, items, panorama_of(photos)
        self.boxes = self.panorama.from_photos([item.photo for item in items], [item.box for item in items])
        numbers = [photo.number for photo in photos for _ in photo.occupied]
        self._occupied = self.panorama.from_photos(numbers, [box for photo in photos for box in photo.occupied])

    @classmethod
    def read(cls, session: Session, scan: ScanRow) -> "Shelf":
        """Return a stored scan's shelf, with its items oldest first."""
        photos = session.scalars(select(PhotoRow).where(PhotoRow.scan_id == scan.id).order_by(PhotoRow.number)).all()
        return cls(
            photos, session.scalars(select(ItemRow).where(ItemRow.scan_id == scan.id).order_by(ItemRow.id)).all()
        )

    @cached_property
    def layout(self) -> Layout:
        """The items' rows and positions, and the gaps."""
        return self.panorama.arrange([item.photo for item in self.items], self.boxes, self._occupied)

    def check(self, plan: Plan, unrecognisable: Sequence[int], merged: Mapping[int, int]) -> Compliance:
        """Compare the shelf with a plan. `unrecognisable` has the row ids of SKUs that could not have been found.

        Each SKU in `merged` counts as the one that it went into.
        """

        def facing(code: str | None, depth: int) -> Facing:
            if code is None or code not in plan.ids:
                return Facing(code, depth, False)
            sku = plan.ids[code]
            return Facing(merged.get(sku, sku), depth, sku not in unrecognisable)

        rows = [[facing(*each) for each in row] for row in plan.facings()]
        products = [product_of(item, merged) for item in self.items]
        return check(rows, products, self.boxes, self.layout, frames=self.panorama.frames, occupied=self._occupied)

    def spot_of_item(self, index: int) -> Spot:
        """Return where an item is."""
        return Spot(self.items[index].photo, self.items[index].box, self._in_panorama(self.boxes[index]))

    def spot_of(self, box: ArrayLike) -> Spot | None:
        """Return where a box of the panorama is, or None if no photo shows it."""
        seen = self.panorama.to_photo(box)
        return seen and Spot(seen[0], [round(side) for side in seen[1]], self._in_panorama(box))

    def _in_panorama(self, box: ArrayLike) -> Box | None:
        return [round(side) for side in np.ravel(box).tolist()] if len(self.photos) > 1 else None


def product_of(item: ItemRow, merged: Mapping[int, int]) -> Product:
    """Return what is known of an item, with SKUs as their row ids."""
    sku_id = item.sku_id and merged.get(item.sku_id, item.sku_id)
    if item.corrected:
        return Product(sku_id, True, is_checked=True)
    confidences = {match.sku_id: match.confidence for match in matches_of(item, merged)}
    least = min(max(_NEAR_THE_BEST * max(confidences.values(), default=0), _LEAST), _PLAUSIBLE)
    if item.status == Status.MATCH:
        least = _PLAUSIBLE_BESIDE_A_MATCH
    return Product(sku_id, item.status == Status.MATCH, {sku for sku, own in confidences.items() if own >= least})
