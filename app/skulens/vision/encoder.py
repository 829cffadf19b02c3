"""Crops to embeddings."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from skulens.vision.bundle import GRAPH, Bundle, graph_input
from skulens.vision.preprocess import Crop
from skulens.vision.runtime import load_graph


class Encoder:
    """Runs a bundle. Threads may share one: their batches take turns, so a long call does not hold up a short one."""

    def __init__(self, bundle: Bundle, *, threads: int | None = None) -> None:
        self.bundle = bundle
        self._graph = load_graph(bundle.folder / GRAPH, threads=threads or 0)
        self._turns = ThreadPoolExecutor(1, thread_name_prefix="encoder")

    def embed(self, crops: Iterable[Crop]) -> NDArray[np.float32]:
        """Embed crops from `read_crop` as unit vectors, shape (crops, dimension). `crops` is consumed by the batch."""
        embeddings = [np.empty((0, self.bundle.dimension), np.float32)]
        remaining = iter(crops)
        while batch := list(islice(remaining, self._graph.batch_size)):
            embeddings.append(self._turns.submit(self._graph.run, graph_input(self.bundle, batch)).result())
        vectors = np.concatenate(embeddings)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors
