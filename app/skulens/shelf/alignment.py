"""Sequence alignment: of a row's items with its planned facings, and of a shelf's rows with the planned rows."""

from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from skulens.shelf.rectangles import Floats

_TIE = 1e-9


class Costs(NamedTuple):
    """The costs of aligning n facings with m places, for a semi-global alignment.

    At each end, either some facings or some places may be left over at a cost of their own, but not both.
    """

    pair: Floats  # (n, m)
    drop_facing: Floats  # (n,)
    drop_place: Floats  # (m,)
    facing_ends: tuple[Floats, Floats]  # of leaving over each facing at the left end, and at the right
    place_ends: tuple[Floats, Floats]


class Alignment(NamedTuple):
    """The cheapest alignment. What lies outside the two ranges is left over at an end."""

    cost: float
    facings: range
    places: range
    steps: list[tuple[int | None, int | None]]  # each a facing and a place, from the left. One of them may be dropped


def align(costs: Costs) -> Alignment:
    """Return the cheapest alignment, by the Needleman-Wunsch algorithm."""
    count, places = costs.pair.shape
    dropped = _totals(costs.drop_place)
    table = np.empty((count + 1, places + 1))
    table[0], first_column = _totals(costs.place_ends[0]), _totals(costs.facing_ends[0])
    for i in range(count):
        row = table[i] + costs.drop_facing[i]
        row[0] = min(row[0], first_column[i + 1])
        np.minimum(row[1:], table[i, :-1] + costs.pair[i], out=row[1:])
        table[i + 1] = np.minimum.accumulate(row - dropped) + dropped

    ends = np.concatenate(
        [table[-1] + _totals(costs.place_ends[1][::-1])[::-1], table[:, -1] + _totals(costs.facing_ends[1][::-1])[::-1]]
    )
    best = int(ends.argmin())
    i, j = last = (count, best) if best <= places else (best - places - 1, places)
    steps = list[tuple[int | None, int | None]]()
    while i and (j or table[i, 0] < first_column[i] - _TIE):
        if table[i, j] >= table[i - 1, j] + costs.drop_facing[i - 1] - _TIE:  # of equal facings, the last is dropped
            steps.append((i := i - 1, None))
        elif table[i, j] >= table[i - 1, j - 1] + costs.pair[i - 1, j - 1] - _TIE:
            steps.append((i := i - 1, j := j - 1))
        else:
            steps.append((None, j := j - 1))
    return Alignment(float(ends[best]), range(i, last[0]), range(j, last[1]), steps[::-1])


def pair_rows(
    costs: Mapping[tuple[int, range], float], drop_planned: Floats, drop_seen: Floats, *, at_ends: float
) -> dict[int, range]:
    """Return the rows that each planned row is seen as, in the cheapest pairing that keeps both in their order.

    `costs` has that of each planned row with each seen row, or two, that it may be. Dropping a row above or below all
    the pairs costs only the share `at_ends`, as the photo or the plan may simply end there.
    """
    planned, seen = _totals(drop_planned), _totals(drop_seen)
    # The cheapest chain of pairs before each planned and each seen row, in which the last rows may be dropped.
    chains: dict[tuple[int, int], tuple[float, dict[int, range]]] = {}
    best: tuple[float, dict[int, range]] = np.inf, {}
    for i, j in np.ndindex(len(planned), len(seen)):
        options = [(float(at_ends * (planned[i] + seen[j])), dict[int, range]())]
        for rows in (range(j - 1, j), range(j - 2, j)):
            if (i - 1, rows) in costs:
                total, pairs = chains[i - 1, rows.start]
                options.append((total + costs[i - 1, rows], pairs | {i - 1: rows}))
                rest = at_ends * (planned[-1] - planned[i] + seen[-1] - seen[j])
                best = min(best, (options[-1][0] + rest, options[-1][1]), key=itemgetter(0))
        if i:
            options.append((chains[i - 1, j][0] + drop_planned[i - 1], chains[i - 1, j][1]))
        if j:
            options.append((chains[i, j - 1][0] + drop_seen[j - 1], chains[i, j - 1][1]))
        chains[i, j] = min(options, key=itemgetter(0))
    return best[1]


def _totals(costs: Floats) -> Floats:
    """Return the sums of the first 0, 1, ... of some costs."""
    return np.concatenate([[0], np.cumsum(costs)])
