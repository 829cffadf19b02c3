"""The loading of pictures with the service's own decoder: kept in memory where they fit, and otherwise streamed."""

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
    """Decoded pictures, with their positions among the loader's pictures."""

    indices: Indices
    pixels: Tensor  # uint8, (pictures, size, size, 3)

    def to(self, device: torch.device) -> "Batch":
        """Return the batch with its pixels on `device`, without waiting for the copy."""
        return Batch(self.indices, self.pixels.to(device, non_blocking=True))


class Crops:
    """A loader of `pictures` as squares of `size` pixels. With `keep`, each is decoded only once."""

    def __init__(self, pictures: Sequence[Picture], size: int, *, keep: bool) -> None:
        self.pictures = pictures
        self.size = size
        self.lost: dict[int, str] = {}  # pictures that became unreadable after the audit, with the reason
        self._keep = keep
        self._kept: dict[int, NDArray[np.uint8]] = {}

    def batches(self, batch_indices: Iterable[Indices], device: torch.device) -> Iterator[Batch]:
        """Yield a batch on `device` for each of `batch_indices`, preparing the next ones meanwhile.

        A picture that can no longer be read is replaced by another of its batch, so a batch's `indices` may differ from
        those asked for.
        """
        # Threads are enough: Pillow and NumPy let go of the interpreter's lock while they work.
        with ThreadPoolExecutor(thread_name_prefix="decode") as decoders, ThreadPoolExecutor(1) as loader:
            ahead = deque[Future[Batch]]()
            for indices in batch_indices:
                ahead.append(loader.submit(self._load, indices, decoders, device))
                if len(ahead) > _BATCHES_AHEAD:
                    yield ahead.popleft().result().to(device)
            while ahead:
                yield ahead.popleft().result().to(device)

    def _load(self, indices: Indices, decoders: ThreadPoolExecutor, device: torch.device) -> Batch:
        missing = [i for i in indices.tolist() if i not in self._kept]
        crops = self._kept if self._keep else {}
        decoded = zip(missing, decoders.map(self._decode, missing), strict=True)
        crops.update((i, crop) for i, crop in decoded if crop is not None)
        usable = [i for i in indices.tolist() if i in crops]
        if not usable:
            reason = self.lost[missing[0]]
            raise TrainingError("dataset_changed", f"A whole batch can no longer be read. For one, {reason}")
        indices = np.resize(usable, len(indices))
        pixels = torch.from_numpy(np.stack([crops[i] for i in indices.tolist()]))
        if device.type == "cuda":
            with torch.cuda.device(device):
                pixels = pixels.pin_memory()
        return Batch(indices, pixels)

    def _decode(self, i: int) -> NDArray[np.uint8] | None:
        picture = self.pictures[i]
        try:
            with picture.open() as file:
                return read_crop(file, self.size)
        except (ImageError, OSError) as error:
            self.lost[i] = f"{picture.path}: {getattr(error, 'strerror', error)}"
            return None
