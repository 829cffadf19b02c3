"""Nearest-neighbour search among binary codes, by Hamming distance in FAISS."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from skulens.matching.references import Ids

Bits = NDArray[np.uint8]

_MAX_GPU_DEPTH = 2048  # the most neighbours that FAISS finds on a GPU


class GpuCopy:
    """A copy of the codes on a GPU.

    It cannot remove rows, so it is made again at the first search after a removal. Nor can it search a subset.
    """

    def __init__(self, new_index: Callable[[], Any]) -> None:
        self._new_index = new_index
        self._index: Any = None

    def invalidate(self) -> None:
        """Drop the copy, because rows have been removed."""
        self._index = None

    def search(self, rows: Bits, query: Bits, depth: int) -> Any:
        """Copy any new `rows` to the GPU, and return the distances and numbers of the nearest, as FAISS does."""
        self._index = self._index or self._new_index()
        if self._index.ntotal < len(rows):
            self._index.add(rows[self._index.ntotal :])
        return self._index.search(query, depth)


def copy_on_gpu(bits: int) -> GpuCopy | None:
    """Return an empty GPU copy, or None unless this is `faiss-gpu` and it finds a GPU."""
    if not faiss.get_num_gpus():
        return None
    resources = faiss.StandardGpuResources()  # each copy's own, as threads must not share them
    return GpuCopy(lambda: faiss.GpuIndexBinaryFlat(resources, bits))


def nearest(rows: Bits, query: Bits, depth: int, copy: GpuCopy | None = None) -> Ids:
    """Return the numbers of about `depth` of `rows` that are nearest to `query`.

    Those that tie with the farthest are left out, so that the order of the rows does not matter. If that leaves too
    few, the search goes deeper.
    """
    faiss.omp_set_num_threads(1)  # for this thread. One search has no use for more, and idle ones spin
    enough = depth // 2
    while depth < len(rows):
        if copy and depth <= _MAX_GPU_DEPTH:
            (distances,), (found,) = copy.search(rows, query[None], depth)
        else:
            (distances,), (found,) = faiss.knn_hamming(query[None], rows, depth)
        found = found[distances < distances.max()]
        if len(found) >= enough:
            return np.asarray(found)
        depth *= 4
    return np.arange(len(rows))
