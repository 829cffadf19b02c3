"""Rows: which shelf each pack belongs to, counted from the top."""

from dataclasses import dataclass

import numpy as np

from skulens.shelf.rectangles import NONE, Indices, Rectangles, misalignment, neighbours, shared_height, shared_width
from skulens.shelf.stacks import find_bases, find_supports

_LEVEL = 0.3  # the most that neighbours on one shelf are misaligned, in their heights
_STRAY = 2  # a run of up to this many stacks may be no shelf of its own


@dataclass
class _Row:
    level: float  # rows are numbered in the order of this
    stacks: Indices


def find_rows(boxes: Rectangles) -> Indices:
    """Return the row of each levelled box, from 0 at the top."""
    bases, stack_of = np.unique(find_bases(find_supports(boxes))[0], return_inverse=True)
    feet = boxes[bases]
    tops = feet.top.copy()
    np.minimum.at(tops, stack_of, boxes.top)
    stacks = Rectangles(feet.left, tops, feet.right, feet.bottom)
    rows: list[_Row] = []
    for run in _runs(feet):
        _place(run, rows, stacks)
    numbers = np.empty(len(stacks), np.intp)
    for number, row in enumerate(sorted(rows, key=lambda row: row.level)):
        numbers[row.stacks] = number
    return numbers[stack_of]


def _runs(feet: Rectangles) -> list[Indices]:
    """Return the runs of stacks that stand side by side at one level, the widest first."""
    left, right = neighbours(feet)
    linked = (left != NONE) & (right[left] == np.arange(len(feet))) & (misalignment(feet, feet[left]) < _LEVEL)
    first = find_bases(np.where(linked, left, NONE))[0]
    runs = [np.flatnonzero(first == each) for each in np.unique(first)]
    return sorted(runs, key=lambda run: -feet.width[run].sum())


def _place(run: Indices, rows: list[_Row], stacks: Rectangles) -> None:
    """Add a run to the row that it continues, or to a new row."""
    own = stacks[run[:, None]]
    level = float(np.median(own.bottom))
    floor, ceiling = np.inf, -np.inf
    options = []
    for row in rows:
        others = stacks[row.stacks]
        shared = shared_width(own, others)
        i, j = np.unravel_index(shared.argmax(), shared.shape)
        near, mine = stacks[row.stacks[[j]]], stacks[run[[i]]]
        if len(run) <= _STRAY and others.left.min() < mine.x[0] < others.right.max():
            top = np.quantile(others.top - others.bottom, 0.1) + near.bottom[0]
            if top < mine.bottom[0] and mine.y[0] < near.bottom[0]:
                row.stacks = np.append(row.stacks, run)
                return
        if (shared.max(axis=1) > 0.5).mean() > 0.25 and shared_height(mine, near)[0] < 0.5:
            if mine.y[0] < near.y[0]:
                floor = min(floor, row.level)
            else:
                ceiling = max(ceiling, row.level)
        elif shared_height(mine, near)[0] > 0.2:
            options.append((abs(mine.bottom[0] - near.bottom[0]), row))
    options = [option for option in options if ceiling < option[1].level < floor]
    if options:
        row = min(options, key=lambda option: option[0])[1]
        row.stacks = np.append(row.stacks, run)
    else:
        rows.append(_Row(float(np.clip(level, ceiling + 1e-6, floor - 1e-6)), run))
