"""Crops to embeddings."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skulens.vision.bundle import GRAPH, Bundle, BundleError, Task, graph_input
from skulens.vision.crops import Crop
from skulens.vision.runtime import Arithmetic, Tensor, load_graph


class _Part(NamedTuple):
    pixels: Tensor
    embedded: Future[Tensor]


class Encoder:
    """Runs a bundle. Threads may share one: their batches take turns, so a long call does not hold up a short one.

    Calls that are waiting when their turn comes share a batch. None waits for company.
    """

    def __init__(self, bundle: Bundle, *, threads: int | None = None, arithmetic: str = Arithmetic.FLOAT32) -> None:
        if bundle.task != Task.EMBEDDING:
            raise BundleError(f"{bundle.folder} is for {bundle.task}, and is not an encoder.")
        self.bundle = bundle
        self.on_batch: Callable[[int, float], None] = lambda crops, seconds: None
        self._graph = load_graph(bundle.folder / GRAPH, threads=threads or 0, arithmetic=Arithmetic(arithmetic))
        self._turns = ThreadPoolExecutor(1, thread_name_prefix="encoder")
        self._waiting = deque[_Part]()
        self._lock = threading.Lock()

    @property
    def arithmetic(self) -> str | None:
        """None on a GPU."""
        return self._graph.arithmetic

    def embed(self, crops: Iterable[Crop]) -> NDArray[np.float32]:
        """Embed crops from `read_crop` as unit vectors, shape (crops, dimension). `crops` is consumed by the batch."""
        embeddings = [np.empty((0, self.bundle.dimension), np.float32)]
        remaining = iter(crops)
        while batch := list(islice(remaining, self._graph.batch_size)):
            part = _Part(graph_input(self.bundle, batch), Future())
            with self._lock:
                self._waiting.append(part)
            self._turns.submit(self._take_turn)
            embeddings.append(part.embedded.result())
        vectors = np.concatenate(embeddings)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _take_turn(self) -> None:
        """The part that has waited longest, and any others that fit beside it. An earlier turn may have left none."""
        parts, room = [], self._graph.batch_size
        with self._lock:
            for _ in range(len(self._waiting)):
                if len((part := self._waiting.popleft()).pixels) <= room:
                    parts.append(part)
                    room -= len(part.pixels)
                else:
                    self._waiting.append(part)
        if not parts:
            return
        start = time.perf_counter()
        try:
            vectors = self._graph.run(np.concatenate([part.pixels for part in parts]))
            self.on_batch(len(vectors), time.perf_counter() - start)
        except Exception as error:  # each caller raises it
            for part in parts:
                part.embedded.set_exception(error)
        else:
            for part in parts:
                part.embedded.set_result(vectors[: len(part.pixels)])
                vectors = vectors[len(part.pixels) :]
