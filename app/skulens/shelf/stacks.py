"""Stacks: which packs rest on other packs, and which on a shelf."""

import numpy as np

from skulens.shelf.rectangles import NONE, Indices, Rectangles, beneath, neighbours, shared_height

_TOUCHING = 0.11  # the most room between two packs of a stack, in their heights. A shelf's edge takes more.
_APART = 0.4  # with this much room under it, a pack is not stacked, whatever its neighbours are


def find_supports(boxes: Rectangles) -> Indices:
    """Return the index of the pack that each levelled box rests on, or `NONE` if it stands on a shelf or hangs.

    A pack is stacked if it touches the one under it. As boxes are inexact, and a tall product may reach the shelf
    above, the two neighbours on either side have a vote too.
    """
    below = beneath(boxes)
    support = boxes[below]
    room = np.where(below == NONE, np.inf, -shared_height(boxes, support))
    votes = np.where(room < _TOUCHING, 1.5, -1.5)
    for side in neighbours(boxes):
        for other in (side, np.where(side == NONE, NONE, side[side])):
            beside_both = shared_height(boxes[other], support) > 0.4  # so no shelf runs between the two
            votes += np.where(other == NONE, 0, np.where(beside_both | (room[other] < _TOUCHING), 1, -1))
    return np.where((votes > 0) & (room < _APART), below, NONE)


def find_bases(supports: Indices) -> tuple[Indices, Indices]:
    """Return the index of the lowest pack of each pack's stack, and how many packs lie under it."""
    bases = np.where(supports == NONE, np.arange(len(supports)), supports)
    depths = (supports != NONE).astype(np.intp)
    while (bases[bases] != bases).any():
        bases, depths = bases[bases], depths + depths[bases]
    return bases, depths
