"""The slant of the shelves in a photo, which is estimated from the products' boxes and then taken out."""

from dataclasses import dataclass

import numpy as np

from skulens.shelf.rectangles import Floats, Rectangles, overlapping

_SLOPES = np.linspace(-0.6, 0.6, 31)  # up to 31 degrees
_CONVERGENCES = np.linspace(-0.8, 0.8, 17)
_MIN_SCALE = 0.25  # of the far end of a shelf, against its middle
_SLOPE_ERROR = 0.04
_MAX_RISE = 0.15  # of a box's height
_MAX_PAIRS = 300
_TOLERANCE = 0.08  # how far the edges of two neighbours on one shelf usually differ, in their heights
_PRIOR = 4.0  # how many aligned pairs it takes to justify a slope or a convergence of 1


@dataclass(frozen=True)
class Slant:
    """Shelves as lines through one vanishing point, in coordinates that are 0 at the centre of the products.

    The shelf that crosses x = 0 at `level` is the line `y = level + (slope + convergence * level) * x`.
    """

    slope: float
    convergence: float

    def level(self, boxes: Rectangles) -> Rectangles:
        """Return the boxes as they would be seen from the front, with horizontal shelves."""
        scale = 1 + self.convergence * boxes.x
        level = (boxes.y - self.slope * boxes.x) / scale
        # The box of a slanted pack is taller than the pack. Less than all of that is taken off, or an error in the
        # slope would part the flat packs of a stack.
        rise = (np.abs(self.slope + self.convergence * level) - _SLOPE_ERROR).clip(min=0) * boxes.width
        height = np.maximum(boxes.height - rise, (1 - _MAX_RISE) * boxes.height)
        return Rectangles.around(boxes.x / scale, level, boxes.width / scale**2, height / scale)

    def restore(self, levelled: Rectangles) -> Rectangles:
        """Return the boxes in the photo that enclose some levelled rectangles."""
        x = np.stack([levelled.left, levelled.right])
        x = x / (1 - self.convergence * x)
        y = np.stack([levelled.top, levelled.bottom])[:, None] * (1 + self.convergence * x) + self.slope * x
        return Rectangles(x[0], y[0].min(axis=0), x[1], y[1].max(axis=0))


def estimate_slant(boxes: Rectangles) -> Slant:
    """Return the slant under which most neighbours stand on one line, or hang from one.

    Only neighbours vote, so that bays with shelves at other heights do not pass for a slope. A coarse grid is searched
    first, as stacks also line up along their diagonals, and then two finer ones. The boxes lie between -1 and 1.
    """
    a, b = _side_by_side(boxes)
    if not len(a):
        return Slant(0.0, 0.0)
    slopes, convergences = _SLOPES, _CONVERGENCES
    for _ in range(3):
        slope, convergence = (grid.ravel() for grid in np.meshgrid(slopes, convergences))
        possible = 1 + np.minimum(convergence * boxes.left.min(), convergence * boxes.right.max()) >= _MIN_SCALE
        slope, convergence = slope[possible], convergence[possible]
        votes = _votes(a, b, slope[:, None], convergence[:, None])
        best = np.argmax(votes - _PRIOR * np.hypot(slope, convergence))
        steps = np.linspace(-1, 1, 9)
        slopes = slope[best] + steps * (slopes[1] - slopes[0])
        convergences = convergence[best] + steps * (convergences[1] - convergences[0])
    return Slant(float(slope[best]), float(convergence[best]))


def _side_by_side(boxes: Rectangles) -> tuple[Rectangles, Rectangles]:
    """Return pairs of boxes that may be next to each other on a shelf, at any slant that is searched."""
    i, j = overlapping(boxes.left, boxes.right + 1.5 * boxes.width)
    a, b = boxes[i], boxes[j]
    across = np.abs(b.x - a.x)
    apart = across > 0.3 * (a.width + b.width)
    pairs = np.flatnonzero(apart & (np.abs(b.y - a.y) < 0.7 * across + np.abs(a.height - b.height) / 2))
    if len(pairs) > _MAX_PAIRS:
        pairs = np.random.default_rng(0).choice(pairs, _MAX_PAIRS, replace=False)
    return a[pairs], b[pairs]


def _votes(a: Rectangles, b: Rectangles, slope: Floats, convergence: Floats) -> Floats:
    """Return a soft count of the pairs whose bottoms or tops line up, for each slant in two columns of shape (k, 1)."""
    x, y = (a.x + b.x) / 2, (a.y + b.y) / 2
    local_slope = (slope + convergence * y) / (1 + convergence * x)
    offset = b.y - a.y - local_slope * (b.x - a.x)
    taller_by = b.height - a.height - np.abs(local_slope) * (b.width - a.width)
    error = np.abs(np.abs(offset) - np.abs(taller_by) / 2) / np.minimum(a.height, b.height)
    votes: Floats = (1 / (1 + (error / _TOLERANCE) ** 2)).sum(axis=1)
    return votes
