"""Decoded pictures, by the service's own decoder: kept in memory where they fit, and streamed where they do not."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skulens.recipes.errors import TrainingError
from skulens.vision import ImageError, read_crop
from skulens_training.embedding.data.folders import Picture

Indices = NDArray[np.int64]

_BATCHES_AHEAD = 2


class Batch(NamedTuple):
    indices: Indices
    pixels: Tensor  # uint8, (pictures, size, size, 3)


class Crops:
    def __init__(self, pictures: Sequence[Picture], size: int, *, keep: bool) -> None:
        self.pictures = pictures
        self.size = size
        self.lost: dict[int, str] = {}  # pictures that became unreadable after the audit, with the reason
        self._keep = keep
        self._kept: dict[int, NDArray[np.uint8]] = {}

    def batches(self, batch_indices: Iterable[Indices], device: torch.device) -> Iterator[Batch]:
        """The batches of `plan` on `device`, each prepared while the one before is used.

        Another picture of its batch takes the place of a lost one, so `indices` may differ from the plan's.
        """
        # Threads are enough: Pillow and NumPy let go of the interpreter's lock while they work.
        with ThreadPoolExecutor(thread_name_prefix="decode") as decoders, ThreadPoolExecutor(1) as loader:

            def load(indices: Indices) -> Batch:
                batch = self._load(indices, decoders)
                if device.type == "cuda":
                    with torch.cuda.device(device):
                        return batch._replace(pixels=batch.pixels.pin_memory())
                return batch

            def deliver(loading: Future[Batch]) -> Batch:
                indices, pixels = loading.result()
                return Batch(indices, pixels.to(device, non_blocking=True))

            ahead = deque[Future[Batch]]()
            for indices in batch_indices:
                ahead.append(loader.submit(load, indices))
                if len(ahead) > _BATCHES_AHEAD:
                    yield deliver(ahead.popleft())
            while ahead:
                yield deliver(ahead.popleft())

    def _load(self, indices: Indices, decoders: ThreadPoolExecutor) -> Batch:
        missing = [i for i in indices.tolist() if i not in self._kept]
        crops = self._kept if self._keep else {}
        decoded = zip(missing, decoders.map(self._decode, missing), strict=True)
        crops.update((i, crop) for i, crop in decoded if crop is not None)
        if not (usable := [i for i in indices.tolist() if i in crops]):
            reason = self.lost[missing[0]]
            raise TrainingError("dataset_changed", f"A whole batch can no longer be read. For one, {reason}")
        indices = np.resize(usable, len(indices))
        return Batch(indices, torch.from_numpy(np.stack([crops[i] for i in indices.tolist()])))

    def _decode(self, i: int) -> NDArray[np.uint8] | None:
        path = self.pictures[i].path
        try:
            with path.open("rb") as file:
                return read_crop(file, self.size)
        except (ImageError, OSError) as error:
            self.lost[i] = f"{path}: {getattr(error, 'strerror', error)}"
            return None
