"""The encoder, which turns crops into embeddings and batches the crops of concurrent callers together."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skulens.vision.bundle import GRAPH, Bundle, BundleError, Task, graph_input
from skulens.vision.crops import Crop
from skulens.vision.runtime import Arithmetic, Tensor, load_graph
from skulens.vision.turns import client

_MAX_PASSED_OVER = 4  # so that a steady stream of lookups slows a scan, and does not stop it
_TURN_SECONDS = 0.1  # for a batch, if more than one client has had a turn in the last `_RECENT_SECONDS`
_RECENT_SECONDS = 30


class _Call(NamedTuple):
    """Some crops that a caller is waiting for."""

    pixels: Tensor
    background: bool
    client: int | None


class Encoder:
    """A loaded bundle that embeds crops.

    Threads may share one. Their batches take turns, so a long call does not hold up a short one. Calls that are
    waiting at the same time share a batch, but no call waits for a batch to fill. `on_batch` is called after each
    batch with its number of crops and its seconds.
    """

    def __init__(self, bundle: Bundle, *, threads: int | None = None, arithmetic: str = Arithmetic.FLOAT32) -> None:
        if bundle.task != Task.EMBEDDING:
            raise BundleError(f"{bundle.folder} is for {bundle.task}, and is not an encoder.")
        self.bundle = bundle
        self.on_batch: Callable[[int, float], None] = lambda crops, seconds: None
        self._graph = load_graph(bundle.folder / GRAPH, threads=threads or 0, arithmetic=Arithmetic(arithmetic))
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="encoder")
        self._waiting = dict[Future[Tensor], _Call]()  # oldest first
        self._passed_over = 0  # batches in a row that went before a waiting call in the background
        self._last_turns = dict[int | None, float]()  # by client; the one who has waited longest goes first
        self._seconds_per_crop = _TURN_SECONDS
        self._lock = threading.Lock()

    @property
    def arithmetic(self) -> str | None:
        """The arithmetic that the CPU computes in, or None on a GPU."""
        return self._graph.arithmetic

    def embed(self, crops: Iterable[Crop], *, background: bool = False) -> NDArray[np.float32]:
        """Embed crops from `read_crop` as unit vectors, of shape (crops, dimension).

        `crops` is consumed one batch at a time, so it may be a long generator. A call in the `background`, such as a
        scan's, lets the others go first.
        """
        embeddings = [np.empty((0, self.bundle.dimension), np.float32)]
        remaining = iter(crops)
        while batch := list(islice(remaining, self._batch_size())):
            pixels = graph_input(self.bundle, batch)
            future = Future[Tensor]()
            with self._lock:
                self._waiting[future] = _Call(pixels, background, client.get())
            self._executor.submit(self._run_batch)
            embeddings.append(future.result())
        vectors = np.concatenate(embeddings)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _batch_size(self) -> int:
        """Return the graph's batch size or, while several clients are at work, what fits into a short turn."""
        with self._lock:
            since = time.monotonic() - _RECENT_SECONDS
            self._last_turns = {key: turn for key, turn in self._last_turns.items() if turn > since}
            if len(self._last_turns) < 2:
                return self._graph.batch_size
        return max(min(int(_TURN_SECONDS / self._seconds_per_crop), self._graph.batch_size), 1)

    def _run_batch(self) -> None:
        """Embed the crops of the caller whose turn it is, and of any others that fit in the same batch.

        An earlier batch may have taken them all, and then nothing is done.
        """
        batch = dict[Future[Tensor], Tensor]()
        room = self._batch_size()
        with self._lock:
            calls = sorted(self._waiting.items(), key=lambda waiting: self._last_turns.get(waiting[1].client, 0))
            urgent = [(future, call) for future, call in calls if not call.background]
            self._passed_over = self._passed_over + 1 if 0 < len(urgent) < len(calls) else 0
            for future, call in urgent if urgent and self._passed_over <= _MAX_PASSED_OVER else calls:
                if len(call.pixels) <= room or not batch:
                    batch[future] = self._waiting.pop(future).pixels
                    room -= len(call.pixels)
                    self._last_turns[call.client] = time.monotonic()
        if not batch:
            return
        start = time.perf_counter()
        try:
            vectors = self._graph.run(np.concatenate(list(batch.values())))
            seconds = time.perf_counter() - start
            self._seconds_per_crop = seconds / len(vectors)
            self.on_batch(len(vectors), seconds)
        except Exception as error:  # each caller raises it
            for future in batch:
                future.set_exception(error)
        else:
            for future, pixels in batch.items():
                future.set_result(vectors[: len(pixels)])
                vectors = vectors[len(pixels) :]
