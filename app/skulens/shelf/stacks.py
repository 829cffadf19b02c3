"""Stacks: which packs rest on other packs, and which on a shelf."""

import numpy as np

from skulens.shelf.rectangles import NONE, Indices, Rectangles, beneath, neighbours, shared_height

# The most room between two packs of a stack. It goes by their width, as flat packs are often stacked in trays that hold
# them apart, while tall ones are seldom stacked and often reach up to the next shelf.
_TOUCHING_WIDTHS = 0.08
_TOUCHING_HEIGHTS = 0.25
_UPRIGHT = 1.2  # the height of an upright pack, in its widths
_UNLIKE = 0.45  # how far the sides and heights of two packs of one kind differ in all, in their sizes
_APART = 3  # with this many times that room under it, a pack is not stacked, whatever its neighbours are


def find_supports(boxes: Rectangles) -> Indices:
    """Return the index of the pack that each levelled box rests on, or `NONE` if it stands on a shelf or hangs.

    A pack is stacked if it touches the one under it. As boxes are inexact, and a tall product may reach the shelf
    above, two neighbours on either side have a vote too, if the same shelf would have to run under them.
    """
    below = beneath(boxes)
    support = boxes[below]
    touching = np.minimum(_TOUCHING_WIDTHS * boxes.width, _TOUCHING_HEIGHTS * np.minimum(boxes.height, support.height))
    room = np.where(below == NONE, np.inf, (support.top - boxes.bottom) / touching)
    opinions = (1 - room).clip(-1, 1)
    # Upright packs are only stacked squarely, on their own kind.
    offset = (np.abs(boxes.left - support.left) + np.abs(boxes.right - support.right)) / boxes.width
    unlike = offset + np.abs(np.log(boxes.height / support.height)) > _UNLIKE
    upright = boxes.height > _UPRIGHT * boxes.width
    opinions[unlike & upright] = -1
    votes = 1.5 * opinions
    for side in neighbours(boxes):
        for other in (side, np.where(side == NONE, NONE, side[side])):
            beside_both = shared_height(boxes[other], support) > 0.4  # so no shelf runs between the two
            level = upright & (np.abs(boxes.bottom[other] - boxes.bottom) < 0.15 * boxes.height)
            same_joint = (below[other] != NONE) & (level | (shared_height(support[other], support) > 0.4))
            votes += (other != NONE) * np.where(beside_both, 1, same_joint * opinions[other])
    return np.where((votes > 0) & (room < _APART), below, NONE)


def find_bases(supports: Indices) -> tuple[Indices, Indices]:
    """Return the index of the lowest pack of each pack's stack, and how many packs lie under it."""
    bases = np.where(supports == NONE, np.arange(len(supports)), supports)
    depths = (supports != NONE).astype(np.intp)
    while (bases[bases] != bases).any():
        bases, depths = bases[bases], depths + depths[bases]
    return bases, depths
