"""Gaps: the places on a shelf with room for a product, and none in it."""

import numpy as np

from skulens.shelf.rectangles import Indices, Mask, Rectangles, misalignment


def find_gaps(boxes: Rectangles, rows: Indices, standing: Mask) -> tuple[Rectangles, Indices]:
    """Return the gaps between levelled boxes, in reading order, and the row of each."""
    order = np.flatnonzero(standing)
    order = order[np.lexsort((boxes.x[order], rows[order]))]
    a, b = boxes[order[:-1]], boxes[order[1:]]
    wide = b.left - a.right > 0.8 * np.minimum(a.width, b.width)
    found = wide & (rows[order[:-1]] == rows[order[1:]]) & (misalignment(a, b) < 0.3)
    gaps = Rectangles(a.right, np.maximum(a.top, b.top), b.left, np.minimum(a.bottom, b.bottom))
    return gaps[found], rows[order[:-1]][found]
