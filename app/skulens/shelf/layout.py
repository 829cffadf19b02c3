"""The layout of a photo's products: their rows, their reading order and the gaps between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skulens.shelf.gaps import find_gaps
from skulens.shelf.rectangles import Rectangles, beneath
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
    given. `gaps` are in reading order too.
    """

    order: list[int]
    rows: list[int]
    positions: list[int]
    gaps: list[Gap]


def arrange(boxes: ArrayLike, size: tuple[int, int]) -> Layout:
    """Return the layout of boxes, given as (n, 4) x, y, width and height, on a photo of this width and height.

    Rows count shelves from the top, and positions count a row's packs from the left. All packs of a stack are in one
    row, and take consecutive positions from the top of the stack down. The order of the boxes does not matter. Raises
    `ValueError` for a box that is not finite or has no area.
    """
    given = np.asarray(boxes, np.float64).reshape(-1, 4)
    if not (np.isfinite(given).all() and (given[:, 2:] > 0).all()):
        raise ValueError("Each box must be finite, with a width and a height above 0.")
    if not len(given):
        return Layout([], [], [], [])
    canonical = np.lexsort(given.T)
    corners = np.hstack([given[:, :2], given[:, :2] + given[:, 2:]])[canonical]
    low, high = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    centre, unit = np.tile((low + high) / 2, 2), (high - low).max() / 2
    seen = Rectangles(*((corners - centre) / unit).T)

    slant = estimate_slant(seen)
    levelled = slant.level(seen)
    rows = find_rows(levelled)
    bases, depths = find_bases(beneath(levelled, rows))
    reading = np.lexsort((levelled.x, -depths, bases, levelled.x[bases], rows))
    positions = np.arange(len(rows)) - np.searchsorted(rows[reading], rows[reading])

    empty, empty_rows = find_gaps(levelled, rows, depths == 0)
    empty = slant.restore(empty)
    edges = np.column_stack([empty.left, empty.top, empty.right, empty.bottom]) * unit + centre
    edges = edges.clip(0, np.tile(size, 2)).round(1).tolist()
    gaps = [
        Gap((left, top, round(right - left, 1), round(bottom - top, 1)), row + 1)
        for (left, top, right, bottom), row in zip(edges, empty_rows.tolist(), strict=True)
    ]
    order = canonical[reading]
    as_given = np.argsort(order)
    return Layout(order.tolist(), (rows[reading][as_given] + 1).tolist(), (positions[as_given] + 1).tolist(), gaps)
