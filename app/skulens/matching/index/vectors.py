"""Unit vectors at a byte a number, each with a short sketch by which the near ones are found."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skulens.matching.index import hamming
from skulens.matching.references import Floats, Ids

Rows = list[NDArray[Any]]

_BLOCK = 256  # rows


class Packed:
    """Rows with no gaps, each with a record of the caller's `facts`.

    A sketch says on which side of some random planes a vector lies. The wider the angle between two vectors, the more
    of those bits differ.
    """

    def __init__(self, dimension: int, *, bits: int, facts: DTypeLike) -> None:
        self._planes = _planes(bits, dimension)
        self._levels = np.empty((0, dimension), np.int8)
        self._steps = np.empty(0, np.float32)
        self._sketches = np.empty((0, bits // 8), np.uint8)
        self._facts = np.empty(0, facts)
        self._count = 0
        self._gpu = hamming.copy_on_gpu(bits)

    def __len__(self) -> int:
        return self._count

    @property
    def facts(self) -> NDArray[Any]:
        """Valid until the next change."""
        return self._facts[: self._count]

    def pack(self, vectors: Floats, **facts: NDArray[Any]) -> Rows:
        """For `append`. It changes nothing, so any thread may call it."""
        records = np.empty(len(vectors), self._facts.dtype)
        for name, values in facts.items():
            records[name] = values
        return [*in_blocks(self._pack, vectors), records]

    def append(self, rows: Rows) -> Ids:
        start, end = self._count, self._count + len(rows[0])
        for array, new in zip(self._arrays(), rows, strict=True):
            if end > len(array):  # in place: a copy would need the memory twice
                array.resize((end + end // 128 + _BLOCK, *array.shape[1:]), refcheck=False)
            array[start:end] = new
        self._count = end
        return np.arange(start, end)

    def remove(self, rows: Ids) -> tuple[Ids, Ids]:
        """The last rows take their places. Returns where those were, rising, and where they are now."""
        end, self._count = self._count, self._count - len(rows)
        sources, targets = np.setdiff1d(np.arange(self._count, end), rows), rows[rows < self._count]
        for array in self._arrays():
            array[targets] = array[sources]
        if self._gpu and len(rows):
            self._gpu.forget()
        return sources, targets

    def vectors(self, rows: Ids) -> Floats:
        return np.asarray(self._levels[rows] * self._steps[rows, None])

    def cosines(self, vector: Floats, rows: Ids) -> Floats:
        """Row by row: the rounding of a matrix product depends on the other rows."""
        blocks = (self._levels[rows[start : start + _BLOCK]] for start in range(0, len(rows), _BLOCK))
        sums = np.concatenate([self._steps[:0], *(np.vecdot(block.astype(np.float32), vector) for block in blocks)])
        return np.asarray(sums * self._steps[rows], np.float64)

    def finder(self, depth: int, among: Ids | None = None) -> Callable[[Floats], Ids]:
        """Gives about `depth` rows that are probably the nearest to a vector. Valid until the next change."""
        sketches = self._sketches[: self._count] if among is None else self._sketches.take(among, axis=0)

        def find(vector: Floats) -> Ids:
            if len(sketches) <= depth:
                return np.arange(len(sketches)) if among is None else among
            sketch = np.packbits(np.vecdot(self._planes, vector) > 0)
            if among is None:
                return hamming.nearest(sketches, sketch, depth, self._gpu)
            return among[hamming.nearest(sketches, sketch, depth)]

        return find

    def _arrays(self) -> Rows:
        return [self._levels, self._steps, self._sketches, self._facts]

    def _pack(self, vectors: Floats) -> tuple[NDArray[Any], ...]:
        largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
        levels = np.rint(vectors * (127 / largest))
        # With this step a vector's cosine to itself is 1, and the error in any other shrinks with the distance.
        steps = 1 / np.maximum(np.vecdot(levels, vectors), 1)
        return levels.astype(np.int8), steps, np.packbits(vectors @ self._planes.T > 0, axis=1)


def in_blocks(work: Callable[[Floats], tuple[NDArray[Any], ...]], vectors: Floats) -> list[NDArray[Any]]:
    """`work` gets blocks of one shape, so that the rounding of a row does not depend on how many came with it."""
    blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
    done = [work(each if len(each) == _BLOCK else np.resize(each, (_BLOCK, each.shape[1]))) for each in blocks]
    return [np.concatenate(parts)[: len(vectors)] for parts in zip(*done, strict=True)]


@cache
def _planes(count: int, dimension: int) -> Floats:
    return np.random.default_rng(0).standard_normal((count, dimension), np.float32)
