"""Gaps: the stretches of a shelf with room for a product, and none in it.

Boxes alone do not show a shelf, so a gap is only reported where the products around it prove that there is one:
between two stacks at the same level, or at the end of a row that the rows over and under it both run past.
"""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skulens.shelf.rectangles import LEVEL, Indices, Rectangles, misalignment

_ROOM = 0.8  # the least width of a gap, in widths of the products beside it
_END_ROOM = 0.9  # the same at the end of a row, where there is less evidence
_STEP = 0.2  # a step of this many heights of a stack may be the start of another bay
_NEARBY = 2  # stacks on either side, which tell how wide the missing product would be
_IN_THE_WAY = 0.2  # the share of a gap's height from which a box takes up room in it
_UPRIGHT_ROWS = 2  # so many other rows must be interrupted at the same place, for that to be an upright or a door frame


class _Stretch(NamedTuple):
    """A part of a shelf that may be a gap. It must have `needed` of free width, and `spacing` more around that."""

    left: float
    top: float
    right: float
    bottom: float
    needed: float
    spacing: float = 0


def find_gaps(boxes: Rectangles, rows: Indices, bases: Indices) -> tuple[Rectangles, Indices]:
    """Return the gaps among levelled boxes, in reading order, and the row of each.

    `bases` has the index of the lowest pack of each box's stack.
    """
    tops = boxes.top.copy()
    np.minimum.at(tops, bases, boxes.top)
    feet = np.unique(bases)
    feet = feet[np.argsort(boxes.x[feet], kind="stable")]
    stacks = Rectangles(boxes.left, tops, boxes.right, boxes.bottom)
    shelves = [feet[rows[feet] == row] for row in range(rows.max() + 1)]
    spaces = _Spaces(stacks, shelves)
    edges, gap_rows = [], []
    for row, shelf in enumerate(shelves):
        stretches = list(_between(boxes[shelf], stacks[shelf]))
        if 0 < row < len(shelves) - 1:
            stretches += _at_the_ends(stacks[shelf], stacks[shelves[row - 1]], stacks[shelves[row + 1]])
        for stretch in sorted(stretches):
            for left, right in _free_parts(stretch, boxes):
                if right - left - spaces.upright_width(left, right, row) >= stretch.needed:
                    edges.append((left, stretch.top, right, stretch.bottom))
                    gap_rows.append(row)
    return Rectangles(*np.reshape(edges, (-1, 4)).T), np.array(gap_rows, np.intp)


def _between(feet: Rectangles, stacks: Rectangles) -> Iterator[_Stretch]:
    """Yield the wide stretches between neighbours of a row that are on the same shelf."""
    spaces = stacks.left[1:] - stacks.right[:-1]
    # Hanging packs are spaced out, and the boxes of slanted packs overlap.
    spacing = np.sort(spaces)[(len(spaces) - 1) // 3] if len(spaces) > 2 else 0
    is_level = misalignment(feet[:-1], feet[1:]) < LEVEL
    for i in np.flatnonzero(is_level & (spaces > 0.3 * np.minimum(stacks.width[1:], stacks.width[:-1]))).tolist():
        width = _product_width(stacks, i, i + 1)
        margins = 2 * min(max(spacing, -0.15 * width), width / 2)
        if spaces[i] >= _ROOM * width + margins:
            top, bottom = stacks.top[i : i + 2].max(), stacks.bottom[i : i + 2].min()
            yield _Stretch(
                stacks.right[i], top, stacks.left[i + 1], bottom, _ROOM * width + min(margins, 0), max(margins, 0)
            )


def _at_the_ends(stacks: Rectangles, over: Rectangles, under: Rectangles) -> Iterator[_Stretch]:
    """Yield the stretches past the ends of a row, as far as the shelves over it and under it are both seen to go on."""
    last = len(stacks) - 1
    left = max(_reach(over, stacks.left[0], -1), _reach(under, stacks.left[0], -1))
    right = min(_reach(over, stacks.right[last], 1), _reach(under, stacks.right[last], 1))
    for i, start, end in ((0, left, stacks.left[0]), (last, stacks.right[last], right)):
        if end > start:
            yield _Stretch(start, stacks.top[i], end, stacks.bottom[i], _END_ROOM * _product_width(stacks, i, i))


def _reach(stacks: Rectangles, x: float, direction: int) -> float:
    """Return how far a row goes on from `x`, to the left (-1) or the right (1), without a break or a step."""
    near, far = (stacks.left, stacks.right) if direction > 0 else (stacks.right, stacks.left)
    previous = None
    for i in np.flatnonzero(direction * (far - x) > -stacks.width / 2)[::direction]:
        is_break = direction * (near[i] - x) > stacks.width[i] / 2
        is_step = previous is not None and abs(stacks.bottom[i] - stacks.bottom[previous]) > _STEP * stacks.height[i]
        if is_break or is_step:
            break
        x, previous = direction * max(direction * x, direction * far[i]), i
    return x


def _product_width(stacks: Rectangles, first: int, last: int) -> float:
    """Return the width of the narrowest product that is likely to belong beside these stacks.

    The stacks further on count too, as one that is half hidden or cut off by the photo's edge looks narrow.
    """
    nearby = stacks.width[max(0, first - _NEARBY) : last + _NEARBY + 1]
    return float(max(min(stacks.width[first], stacks.width[last]), 0.85 * statistics.median(nearby.tolist())))


def _free_parts(stretch: _Stretch, boxes: Rectangles) -> Iterator[tuple[float, float]]:
    """Yield the left and right of each wide part of a stretch that no box of any row is in."""
    covered = np.minimum(boxes.bottom, stretch.bottom) - np.maximum(boxes.top, stretch.top)
    in_the_way = covered > _IN_THE_WAY * np.minimum(boxes.height, stretch.bottom - stretch.top)
    inside = np.flatnonzero(in_the_way & (boxes.right > stretch.left) & (boxes.left < stretch.right))
    inside = inside[np.argsort(boxes.left[inside])]
    lefts = np.maximum.accumulate([stretch.left, *boxes.right[inside]])
    for left, right in zip(lefts, [*boxes.left[inside], stretch.right], strict=True):
        if right - left >= stretch.needed + stretch.spacing:
            yield left, right


class _Spaces:
    """The spaces between the stacks of every row, which show where an upright or a door's frame parts them all."""

    def __init__(self, stacks: Rectangles, shelves: list[Indices]) -> None:
        self._lefts = stacks.right[np.concatenate([shelf[:-1] for shelf in shelves])]
        self._rights = stacks.left[np.concatenate([shelf[1:] for shelf in shelves])]
        self._rows = np.repeat(np.arange(len(shelves)), [len(shelf) - 1 for shelf in shelves])
        self._ends = stacks.x[np.array([(shelf[0], shelf[-1]) for shelf in shelves])]

    def upright_width(self, left: float, right: float, row: int) -> float:
        """Return how much of a stretch is also free in each other row that runs past it, and so is no shelf at all."""
        crossing = (self._ends[:, 0] < left) & (self._ends[:, 1] > right)
        crossing[row] = False
        if crossing.sum() < _UPRIGHT_ROWS:
            return 0.0
        widest = np.zeros(len(crossing))
        np.maximum.at(widest, self._rows, np.minimum(self._rights, right) - np.maximum(self._lefts, left))
        return float(widest[crossing].min())
