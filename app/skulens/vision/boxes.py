"""Arithmetic on arrays of boxes. A box is a row of x, y, width and height."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Boxes = NDArray[np.float32]  # (boxes, 4)


def as_boxes(boxes: ArrayLike) -> Boxes:
    """Return any list of boxes, an empty one too, as an array."""
    return np.asarray(boxes, np.float32).reshape(-1, 4)


def to_corners(boxes: Boxes) -> Boxes:
    """Return each box as its left, top, right and bottom edges."""
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def from_corners(corners: Boxes) -> Boxes:
    """Return the boxes whose left, top, right and bottom edges are `corners`."""
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def clip(boxes: Boxes, size: tuple[int, int]) -> Boxes:
    """Return the part of each box that lies in a picture of this width and height. It may be empty."""
    return from_corners(to_corners(boxes).clip(0, np.array(size * 2, np.float32)))


def areas(boxes: Boxes) -> NDArray[np.float32]:
    """Return each box's area."""
    return boxes[:, 2] * boxes[:, 3]


def typical_side(boxes: Boxes) -> float:
    """Return the side of a square as large as the median box. There must be at least one."""
    return float(np.sqrt(np.median(areas(boxes))))


def intersections(a: Boxes, b: Boxes) -> NDArray[np.float32]:
    """Return the area that each box of `a` shares with each of `b`, of shape (len(a), len(b))."""
    first, second = to_corners(a).T[:, :, None], to_corners(b).T[:, None, :]
    width, height = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0)
    shared: NDArray[np.float32] = width * height
    return shared


def iou(a: ArrayLike, b: ArrayLike) -> NDArray[np.float32]:
    """Return the intersection over union of each box of `a` with each of `b`, of shape (len(a), len(b))."""
    a, b = as_boxes(a), as_boxes(b)
    shared = intersections(a, b)
    return np.asarray(shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9), np.float32)
