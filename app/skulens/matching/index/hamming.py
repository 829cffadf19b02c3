"""Nearest-neighbour search among binary codes, by Hamming distance in FAISS."""

import platform
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skulens.matching.references import Ids

Bits = NDArray[np.uint8]

_MAX_GPU_DEPTH = 2048  # the most neighbours that FAISS finds on a GPU
_GPU_SCRATCH_BYTES = 64 * 2**20  # enough for one query at a time. FAISS would reserve up to 1.5 GiB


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
    faiss = _faiss()
    if not (faiss and faiss.get_num_gpus()):
        return None
    resources = faiss.StandardGpuResources()  # each copy's own, as threads must not share them
    resources.setTempMemory(_GPU_SCRATCH_BYTES)
    resources.setPinnedMemory(0)
    return GpuCopy(lambda: faiss.GpuIndexBinaryFlat(resources, bits))


def nearest(rows: Bits, query: Bits, depth: int, copy: GpuCopy | None = None) -> Ids:
    """Return the numbers of about `depth` of `rows` that are nearest to `query`.

    Those that tie with the farthest are left out, so that the order of the rows does not matter. If that leaves too
    few, the search goes deeper.
    """
    enough = depth // 2
    while depth < len(rows):
        if copy and depth <= _MAX_GPU_DEPTH:
            (distances,), (found,) = copy.search(rows, query[None], depth)
        else:
            distances, found = _search_on_cpu(rows, query, depth)
        found = found[distances < distances.max()]
        if len(found) >= enough:
            return np.asarray(found)
        depth *= 4
    return np.arange(len(rows))


def _search_on_cpu(rows: Bits, query: Bits, depth: int) -> tuple[Any, Any]:
    """Return the distances and the numbers of the `depth` nearest rows."""
    if faiss := _faiss():
        faiss.omp_set_num_threads(1)  # for this thread. One search has no use for more, and idle ones spin
        (distances,), (found,) = faiss.knn_hamming(query[None], rows, depth)
        return distances, found
    distances = np.bitwise_count(rows ^ query).sum(axis=1)
    found = np.argsort(distances, kind="stable")[:depth]
    return distances[found], found


def _faiss() -> Any:
    """Import FAISS on first use. Return None on macOS if torch is loaded, as their OpenMP runtimes clash there."""
    if platform.system() == "Darwin" and "torch" in sys.modules:
        return None
    import faiss

    return faiss
