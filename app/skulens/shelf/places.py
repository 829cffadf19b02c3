"""A row as a sequence of places: its items in reading order, and the slots between them that have room for one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skulens.shelf.layout import reading_order
from skulens.shelf.rectangles import Floats, Rectangles

_SQUEEZE = 0.25  # of a product's width, which a slot may lack, as its neighbours' boxes reach into it
_MAX_SLOTS = 60  # side by side, and in all a row beyond one for each item. That bounds the work on absurd boxes

Box = tuple[float, float, float, float]


class Place(NamedTuple):
    """An item, or room for one."""

    item: int | None
    box: Box
    depth: int  # how many lie under it


class Row:
    """The items of one shelf, as stacks from the left."""

    def __init__(self, items: Sequence[int], depths: Sequence[int], boxes: Floats) -> None:
        """`items` are in reading order, each with its depth. `boxes` has those of all rows."""
        self.places = [Place(i, tuple(boxes[i].tolist()), depth) for i, depth in zip(items, depths, strict=True)]
        own = boxes[list(items)]
        self.left, self.top = own[:, :2].min(axis=0).tolist()
        self.right, self.bottom = (own[:, :2] + own[:, 2:]).max(axis=0).tolist()
        self.width, self.height = np.median(own[:, 2:], axis=0).tolist()  # of a typical item

    @classmethod
    def merged(cls, items: Sequence[int], boxes: Floats) -> "Row":
        """Return the one row that some items make, although they were taken for several."""
        own = boxes[list(items)]
        edges = Rectangles(*own[:, :2].T, *(own[:, :2] + own[:, 2:]).T)
        order, _, depths = reading_order(edges, np.zeros(len(own), np.intp))
        return cls([items[i] for i in order], depths[order].tolist(), boxes)

    def with_slots(self, left: float = np.inf, right: float = -np.inf) -> list[Place]:
        """Return the items with the slots between them, and with those out to `left` and `right`."""
        stacks = [list[Place]()]
        for place in self.places:
            stacks[-1].append(place)
            if place.depth == 0:
                stacks.append([])
        stacks = [stack for stack in stacks if stack]
        places, reached = _slots(left, self.left, stacks[0], stacks[0]), -np.inf
        for before, stack, after in zip([[], *stacks], stacks, [*stacks[1:], []], strict=False):
            if before:
                places += _slots(reached, min(each.box[0] for each in stack), before, stack)
            places += [*_slots_on_top(stack, max(before, after, key=len)), *stack]
            reached = max(reached, *(each.box[0] + each.box[2] for each in stack))
        places += _slots(self.right, right, stacks[-1], stacks[-1])
        slots = np.cumsum([place.item is None for place in places]).tolist()
        most = len(self.places) + _MAX_SLOTS
        return [place for place, count in zip(places, slots, strict=True) if place.item is not None or count <= most]


def _slots(left: float, right: float, before: list[Place], after: list[Place]) -> list[Place]:
    """Return the slots in a stretch, as stacks like the narrower of those beside it."""
    model = min(before, after, key=lambda stack: stack[-1].box[2])
    count = int(np.clip((right - left) / model[-1].box[2] + _SQUEEZE, 0, _MAX_SLOTS))
    count = min(count, max(_MAX_SLOTS // len(model), 1))
    width = (right - left) / max(count, 1)
    return [
        Place(None, (left + i * width, y, width, h), depth) for i in range(count) for _, (_, y, _, h), depth in model
    ]


def _slots_on_top(stack: list[Place], beside: list[Place]) -> list[Place]:
    """Return the slots on a stack, as far up as a stack of more packs beside it shows that there is room."""
    x, top, width, height = stack[0].box
    count = min(len(beside) - len(stack), int((top - beside[0].box[1]) / height + _SQUEEZE)) if beside else 0
    return [Place(None, (x, top - i * height, width, height), stack[0].depth + i) for i in range(count, 0, -1)]
