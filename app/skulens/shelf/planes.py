"""Homographies: a shelf's front is nearly a plane, so one 3 x 3 matrix maps each view of it onto any other."""

import numpy as np
from numpy.typing import ArrayLike

from skulens.shelf.rectangles import Floats

Size = tuple[int, int]  # width and height

_EDGE_MIDDLES = np.array([(0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1)])
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def as_boxes(boxes: ArrayLike) -> Floats:
    """Return any list of boxes as an (n, 4) array of x, y, width and height."""
    return np.asarray(boxes, np.float64).reshape(-1, 4)


def map_points(homography: Floats, points: ArrayLike) -> Floats:
    """Map points of shape (..., 2). One that lies beyond the horizon lands far away, and not on the other side."""
    mapped = np.asarray(points, np.float64) @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[..., :2] / mapped[..., 2:].clip(min=1e-6))


def map_boxes(homography: Floats, boxes: ArrayLike) -> Floats:
    """Map boxes by the middles of their edges, so that they do not grow with each slanted view."""
    sized = as_boxes(boxes)
    middles = map_points(homography, sized[:, None, :2] + sized[:, None, 2:] * _EDGE_MIDDLES)
    low, high = middles.min(axis=1), middles.max(axis=1)
    return np.hstack([low, (high - low).clip(min=1e-3)])


def invert(homography: Floats) -> Floats:
    """Return the homography that maps back."""
    return np.asarray(np.linalg.inv(homography), np.float64)


def corners_of(size: Size) -> Floats:
    """Return a picture's four corners, clockwise from the top left."""
    return np.asarray(_CORNERS * size, np.float64)


def scaling(scale: float, shift: ArrayLike = (0, 0)) -> Floats:
    """Return the homography that scales, and then shifts."""
    homography = np.diag([scale, scale, 1.0])
    homography[:2, 2] = shift
    return homography


def clip_boxes(boxes: Floats, size: Size) -> Floats:
    """Return the part of each box that lies in a picture. It may be empty."""
    low, high = boxes[:, :2].clip(0, size), (boxes[:, :2] + boxes[:, 2:]).clip(0, size)
    return np.hstack([low, high - low])


def areas(boxes: Floats) -> Floats:
    """Return each box's area."""
    return boxes[:, 2] * boxes[:, 3]


def centres(boxes: Floats) -> Floats:
    """Return each box's centre, with shape (n, 2)."""
    return boxes[:, :2] + boxes[:, 2:] / 2


def shared_areas(a: Floats, b: Floats) -> Floats:
    """Return the area that each box of `a` shares with each of `b`, with shape (len(a), len(b))."""
    high = np.minimum(a[:, None, :2] + a[:, None, 2:], b[:, :2] + b[:, 2:])
    return np.asarray((high - np.maximum(a[:, None, :2], b[:, :2])).clip(min=0).prod(axis=2))


def margins(boxes: Floats, size: Size) -> Floats:
    """Return how far each box is from the picture's nearest edge, in its own width or height. Outside is negative."""
    room = np.minimum(boxes[:, :2], np.subtract(size, boxes[:, :2] + boxes[:, 2:]))
    return np.asarray((room / boxes[:, 2:]).min(axis=1))
