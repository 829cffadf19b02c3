"""Checking a shelf against its planogram.

Each row is aligned with its plan, so one missing or added facing is one fault. That is done twice. The first pass lets
every row slide, to find which rows pair up and where the plan's two sides lie. The second holds each row to those
sides, so that a wrong block at the end of one row is taken neither for the next bay nor for being out of view.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from skulens.shelf import absences
from skulens.shelf.alignment import Alignment, Costs, align, pair_rows
from skulens.shelf.findings import Facing, Finding, Product, State, state_of
from skulens.shelf.layout import Layout
from skulens.shelf.places import Place, Row
from skulens.shelf.planes import as_boxes
from skulens.shelf.rectangles import Floats
from skulens.shelf.sides import Side, SlidRow, find_sides, room_beside

# A fault costs 1. The others say what the alignment prefers where no fault is certain.
_GUESSED, _PLAUSIBLE = 0.1, 0.45  # an unsure item that is probably, or possibly, the planned SKU
_ANOTHER = 0.7  # a sure product, where the plan has one that the catalogue lacks
_IN_SLOT, _OUT_OF_VIEW, _SLIDING, _NEXT_BAY = 0.1, 0.15, 0.4, 0.05
_PAST_THE_SIDE = 0.2  # a facing that is out of view, although the other rows end in view
_TIE_BREAK = 0.004
_OTHER_DEPTH = 0.3  # so that a stack which is one short lacks its top
_FREE_PLACE_EMPTY = 0.3
_UPPER, _DOUBTFUL = 0.8, 0.6  # the share of a fault for a pack on another, and for an unsure extra item
_ROW_PAIRED, _ROWS_MERGED = -0.5, 1.5
_ROW_UNSEEN = 0.6  # for each facing of a planned row that pairs with none
_ROW_AT_END = 0.25  # of the cost of dropping a row between two others

_TOUCHING = 0.25  # of an item's width. If a row ends this near the photo's edge, it may go on beyond
_MAX_ROWS = 60  # Boxes in more rows are no shelf, and would take long to align


@dataclass(frozen=True)
class Compliance:
    """A shelf against its plan. Items are named by their indices."""

    rows: list[list[Finding]]  # as the plan's
    extra: list[int]  # within the plan, and asked for by no position
    outside: list[int]  # beside, above or below the plan


def check(
    plan: Sequence[Sequence[Facing]],
    products: Sequence[Product],
    boxes: ArrayLike,
    layout: Layout,
    *,
    frames: ArrayLike,
    occupied: ArrayLike = (),
) -> Compliance:
    """Return the state of each planned facing, and the items that none asks for.

    `layout` is that of the products' `boxes`. `frames` are the boxes of the photos, and `occupied` those of places that
    have no item and yet hold something. All are in one system of coordinates.
    """
    if max(layout.rows, default=0) > _MAX_ROWS:
        return Compliance([[Finding(State.UNSURE)] * len(row) for row in plan], [], layout.order)
    return _Check(plan, products, as_boxes(boxes), as_boxes(frames), as_boxes(occupied)).run(layout)


def _pair_cost(facing: Facing, product: Product) -> float:
    if facing.sku is None or not (facing.is_recognisable or product.is_checked):
        return _GUESSED if product.sku in (None, facing.sku) else _ANOTHER if product.is_sure else _PLAUSIBLE
    state = state_of(facing, product)
    if state == State.UNSURE:
        return _GUESSED if product.sku == facing.sku else _PLAUSIBLE
    return float(state == State.WRONG)


class _Check:
    """One shelf, one plan, and what it costs to pair each item with each planned SKU."""

    def __init__(
        self,
        plan: Sequence[Sequence[Facing]],
        products: Sequence[Product],
        boxes: Floats,
        frames: Floats,
        occupied: Floats,
    ) -> None:
        self._plan, self._products, self._boxes, self._frames, self._occupied = plan, products, boxes, frames, occupied
        kinds = {facing._replace(depth=0) for row in plan for facing in row}
        self._costs = {kind: np.array([*(_pair_cost(kind, each) for each in products), _IN_SLOT]) for kind in kinds}
        self._extra_costs = np.array([*(1 if each.is_sure else _DOUBTFUL for each in products), 0])  # last, a slot's

    def run(self, layout: Layout) -> Compliance:
        by_row = [list(items) for _, items in groupby(layout.order, layout.rows.__getitem__)]
        seen = {range(i, i + 1): Row(own, [layout.depths[j] for j in own], self._boxes) for i, own in enumerate(by_row)}
        # An upper layer, or a bay whose shelves stand a little higher, may have been taken for a row of its own.
        seen |= {range(i, i + 2): Row.merged(by_row[i] + by_row[i + 1], self._boxes) for i in range(len(by_row) - 1)}
        places = {rows: row.with_slots() for rows, row in seen.items()}
        slid = {
            (i, rows): self._slide(i, places[rows]) for i in range(len(self._plan)) if self._plan[i] for rows in seen
        }
        costs = {
            key: each.alignment.cost + _ROW_PAIRED + _ROWS_MERGED * (len(key[1]) - 1) for key, each in slid.items()
        }
        drops = np.array([_ROW_UNSEEN * len(row) for row in self._plan]), np.array([float(len(own)) for own in by_row])
        pairs = pair_rows(costs, *drops, at_ends=_ROW_AT_END)
        sides = find_sides([slid[key] for key in pairs.items()], self._frames)

        paired = {i: seen[rows] for i, rows in pairs.items()}
        findings, extra = list[list[Finding]](), list[int]()
        for i in range(len(self._plan)):
            if i in paired:
                own, added = self._hold(i, paired[i], sides)
                extra += added
            else:
                own = absences.whole_row(self._plan[i], i, paired, sides, self._frames)
            findings.append([absences.verified(each, self._frames, self._occupied) for each in own])
        taken = sorted(number for rows in pairs.values() for number in rows)
        for number in set(range(taken[0], taken[-1])).difference(taken) if taken else ():
            extra += [i for i in by_row[number] if not any(side.excludes(self._boxes[i].tolist()) for side in sides)]
        placed, unplanned = {each.item for row in findings for each in row}, set(extra)
        outside = [i for i in layout.order if i not in placed and i not in unplanned]
        return Compliance(findings, [i for i in layout.order if i in unplanned], outside)

    def _align(self, row: int, places: list[Place], unseen: Floats, outside: Floats) -> Alignment:
        """Align a planned row with some places.

        For the left end and the right, `unseen` has the cost of each facing's being out of view there, and `outside`
        that of each place's being beside the plan. Either may be infinite.
        """
        facings, items = self._plan[row], np.array([-1 if each.item is None else each.item for each in places])
        depths, seen_depths = (np.array([each.depth for each in own]) for own in (facings, places))
        pair = np.array([self._costs[facing._replace(depth=0)][items] for facing in facings])
        pair += _OTHER_DEPTH * np.not_equal.outer(depths, seen_depths)
        lacking = np.where([each.sku is None for each in facings], _FREE_PLACE_EMPTY, np.where(depths, _UPPER, 1))
        extra = self._extra_costs[items]
        ends = tuple(np.minimum(unseen, lacking + _TIE_BREAK)), tuple(np.minimum(outside, extra))
        return align(Costs(pair, lacking, extra, *ends))

    def _slide(self, row: int, places: list[Place]) -> SlidRow:
        """Align a row whose ends are free."""
        alignment = self._align(row, places, np.full((2, 1), _OUT_OF_VIEW), np.full((2, 1), _SLIDING))
        met = [(self._plan[row][i], places[j].item) for i, j in alignment.steps if i is not None and j is not None]
        agreeing = sum(item is not None and self._products[item].sku == facing.sku for facing, item in met)
        return SlidRow(len(self._plan[row]), places, alignment, agreeing)

    def _hold(self, number: int, row: Row, sides: list[Side]) -> tuple[list[Finding], list[int]]:
        """Align a row within the plan's sides. Return its findings, and its extra items."""
        facings = self._plan[number]
        outermost = [(row.left, *row.places[0].box[1:]), (row.right - row.places[-1].box[2], *row.places[-1].box[1:])]
        rooms = [room_beside(box, end, self._frames) for end, box in enumerate(outermost)]
        reach = [row.left - rooms[0], row.right + rooms[1]]
        places = row.with_slots(*(reach[end] if side.x is None else side.x for end, side in enumerate(sides)))
        stacks = np.cumsum([0, *(each.depth == 0 for each in facings[:-1])])
        unseen = np.full((2, len(facings)), np.inf)
        for end, side in enumerate(sides):
            if side.x is None:
                unseen[end] = _OUT_OF_VIEW
            elif rooms[end] < _TOUCHING * row.width and not side.has_next_bay:
                unseen[end, stacks == stacks[-end]] = _PAST_THE_SIDE
        is_beside = np.array([[side.excludes(each.box) for each in places] for side in sides])
        alignment = self._align(number, places, unseen, np.where(is_beside, _NEXT_BAY, np.inf))

        place_of = {i: j for i, j in alignment.steps if i is not None and j is not None}
        findings, following = list[Finding](), alignment.places.start
        for i, facing in enumerate(facings):
            end = int(i >= alignment.facings.start)
            if i in place_of:
                (item, box, _), following = places[place_of[i]], place_of[i] + 1
                state = State.EMPTY if item is None else state_of(facing, self._products[item])
                findings.append(Finding(state, item, box, has_room=item is None))
            elif i not in alignment.facings and np.isfinite(unseen[end, i]):
                findings.append(Finding(State.NOT_VISIBLE))
            elif facing.depth and i + facing.depth in place_of:
                findings.append(absences.on_top(places[place_of[min(k for k in place_of if k > i)]].box, self._boxes))
            else:
                is_lone = all(facings[k].sku != facing.sku for k in place_of)  # so its width is not known
                findings.append(absences.between(places[:following], places[following:], reach, may_be_narrow=is_lone))
        used = {each.item for each in findings}
        inside = (
            place.item for place, is_outside in zip(places, is_beside[0] | is_beside[1], strict=True) if not is_outside
        )
        return findings, [item for item in inside if item is not None and item not in used]
