"""Rows: which shelf each pack belongs to, counted from the top.

Stacks that stand side by side at one level form a *run*, and runs are gathered into rows, the widest first. Where the
next bay has its shelves at other heights, each of them joins the row beside it. A shelf that finds all such rows taken
becomes a row of its own, so two shelves that lie above each other never share a number.
"""

import numpy as np

from skulens.shelf.rectangles import (
    LEVEL,
    NONE,
    Floats,
    Indices,
    Rectangles,
    beneath,
    misalignment,
    nearest,
    neighbours,
    shared_height,
    shared_width,
)
from skulens.shelf.stacks import find_bases, find_supports

_STRAY = 2  # so few stacks may be pushed back, or have something hidden under them, and be on no shelf of their own
_STRAY_RISE = 0.85  # how far over a row's shelf they may float, in heights of its taller stacks
_STRAY_REACH = 0.15  # how near to another row such stacks must be to join it, in their heights
_LAYER_PITCH = 0.6  # of the usual distance between shelves
_LAYER_WIDTH = 0.7  # of the row beneath


def find_rows(boxes: Rectangles) -> Indices:
    """Return the row of each levelled box, from 0 at the top."""
    bases, stack_of = np.unique(find_bases(find_supports(boxes))[0], return_inverse=True)
    feet = boxes[bases]
    tops = feet.top.copy()
    np.minimum.at(tops, stack_of, boxes.top)
    stacks = Rectangles(feet.left, tops, feet.right, feet.bottom)
    rows = _Rows(stacks)
    for run in _runs(feet):
        rows.place(run)
    numbers = _merge_strays(stacks, _merge_layers(stacks, rows.numbers()))
    return np.unique(numbers, return_inverse=True)[1][stack_of]


def _runs(feet: Rectangles) -> list[Indices]:
    """Return the runs of stacks that stand side by side at one level, each from the left, the widest first."""
    left, right = neighbours(feet)
    linked = (left != NONE) & (right[left] == np.arange(len(feet))) & (misalignment(feet, feet[left]) < LEVEL)
    first = find_bases(np.where(linked, left, NONE))[0]
    order = np.lexsort((feet.x, first))
    runs = np.split(order, np.flatnonzero(np.diff(first[order])) + 1)
    return sorted(runs, key=lambda run: -feet.width[run].sum())


class _Rows:
    """The rows that have been gathered so far. Arrays over rows are in the order in which the rows were begun."""

    def __init__(self, stacks: Rectangles) -> None:
        self._stacks = stacks
        self._row_of = np.full(len(stacks), NONE)
        self._levels = np.empty(0)  # rows are numbered in the order of these
        self._outlines = np.empty((len(stacks), 3))  # each row's left, its right, and the height of its taller stacks

    def numbers(self) -> Indices:
        """Return the row of each stack, from 0 at the top."""
        numbers: Indices = np.argsort(np.argsort(self._levels, kind="stable"))[self._row_of]
        return numbers

    def place(self, run: Indices) -> None:
        """Add a run to the row that it continues, or to a new row."""
        own, levels = self._stacks[run], self._levels
        mine, near, covered = self._compare(own)
        step = np.abs(mine.bottom - near.bottom)
        beside = shared_height(mine, near)
        is_higher = mine.y < near.y
        collides = (covered > 0.25) & (beside < 0.5)
        floor = levels[collides & is_higher].min(initial=np.inf)
        ceiling = levels[collides & ~is_higher].max(initial=-np.inf)
        options = (beside > 0.2) & (ceiling < levels) & (levels < floor)
        if len(run) <= _STRAY:
            left, right, tall = self._outlines[: len(levels)].T
            is_among = (mine.y < near.bottom) & (near.bottom - mine.bottom < _STRAY_RISE * tall)
            options |= is_among & (left < mine.x) & (mine.x < right)
        if options.any():
            row = np.where(options, step, np.inf).argmin()
        else:
            row = np.intp(len(levels))
            self._levels = np.append(levels, np.clip(np.median(own.bottom), ceiling + 1e-6, floor - 1e-6))
        self._row_of[run] = row
        members = self._stacks[self._row_of == row]
        tall = np.sort(members.height)[int(0.9 * (len(members) - 1))]
        self._outlines[row] = members.left.min(), members.right.max(), tall

    def _compare(self, run: Rectangles) -> tuple[Rectangles, Rectangles, Floats]:
        """Compare a run with each row, along the shelf alone.

        Return the stack of the run and that of the row which are nearest to each other, and the share of the run's
        width that the row lies over or under.
        """
        placed = np.flatnonzero(self._row_of != NONE)
        others, rows, count = self._stacks[placed], self._row_of[placed], len(self._levels)
        facing = run[np.searchsorted((run.x[1:] + run.x[:-1]) / 2, others.x)]
        shared = shared_width(facing, others)
        best = nearest(count, rows, np.arange(len(placed)), -shared)
        covered = np.bincount(rows, (shared > 0.5) * others.width, count) / run.width.sum()
        return facing[best], others[best], covered


def _merge_layers(stacks: Rectangles, rows: Indices) -> Indices:
    """Merge each row that is only an upper layer on a part of the next one, such as trays on trays.

    Such a row is narrower than the one under it, and far closer to it than shelves are to each other in this photo.
    """
    below = beneath(stacks)
    over_another = (below != NONE) & (rows[below] > rows)
    over_the_next = over_another & (rows[below] == rows + 1)
    if not over_the_next.any():
        return rows
    pitch = stacks.bottom[below] - stacks.bottom
    is_close = over_another & (pitch < _LAYER_PITCH * np.median(pitch[over_the_next]))
    rows = rows.copy()
    for row in range(rows.max(), -1, -1):
        own = rows == row
        if (own & is_close).sum() > (own & over_another).sum() / 2:
            lower = np.bincount(rows[below[own & is_close]]).argmax()
            if stacks.width[own].sum() < _LAYER_WIDTH * stacks.width[rows == lower].sum():
                rows[own] = lower
    return rows


def _merge_strays(stacks: Rectangles, rows: Indices) -> Indices:
    """Merge each row of very few stacks into a longer row that it touches, as it would shift all later numbers."""
    sizes = np.bincount(rows)
    is_long = sizes[rows] > 2 * _STRAY
    merged = rows.copy()
    for row in np.flatnonzero((sizes > 0) & (sizes <= _STRAY) & is_long.any()):
        own, others = stacks[np.flatnonzero(rows == row)[:, None]], stacks[is_long]
        closeness = np.where(shared_width(own, others) > 0, shared_height(own, others), -np.inf).max(axis=0)
        if closeness.max() > -_STRAY_REACH:
            merged[rows == row] = rows[is_long][closeness.argmax()]
    return merged
