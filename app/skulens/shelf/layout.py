"""The layout of a photo's products: their rows, their reading order and the gaps between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skulens.shelf.gaps import find_gaps
from skulens.shelf.rectangles import Floats, Indices, Rectangles, beneath
from skulens.shelf.rows import find_rows
from skulens.shelf.slant import estimate_slant
from skulens.shelf.stacks import find_bases


@dataclass(frozen=True)
class Gap:
    """An empty stretch of one shelf, with room for one product or more. `box` is x, y, width and height in pixels."""

    box: tuple[float, float, float, float]
    row: int


@dataclass(frozen=True)
class Layout:
    """Where some boxes stand.

    `order` has their indices in reading order. `rows` and `positions` have one number, from 1, for each box as it was
    given, and `depths` says how many packs lie under it. `gaps` are in reading order too.
    """

    order: list[int]
    rows: list[int]
    positions: list[int]
    gaps: list[Gap]
    depths: list[int]


def arrange(boxes: ArrayLike, size: tuple[int, int], occupied: ArrayLike = ()) -> Layout:
    """Return the layout of boxes, given as (n, 4) x, y, width and height, on a photo of this width and height.

    Rows count shelves from the top, and positions count a row's packs from the left. All packs of a stack are in one
    row, and take consecutive positions from the top of the stack down. The order of the boxes does not matter.

    `occupied` has boxes of places that hold something other than these products, as `skulens.vision.clutter` finds
    them. They are no gaps. Raises `ValueError` for a box that is not finite or has no area.
    """
    given = _corners(boxes)
    if not len(given):
        return Layout([], [], [], [], [])
    canonical = np.lexsort(given.T)
    low, high = given[:, :2].min(axis=0), given[:, 2:].max(axis=0)
    centre, unit = np.tile((low + high) / 2, 2), (high - low).max() / 2
    seen = Rectangles(*((given[canonical] - centre) / unit).T)

    slant = estimate_slant(seen)
    levelled = slant.level(seen)
    rows = find_rows(levelled)
    reading, bases, depths = reading_order(levelled, rows)
    positions = np.arange(len(rows)) - np.searchsorted(rows[reading], rows[reading])

    empty, empty_rows = find_gaps(levelled, rows, bases)
    corners = (slant.restore(empty).corners() * unit + centre).clip(0, np.tile(size, 2))
    is_free = _covered_share(corners, _corners(occupied)) < 0.5
    sized = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).round(1)
    is_free &= (sized[:, 2:] > 0).all(axis=1)
    gaps = [Gap(tuple(sized[i].tolist()), int(empty_rows[i]) + 1) for i in np.flatnonzero(is_free)]

    order = canonical[reading]
    as_given = np.argsort(order)
    numbers = (rows[reading][as_given] + 1).tolist(), (positions[as_given] + 1).tolist()
    return Layout(order.tolist(), *numbers, gaps, depths[reading][as_given].tolist())


def reading_order(boxes: Rectangles, rows: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the indices of boxes in reading order, and for each box its stack's lowest pack and its depth."""
    bases, depths = find_bases(beneath(boxes, rows))
    return np.lexsort((boxes.x, -depths, bases, boxes.x[bases], rows)), bases, depths


def _corners(boxes: ArrayLike) -> Floats:
    """Check some boxes, and return their left, top, right and bottom, with shape (n, 4)."""
    sized = np.asarray(boxes, np.float64).reshape(-1, 4)
    if not (np.isfinite(sized).all() and (sized[:, 2:] > 0).all()):
        raise ValueError("Each box must be finite, with a width and a height above 0.")
    return np.hstack([sized[:, :2], sized[:, :2] + sized[:, 2:]])


def _covered_share(places: Floats, covers: Floats) -> Floats:
    """Return the share of each place's area that lies under some covers. Both are given by their corners."""
    shared = np.minimum(places[:, None, 2:], covers[:, 2:]) - np.maximum(places[:, None, :2], covers[:, :2])
    areas = (places[:, 2:] - places[:, :2]).prod(axis=1)
    share: Floats = shared.clip(min=0).prod(axis=2).sum(axis=1) / areas.clip(min=1e-9)
    return share
