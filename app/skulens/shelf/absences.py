"""Planned facings that met no item: where each belongs, and whether that place is seen to be empty."""

from collections.abc import Mapping, Sequence

import numpy as np

from skulens.shelf.findings import Facing, Finding, State
from skulens.shelf.places import Box, Place, Row
from skulens.shelf.planes import areas, as_boxes, shared_areas
from skulens.shelf.rectangles import Floats
from skulens.shelf.sides import Side

_NARROW = 0.3  # of an item's width: the least space that could hide a pack which shows its side
_IN_THE_WAY = 0.05  # of a place's area
_PITCH, _LEAST_HEIGHT = 1.2, 0.7  # of a row's items: what a row takes with its shelf, and the least room for one


def on_top(below: Box, items: Floats) -> Finding:
    """Return the finding for a pack that a stack lacks. With no room for it, it may be in the box below."""
    x, y, width, height = below
    box = x, y - height, width, height
    if shared_areas(as_boxes(box), items).sum() > _IN_THE_WAY * width * height:
        return Finding(State.UNSURE, None, (x, y - height / 8, width, height / 4))
    return Finding(State.EMPTY, None, box, has_room=True)


def between(before: list[Place], after: list[Place], reach: list[float], *, may_be_narrow: bool) -> Finding:
    """Return the finding for a facing that has no slot, with a narrow space that it may take, or else with a mark."""
    _, y, width, height = (after[0] if after else before[-1]).box
    left = max((each.box[0] + each.box[2] for each in before), default=None)
    right = min((each.box[0] for each in after), default=min((left or 0) + width / 2, reach[1]))
    left = max(right - width / 2, reach[0]) if left is None else left
    if may_be_narrow and right - left >= _NARROW * width:
        return Finding(State.EMPTY, None, (left, y, right - left, height), has_room=True)
    return Finding(State.EMPTY, None, ((left + right) / 2 - width / 8, y, width / 4, height))


def whole_row(
    facings: Sequence[Facing], number: int, paired: Mapping[int, Row], sides: Sequence[Side], frames: Floats
) -> list[Finding]:
    """Return the findings of the planned row `number`, which has no items. `paired` has the rows that do.

    It is empty only if the rows around it leave room for it. Beyond the first or the last row, the shelf may just as
    well end.
    """
    unsure = [Finding(State.UNSURE)] * len(facings)
    if not paired:
        return unsure
    first, last = min(paired), max(paired)
    if not first < number < last:
        nearest, top, bottom = first if number < first else last, frames[:, 1].min(), frames[:, 1::2].sum(axis=1).max()
        room = paired[first].top - top if number < first else bottom - paired[last].bottom
        is_in_view = room > _PITCH * paired[nearest].height * abs(nearest - number)
        return unsure if is_in_view else [Finding(State.NOT_VISIBLE)] * len(facings)

    above, below = max(i for i in paired if i < number), min(i for i in paired if i > number)
    upper, lower, (left, right) = paired[above], paired[below], (side.x for side in sides)
    height = (lower.top - upper.bottom) / (below - above - 1)
    if height < _LEAST_HEIGHT * min(upper.height, lower.height) or left is None or right is None:
        return unsure
    *stacks, count = np.cumsum([0, *(facing.depth == 0 for facing in facings)]).tolist()
    top, width = upper.bottom + height * (number - above - 0.85), (right - left) / max(count, 1)  # clear of both rails
    return [Finding(State.EMPTY, None, (left + i * width, top, width, 0.7 * height), has_room=True) for i in stacks]


def verified(finding: Finding, frames: Floats, occupied: Floats) -> Finding:
    """Return an empty position as not visible if no photo shows it, and as unsure if it holds something."""
    if not (finding.has_room and finding.box):
        return finding
    box = as_boxes(finding.box)
    if shared_areas(box, frames).sum() < areas(box)[0] / 2:
        return Finding(State.NOT_VISIBLE)
    is_occupied = shared_areas(box, occupied).sum() >= areas(box)[0] / 2
    return Finding(State.UNSURE, None, finding.box) if is_occupied else finding
