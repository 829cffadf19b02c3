"""Arrays of upright rectangles, and searches for the ones that lie beside or above each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

NONE = -1  # in place of an index
LEVEL = 0.3  # the greatest `misalignment` of two neighbours on one shelf


@dataclass(frozen=True)
class Rectangles:
    """The edges of some rectangles, each an array of shape (n,). As in a photo, y grows downwards."""

    left: Floats
    top: Floats
    right: Floats
    bottom: Floats

    @classmethod
    def around(cls, x: Floats, y: Floats, width: Floats, height: Floats) -> "Rectangles":
        """Return the rectangles with these centres and sizes."""
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, which: Indices | Mask | slice) -> "Rectangles":
        return Rectangles(self.left[which], self.top[which], self.right[which], self.bottom[which])

    def corners(self) -> Floats:
        """Return the left, top, right and bottom edges, with shape (n, 4)."""
        return np.column_stack([self.left, self.top, self.right, self.bottom])

    @cached_property
    def width(self) -> Floats:
        return self.right - self.left

    @cached_property
    def height(self) -> Floats:
        return self.bottom - self.top

    @cached_property
    def x(self) -> Floats:
        """The horizontal centres."""
        return (self.left + self.right) / 2

    @cached_property
    def y(self) -> Floats:
        """The vertical centres."""
        return (self.top + self.bottom) / 2


def shared_width(a: Rectangles, b: Rectangles) -> Floats:
    """Return each pair's horizontal overlap, as a share of the narrower one. It is negative if they lie apart."""
    shared: Floats = np.minimum(a.right, b.right) - np.maximum(a.left, b.left)
    narrower: Floats = np.minimum(a.width, b.width)
    return shared / narrower


def shared_height(a: Rectangles, b: Rectangles) -> Floats:
    """Return each pair's vertical overlap, as a share of the shorter one. It is negative if they lie apart."""
    shared: Floats = np.minimum(a.bottom, b.bottom) - np.maximum(a.top, b.top)
    shorter: Floats = np.minimum(a.height, b.height)
    return shared / shorter


def overlapping(starts: Floats, ends: Floats) -> tuple[Indices, Indices]:
    """Return the two indices of each pair of intervals that overlap, without comparing all pairs."""
    order = np.argsort(starts, kind="stable")
    ranks = np.arange(len(order))
    counts = (np.searchsorted(starts[order], ends[order]) - ranks - 1).clip(min=0)
    first = np.repeat(ranks, counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(counts.cumsum() - counts, counts)
    return order[first], order[second]


def nearest(count: int, sources: Indices, targets: Indices, distances: Floats) -> Indices:
    """Return, for each of `count` sources, the target of its pair with the least distance, or `NONE`."""
    least = np.full(count, np.inf)
    np.minimum.at(least, sources, distances)
    best = distances == least[sources]
    found = np.full(count, NONE)
    np.maximum.at(found, sources[best], targets[best])
    return found


def neighbours(boxes: Rectangles) -> tuple[Indices, Indices]:
    """Return the index of the nearest box at the same height to the left of each box, and that to its right."""
    i, j = overlapping(boxes.top, boxes.bottom)
    a, b = boxes[i], boxes[j]
    beside = (shared_height(a, b) > 0.5) & (shared_width(a, b) < 0.5)
    left, right = np.where(a.x < b.x, i, j)[beside], np.where(a.x < b.x, j, i)[beside]
    distances = boxes.left[right] - boxes.right[left] + np.abs(boxes.bottom[left] - boxes.bottom[right])
    return nearest(len(boxes), right, left, distances), nearest(len(boxes), left, right, distances)


def beneath(boxes: Rectangles, groups: Indices | None = None) -> Indices:
    """Return the index of the nearest box under each box, or `NONE`. With `groups`, only its own group is searched."""
    i, j = overlapping(boxes.left, boxes.right)
    upper, lower = np.where(boxes.y[i] < boxes.y[j], [i, j], [j, i])
    a, b = boxes[upper], boxes[lower]
    under = (shared_width(a, b) > 0.4) & (a.bottom < b.bottom) & (a.top < b.top) & (shared_height(a, b) < 0.7)
    if groups is not None:
        under &= groups[upper] == groups[lower]
    distances = b.top - a.bottom + 0.1 * np.abs(a.x - b.x)
    return nearest(len(boxes), upper[under], lower[under], distances[under])


def misalignment(a: Rectangles, b: Rectangles) -> Floats:
    """Return how far each pair is from standing on one shelf or hanging from one rail, in heights of the shorter."""
    return np.minimum(np.abs(a.bottom - b.bottom), np.abs(a.top - b.top)) / np.minimum(a.height, b.height)
