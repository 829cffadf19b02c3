"""The detection task: how the engine trains a `DetectorNetwork` on views of photos."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skulens_training.detection.loss import detection_loss
from skulens_training.detection.network import DetectorNetwork
from skulens_training.detection.views import Views, recolour
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.task import Forward, LoopSettings, Outputs, Task

_CHECKPOINT_SECONDS = 60
_EPOCHS = 10  # Views are random, so an epoch is only a tenth of a run: one point of its history.


class Rates(NamedTuple):
    """The peak learning rates of the backbone, and of the pyramid and the head."""

    backbone: float
    head: float


PRETRAINING = Rates(backbone=1e-3, head=3e-3)
FINE_TUNING = Rates(backbone=2e-4, head=3e-4)  # at higher ones, a few photos are learned by heart


class Batch(NamedTuple):
    """Views as (batch, side, side, 3) bytes, and their `cell_targets`."""

    pixels: Tensor
    targets: Tensor


@dataclass(kw_only=True)
class DetectionTask(Task[Batch]):
    """The training of a detector on `batch_size` random views a step in each process."""

    views: Views
    batch_size: int

    @property
    def steps(self) -> int:
        """The length of the run."""
        return self.settings.epochs * self.steps_per_epoch

    def batches(self, epoch: int, start: int) -> Iterator[Batch]:
        """Yield this process's batches, while threads cut the next one's views."""
        device = self.cluster.device
        with ThreadPoolExecutor(torch.get_num_threads(), thread_name_prefix="views") as cutters:

            def begin(step: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
                seeds = [(self.settings.seed, epoch, step, self.cluster.rank, view) for view in range(self.batch_size)]
                return cutters.map(self.views.draw, seeds)

            ahead = deque([begin(start)])
            for step in range(start, self.steps_per_epoch):
                if step + 1 < self.steps_per_epoch:
                    ahead.append(begin(step + 1))
                yield Batch(
                    *(torch.from_numpy(np.stack(part)).to(device) for part in zip(*ahead.popleft(), strict=True))
                )

    def loss(self, batch: Batch, forward: Forward) -> tuple[Tensor, Outputs]:
        """Return the loss for each box, over the views of all processes."""
        logits, distances = forward(recolour(batch.pixels))
        losses, boxes = (self.cluster.gather(each).sum() for each in detection_loss(logits, distances, batch.targets))
        return losses / boxes.clamp(min=self.batch_size), []


def build_task(
    network: DetectorNetwork, views: Views, cluster: Cluster, rates: Rates, *, steps: int, seed: int
) -> DetectionTask:
    """Return the task that trains `network` for `steps`, rounded down to whole epochs."""
    epochs, on_cpu = min(steps, _EPOCHS), cluster.device.type == "cpu"
    settings = LoopSettings(
        epochs=epochs,
        seed=seed,
        optimizer="adamw",
        learning_rate=rates.backbone,
        head_rate=rates.head,
        weight_decay=0.05,
        warmup=0.05,
        rate_floor=0.02,
        precision="float32" if on_cpu else cluster.fastest_precision(),  # depthwise gradients are slow in bfloat16
        compile=False,
        checkpoint_seconds=_CHECKPOINT_SECONDS,
    )
    return DetectionTask(
        network=network,
        settings=settings,
        cluster=cluster,
        steps_per_epoch=steps // epochs,
        views=views,
        batch_size=8 if on_cpu else 16,
    )
