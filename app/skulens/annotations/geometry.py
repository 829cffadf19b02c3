"""Turning the shapes that tools draw into straight boxes on the upright photo."""

import math
from collections.abc import Sequence

from PIL.Image import Transpose

from skulens.annotations.records import Box, Size

# What each transposition does, in this order: swap the axes, mirror left and right, mirror top and bottom.
_STEPS = {
    Transpose.FLIP_LEFT_RIGHT: (False, True, False),
    Transpose.ROTATE_180: (False, True, True),
    Transpose.FLIP_TOP_BOTTOM: (False, False, True),
    Transpose.TRANSPOSE: (True, False, False),
    Transpose.ROTATE_270: (True, True, False),
    Transpose.TRANSVERSE: (True, True, True),
    Transpose.ROTATE_90: (True, False, True),
}


def around_points(coordinates: Sequence[float]) -> Box:
    """Return the box around points that are given as x1, y1, x2, y2 and so on."""
    xs, ys = coordinates[0::2], coordinates[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def around_rotated(box: Box, degrees: float) -> Box:
    """Return the straight box around one that is rotated about its centre. Its sides may be negative."""
    x, y, width, height = box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    new_width, new_height = abs(width * cos) + abs(height * sin), abs(width * sin) + abs(height * cos)
    return x + (width - new_width) / 2, y + (height - new_height) / 2, new_width, new_height


def scaled(box: Box, scale_x: float, scale_y: float) -> Box:
    """Return a box on a resized picture."""
    x, y, width, height = box
    return x * scale_x, y * scale_y, width * scale_x, height * scale_y


def swaps_axes(transpose: Transpose | None) -> bool:
    """Return whether a transposition exchanges a picture's width and height."""
    return transpose is not None and _STEPS[transpose][0]


def transposed(box: Box, transpose: Transpose) -> Box:
    """Return where a box lies once its picture is transposed. Both are in fractions of the picture."""
    swap, mirror_x, mirror_y = _STEPS[transpose]
    x, y, width, height = (box[1], box[0], box[3], box[2]) if swap else box
    return 1 - x - width if mirror_x else x, 1 - y - height if mirror_y else y, width, height


def clipped(box: Box, size: Size) -> Box:
    """Return the part of a box that lies in a picture. A side is zero or less if there is none."""
    x, y, width, height = box
    left, top = max(x, 0), max(y, 0)
    return left, top, min(x + width, size[0]) - left, min(y + height, size[1]) - top
