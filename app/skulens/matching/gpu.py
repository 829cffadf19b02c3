"""A copy of the CPU's index on a GPU, for the searches that a GPU index can do."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

MAX_DEPTH = 2048  # FAISS's limit


class GpuCopy:
    """It cannot remove, so it is made again at the first search after a removal. Nor can it search a subset."""

    def __init__(self, original: Any, to_gpu: Callable[[Any], Any]) -> None:
        """`original` is an id map over a flat index."""
        self._original = original
        self._to_gpu = to_gpu
        self._copy: Any = None
        self._ids: NDArray[np.int64] = np.empty(0, np.int64)

    def forget(self) -> None:
        self._copy = None

    def search(self, queries: NDArray[np.floating], depth: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        flat = self._original.index
        if self._copy is None:
            self._copy, self._ids = self._to_gpu(flat), faiss.vector_to_array(self._original.id_map)
        elif (held := self._copy.ntotal) < flat.ntotal:
            self._copy.add(flat.reconstruct_n(held, flat.ntotal - held))
            self._ids = faiss.vector_to_array(self._original.id_map)
        cosines, places = self._copy.search(queries, depth)
        return cosines, self._ids[places]


def copy_on_gpu(original: Any) -> GpuCopy | None:
    """None unless this is `faiss-gpu`, and it finds a GPU."""
    if not faiss.get_num_gpus():
        return None
    resources = faiss.StandardGpuResources()  # each copy's own, as threads must not share them
    return GpuCopy(original, lambda flat: faiss.index_cpu_to_gpu(resources, 0, flat))
