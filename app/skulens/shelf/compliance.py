"""Checking a shelf against its planogram.

Each row is aligned with its plan, so one missing or added facing is one fault. That is done twice. The first pass lets
every row slide, to find which rows pair up and where the plan's two sides lie. The second holds each row to those
sides, so that a wrong block at the end of one row is taken neither for the next bay nor for being out of view.
"""

import enum
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skulens.shelf.alignment import Alignment, Costs, align, pair_rows
from skulens.shelf.layout import Layout
from skulens.shelf.places import Box, Place, Row
from skulens.shelf.planes import areas, as_boxes, shared_areas
from skulens.shelf.rectangles import Floats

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
_ROW_AT_END = 0.25  # of the cost of dropping a row between two others

_TOUCHING = 0.25  # of an item's width. If a row ends this near the photo's edge, it may go on beyond
_NARROW = 0.3  # of an item's width: the least space that could hide a pack which shows its side
_IN_THE_WAY = 0.05  # of a place's area
_NEXT_BAY_ITEMS = 3  # beside the plan. Fewer are extra, unless the photo's edge cuts one off
_MAX_ROWS = 60  # Boxes in more rows are no shelf, and would take long to align
_MIN_RESEMBLANCE = 0.15  # the share of pairs that agree. With fewer, sliding says nothing of where the plan lies


class State(enum.StrEnum):
    """What stands at a planned position."""

    OK = "ok"
    EMPTY = "empty"
    WRONG = "wrong"
    UNSURE = "unsure"
    NOT_VISIBLE = "not_visible"


class Facing(NamedTuple):
    """One pack that a plan asks for. A row lists them in reading order."""

    sku: Hashable | None  # None for a place that any product may take
    depth: int = 0  # how many lie under it
    is_recognisable: bool = True


class Product(NamedTuple):
    """What is known of one item."""

    sku: Hashable | None  # the best guess
    is_sure: bool  # that it is `sku`, or with None that it is no product of the catalogue
    plausible: Collection[Hashable] = ()  # the SKUs that it may be. Even a match may be its planned look-alike
    is_checked: bool = False  # by a person, so that it needs no picture in the catalogue


class Finding(NamedTuple):
    """The state of one planned facing."""

    state: State
    item: int | None = None
    box: Box | None = None  # of its item, or of the place to fill
    has_room: bool = False  # whether that place is seen to hold no item


@dataclass(frozen=True)
class Compliance:
    """A shelf against its plan. Items are named by their indices."""

    rows: list[list[Finding]]  # as the plan's
    extra: list[int]  # within the plan, and asked for by no position
    outside: list[int]  # beside, above or below the plan


class _Side(NamedTuple):
    """The left or the right of the plan."""

    x: float | None  # None if it lies beyond the photos
    has_next_bay: bool = False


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


def state_of(facing: Facing, product: Product) -> State:
    """Return the state of a position at which a product stands."""
    if facing.sku is None or (product.is_sure and product.sku == facing.sku):
        return State.OK
    if product.is_checked:
        return State.WRONG
    may_be_right = product.sku == facing.sku or facing.sku in product.plausible
    return State.UNSURE if may_be_right or not facing.is_recognisable else State.WRONG


def _pair_cost(facing: Facing, product: Product) -> float:
    if facing.sku is None or not (facing.is_recognisable or product.is_checked):
        return _GUESSED if product.sku in (None, facing.sku) else _ANOTHER if product.is_sure else _PLAUSIBLE
    state = state_of(facing, product)
    if state == State.UNSURE:
        return _GUESSED if product.sku == facing.sku else _PLAUSIBLE
    return float(state == State.WRONG)


class _Check:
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
        costs = {key: each.cost + _ROW_PAIRED + _ROWS_MERGED * (len(key[1]) - 1) for key, each in slid.items()}
        drops = np.array([0.6 * len(row) for row in self._plan]), np.array([float(len(own)) for own in by_row])
        pairs = pair_rows(costs, *drops, at_ends=_ROW_AT_END)
        sides = self._find_sides([(i, places[rows], slid[i, rows]) for i, rows in pairs.items()])

        paired = {i: seen[rows] for i, rows in pairs.items()}
        findings, extra = list[list[Finding]](), list[int]()
        for i in range(len(self._plan)):
            own, added = self._hold(i, paired[i], sides) if i in paired else (self._unseen_row(i, paired, sides), [])
            findings.append([self._verify(each) for each in own])
            extra += added
        taken = sorted(number for rows in pairs.values() for number in rows)
        for number in set(range(taken[0], taken[-1])).difference(taken) if taken else ():
            extra += [i for i in by_row[number] if not any(_lies_beyond(self._boxes[i], sides, end) for end in (0, 1))]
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

    def _slide(self, row: int, places: list[Place]) -> Alignment:
        return self._align(row, places, np.full((2, 1), _OUT_OF_VIEW), np.full((2, 1), _SLIDING))

    def _find_sides(self, slid: list[tuple[int, list[Place], Alignment]]) -> list[_Side]:
        """Return the plan's left and right, by a vote in which each row counts as much as it resembles its plan."""
        votes, weights, pairs = [], [], 0
        for row, places, alignment in slid:
            facings = self._plan[row]
            met = [(facings[i], places[j].item) for i, j in alignment.steps if i is not None and j is not None]
            weights.append(sum(item is not None and self._products[item].sku == facing.sku for facing, item in met))
            pairs += min(len(facings), len(places))
            inside = [places[j].box for j in alignment.places] or [each.box for each in places]
            left = -np.inf if alignment.facings.start else inside[0][0]
            votes.append((-left, np.inf if alignment.facings.stop < len(facings) else inside[-1][0] + inside[-1][2]))
        if sum(weights) <= _MIN_RESEMBLANCE * pairs:
            edges = [(each.box[0], each.box[0] + each.box[2]) for _, places, _ in slid for each in places] or [(0, 0)]
            return [_Side(float(np.min(edges))), _Side(float(np.max(edges)))]
        left, right = np.quantile(votes, 0.55, axis=0, weights=weights, method="inverted_cdf").tolist()
        sides = [_Side(x if np.isfinite(x) else None) for x in (-left, right)]
        for end, side in enumerate(sides):
            left_over = [
                place.box
                for _, places, alignment in slid
                for place in (places[alignment.places.stop :] if end else places[: alignment.places.start])
                if place.item is not None
                and _lies_beyond(place.box, [each._replace(has_next_bay=True) for each in sides], end)
            ]
            is_cut_off = any(self._room(box, end) < _TOUCHING / 4 * box[2] for box in left_over)
            sides[end] = side._replace(has_next_bay=is_cut_off or len(left_over) >= _NEXT_BAY_ITEMS)
        return sides

    def _hold(self, number: int, row: Row, sides: list[_Side]) -> tuple[list[Finding], list[int]]:
        """Align a row within the plan's sides. Return its findings, and its extra items."""
        facings = self._plan[number]
        outermost = [(row.left, *row.places[0].box[1:]), (row.right - row.places[-1].box[2], *row.places[-1].box[1:])]
        rooms = [self._room(box, end) for end, box in enumerate(outermost)]
        reach = [row.left - rooms[0], row.right + rooms[1]]
        places = row.with_slots(*(reach[end] if side.x is None else side.x for end, side in enumerate(sides)))
        stacks = np.cumsum([0, *(each.depth == 0 for each in facings[:-1])])
        unseen = np.full((2, len(facings)), np.inf)
        for end, side in enumerate(sides):
            if side.x is None:
                unseen[end] = _OUT_OF_VIEW
            elif rooms[end] < _TOUCHING * row.width and not side.has_next_bay:
                unseen[end, stacks == stacks[-end]] = _PAST_THE_SIDE
        is_beside = np.array([[_lies_beyond(each.box, sides, end) for each in places] for end in (0, 1)])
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
                findings.append(self._lacking_on_top(places[place_of[min(k for k in place_of if k > i)]].box))
            else:
                is_lone = all(facings[k].sku != facing.sku for k in place_of)  # so its width is not known
                findings.append(_lacking_between(places[:following], places[following:], reach, may_be_narrow=is_lone))
        used = {each.item for each in findings}
        inside = (place.item for place, is_outside in zip(places, is_beside.any(axis=0), strict=True) if not is_outside)
        return findings, [item for item in inside if item is not None and item not in used]

    def _lacking_on_top(self, below: Box) -> Finding:
        """Return the finding for a pack that a stack lacks. With no room for it, it may be in the box below."""
        x, y, width, height = below
        box = x, y - height, width, height
        if shared_areas(as_boxes(box), self._boxes).sum() > _IN_THE_WAY * width * height:
            return Finding(State.UNSURE, None, (x, y - height / 8, width, height / 4))
        return Finding(State.EMPTY, None, box, has_room=True)

    def _unseen_row(self, number: int, paired: dict[int, Row], sides: list[_Side]) -> list[Finding]:
        """Return the findings of a planned row that has no items.

        It is empty only if the rows around it leave room for it. Beyond the first or the last row, it may as well be
        out of view as empty.
        """
        count = len(self._plan[number])
        above, below = (
            max((i for i in paired if i < number), default=None),
            min((i for i in paired if i > number), default=None),
        )
        if above is None or below is None:
            if not paired:
                return [Finding(State.UNSURE)] * count
            nearest = min(paired, key=lambda i: abs(i - number))
            row, top, bottom = (
                paired[nearest],
                self._frames[:, 1].min(),
                (self._frames[:, 1] + self._frames[:, 3]).max(),
            )
            room = row.top - top if above is None else bottom - row.bottom
            return [
                Finding(State.UNSURE if room > 1.2 * row.height * abs(nearest - number) else State.NOT_VISIBLE)
            ] * count
        upper, lower = paired[above], paired[below]
        height = (lower.top - upper.bottom) / (below - above - 1)
        if height < 0.7 * min(upper.height, lower.height) or any(side.x is None for side in sides):
            return [Finding(State.UNSURE)] * count
        left, right = (side.x or 0 for side in sides)
        columns = np.cumsum([0, *(facing.depth == 0 for facing in self._plan[number])]).tolist()
        top, width = upper.bottom + height * (number - above - 0.85), (right - left) / max(columns[-1], 1)
        return [Finding(State.EMPTY, None, (left + i * width, top, width, 0.7 * height), True) for i in columns[:-1]]

    def _verify(self, finding: Finding) -> Finding:
        """Return an empty position as not visible if no photo shows it, and as unsure if it holds something."""
        if not (finding.has_room and finding.box):
            return finding
        box = as_boxes(finding.box)
        if shared_areas(box, self._frames).sum() < areas(box)[0] / 2:
            return Finding(State.NOT_VISIBLE)
        is_occupied = shared_areas(box, self._occupied).sum() >= areas(box)[0] / 2
        return Finding(State.UNSURE, None, finding.box) if is_occupied else finding

    def _room(self, box: Sequence[float], end: int) -> float:
        """Return how far the photos go on to the left (0) or the right (1) of a box."""
        x, y, width, height = box
        level = self._frames[
            np.abs(self._frames[:, 1] + self._frames[:, 3] / 2 - y - height / 2) <= self._frames[:, 3] / 2
        ]
        return float((level[:, 0] + level[:, 2] - x - width if end else x - level[:, 0]).max(initial=0))


def _lacking_between(before: list[Place], after: list[Place], reach: list[float], *, may_be_narrow: bool) -> Finding:
    """Return the finding for a facing that has no slot, with a narrow space that it may take, or else with a mark."""
    _, y, width, height = (after[0] if after else before[-1]).box
    left = max((each.box[0] + each.box[2] for each in before), default=None)
    right = min((each.box[0] for each in after), default=min((left or 0) + width / 2, reach[1]))
    left = max(right - width / 2, reach[0]) if left is None else left
    if may_be_narrow and right - left >= _NARROW * width:
        return Finding(State.EMPTY, None, (left, y, right - left, height), has_room=True)
    return Finding(State.EMPTY, None, ((left + right) / 2 - width / 8, y, width / 4, height))


def _lies_beyond(box: Sequence[float] | Floats, sides: Sequence[_Side], end: int) -> bool:
    """Return whether a box belongs to the next bay on the left (0) or the right (1)."""
    x, has_next_bay = sides[end]
    return bool(has_next_bay and x is not None and (box[0] + box[2] / 2 > x) == end)
