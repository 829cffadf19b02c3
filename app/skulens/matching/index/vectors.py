"""A store of unit vectors, quantised to 8 bits, with a binary sketch of each for a quick first search."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skulens.matching.index import hamming
from skulens.matching.references import Floats, Ids

Rows = list[NDArray[Any]]

_BLOCK = 256  # rows


class QuantisedVectors:
    """Contiguous rows of vectors, each with a record of the caller's `metadata`.

    A sketch is a random-hyperplane hash (SimHash): each bit says on which side of a plane the vector lies. The wider
    the angle between two vectors, the more bits differ.
    """

    def __init__(self, dimension: int, *, bits: int, metadata: DTypeLike) -> None:
        self._planes = _planes(bits, dimension)
        self._codes = np.empty((0, dimension), np.int8)
        self._scales = np.empty(0, np.float32)
        self._sketches = np.empty((0, bits // 8), np.uint8)
        self._metadata = np.empty(0, metadata)
        self._count = 0
        self._gpu = hamming.copy_on_gpu(bits)

    def __len__(self) -> int:
        return self._count

    @property
    def metadata(self) -> NDArray[Any]:
        """A structured array with a record for each row. It is valid until the next change."""
        return self._metadata[: self._count]

    def encode(self, vectors: Floats, **metadata: NDArray[Any]) -> Rows:
        """Quantise and sketch vectors, ready for `append`. This changes nothing, so any thread may call it."""
        records = np.empty(len(vectors), self._metadata.dtype)
        for name, values in metadata.items():
            records[name] = values
        return [*in_blocks(self._encode_block, vectors), records]

    def append(self, rows: Rows) -> Ids:
        """Add what `encode` returned, and return the new rows' numbers."""
        start, end = self._count, self._count + len(rows[0])
        for array, new in zip(self._arrays(), rows, strict=True):
            if end > len(array):  # in place: a copy would need the memory twice
                array.resize((end + end // 128 + _BLOCK, *array.shape[1:]), refcheck=False)
            array[start:end] = new
        self._count = end
        return np.arange(start, end)

    def remove(self, rows: Ids) -> tuple[Ids, Ids]:
        """Remove rows, by moving the last ones into their places. Return the moved rows' old and new numbers."""
        end, self._count = self._count, self._count - len(rows)
        sources, targets = np.setdiff1d(np.arange(self._count, end), rows), rows[rows < self._count]
        for array in self._arrays():
            array[targets] = array[sources]
        if self._gpu and len(rows):
            self._gpu.invalidate()
        return sources, targets

    def decode(self, rows: Ids) -> Floats:
        """Return the vectors of `rows`, as nearly as 8 bits keep them."""
        return np.asarray(self._codes[rows] * self._scales[rows, None])

    def cosines(self, vector: Floats, rows: Ids) -> Floats:
        """Return the cosine of `vector` to each of `rows`."""
        # Row by row, because the rounding of a matrix product depends on the other rows.
        blocks = (self._codes[rows[start : start + _BLOCK]] for start in range(0, len(rows), _BLOCK))
        sums = np.concatenate([self._scales[:0], *(np.vecdot(block.astype(np.float32), vector) for block in blocks)])
        return np.asarray(sums * self._scales[rows], np.float64)

    def searcher(self, depth: int, among: Ids | None = None) -> Callable[[Floats], Ids]:
        """Return a function that finds about `depth` rows, of `among` or of all, whose sketches are near a vector's.

        The function is valid until the next change.
        """
        sketches = self._sketches[: self._count] if among is None else self._sketches.take(among, axis=0)

        def search(vector: Floats) -> Ids:
            if len(sketches) <= depth:
                return np.arange(len(sketches)) if among is None else among
            sketch = np.packbits(np.vecdot(self._planes, vector) > 0)
            if among is None:
                return hamming.nearest(sketches, sketch, depth, self._gpu)
            return among[hamming.nearest(sketches, sketch, depth)]

        return search

    def _arrays(self) -> Rows:
        return [self._codes, self._scales, self._sketches, self._metadata]

    def _encode_block(self, vectors: Floats) -> tuple[NDArray[Any], ...]:
        largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
        codes = np.rint(vectors * (127 / largest))
        # With this scale a vector's cosine to itself is 1, and the error in any other shrinks with the distance.
        scales = 1 / np.maximum(np.vecdot(codes, vectors), 1)
        return codes.astype(np.int8), scales, np.packbits(vectors @ self._planes.T > 0, axis=1)


def in_blocks(work: Callable[[Floats], tuple[NDArray[Any], ...]], vectors: Floats) -> list[NDArray[Any]]:
    """Apply `work` to blocks of one shape, so that a row's rounding does not depend on how many came with it."""
    blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
    done = [work(each if len(each) == _BLOCK else np.resize(each, (_BLOCK, each.shape[1]))) for each in blocks]
    return [np.concatenate(parts)[: len(vectors)] for parts in zip(*done, strict=True)]


@cache
def _planes(count: int, dimension: int) -> Floats:
    return np.random.default_rng(0).standard_normal((count, dimension), np.float32)
