"""Where a plan's left and right lie on the photos, and whether the next bay is in view beyond them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skulens.shelf.alignment import Alignment
from skulens.shelf.places import Box, Place
from skulens.shelf.rectangles import Floats

LEFT, RIGHT = ENDS = 0, 1

_CUT_OFF = 0.0625  # of an item's width, from the photo's edge
_NEXT_BAY_ITEMS = 3  # beside the plan. Fewer are extra, unless the photo's edge cuts one off
_MIN_RESEMBLANCE = 0.15  # the share of pairs that agree. With fewer, sliding says nothing of where the plan lies


class Side(NamedTuple):
    """The left or the right of the plan."""

    end: int
    x: float | None  # None if it lies beyond the photos
    has_next_bay: bool = False

    def excludes(self, box: Box) -> bool:
        """Return whether a box belongs to the next bay on this side."""
        return self.has_next_bay and self.x is not None and (box[0] + box[2] / 2 > self.x) == self.end


class SlidRow(NamedTuple):
    """A row that was free to slide along its plan."""

    facings: int  # that the plan has
    places: list[Place]
    alignment: Alignment
    agreeing: int  # the items whose best guess is the SKU that they met


def find_sides(rows: Sequence[SlidRow], frames: Floats) -> list[Side]:
    """Return the plan's left and right, by a vote in which each row counts as much as it resembles its plan."""
    weights = [row.agreeing for row in rows]
    if sum(weights) <= _MIN_RESEMBLANCE * sum(min(row.facings, len(row.places)) for row in rows):
        edges = [x for row in rows for _, (left, _, width, _), _ in row.places for x in (left, left + width)] or [0]
        return [Side(LEFT, min(edges)), Side(RIGHT, max(edges))]
    outwards = np.quantile(list(map(_reach, rows)), 0.55, axis=0, weights=weights, method="inverted_cdf")
    sides = []
    for end, x in zip(ENDS, (outwards * [-1, 1]).tolist(), strict=True):
        side = Side(end, x if np.isfinite(x) else None, has_next_bay=True)
        left_over = [
            place.box
            for _, places, alignment, _ in rows
            for place in (places[alignment.places.stop :] if end == RIGHT else places[: alignment.places.start])
            if place.item is not None and side.excludes(place.box)
        ]
        is_cut_off = any(room_beside(box, end, frames) < _CUT_OFF * box[2] for box in left_over)
        sides.append(side._replace(has_next_bay=is_cut_off or len(left_over) >= _NEXT_BAY_ITEMS))
    return sides


def room_beside(box: Box, end: int, frames: Floats) -> float:
    """Return how far the photos go on to the left or the right of a box."""
    x, y, width, height = box
    is_level = np.abs(frames[:, 1] + frames[:, 3] / 2 - y - height / 2) <= frames[:, 3] / 2
    left, _, frame_width, _ = frames[is_level].T
    return float((left + frame_width - x - width if end == RIGHT else x - left).max(initial=0))


def _reach(row: SlidRow) -> tuple[float, float]:
    """Return how far a row puts its plan to the left, negated, and to the right. Past its own end is infinite."""
    inside, facings = [row.places[i] for i in row.alignment.places] or row.places, row.alignment.facings
    left, right = inside[0].box[0], inside[-1].box[0] + inside[-1].box[2]
    return np.inf if facings.start else -left, np.inf if facings.stop < row.facings else right
