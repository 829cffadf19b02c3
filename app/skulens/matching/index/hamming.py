"""The rows of bits that differ least from a given one, found by FAISS."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from skulens.matching.references import Ids

Bits = NDArray[np.uint8]

_GPU_DEPTH = 2048  # FAISS's limit


class GpuCopy:
    """It cannot remove, so it is made again at the first search after a removal. Nor can it search a subset."""

    def __init__(self, empty: Callable[[], Any]) -> None:
        self._empty = empty
        self._index: Any = None

    def forget(self) -> None:
        self._index = None

    def search(self, rows: Bits, wanted: Bits, depth: int) -> Any:
        self._index = self._index or self._empty()
        if self._index.ntotal < len(rows):
            self._index.add(rows[self._index.ntotal :])
        return self._index.search(wanted, depth)


def copy_on_gpu(bits: int) -> GpuCopy | None:
    """None unless this is `faiss-gpu`, and it finds a GPU."""
    if not faiss.get_num_gpus():
        return None
    resources = faiss.StandardGpuResources()  # each copy's own, as threads must not share them
    return GpuCopy(lambda: faiss.GpuIndexBinaryFlat(resources, bits))


def nearest(rows: Bits, wanted: Bits, depth: int, copy: GpuCopy | None = None) -> Ids:
    """About `depth` of them. Those that tie with the last are left out, so the order of the rows does not matter."""
    faiss.omp_set_num_threads(1)  # for this thread. One search has no use for more, and idle ones spin
    least = depth // 2
    while depth < len(rows):
        if copy and depth <= _GPU_DEPTH:
            (distances,), (found,) = copy.search(rows, wanted[None], depth)
        else:
            (distances,), (found,) = faiss.knn_hamming(wanted[None], rows, depth)
        if len(found := found[distances < distances.max()]) >= least:
            return np.asarray(found)
        depth *= 4
    return np.arange(len(rows))
