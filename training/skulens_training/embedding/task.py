"""The embedding task: how the engine trains a `Method` on views of crops, and how a collapse is caught."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from skulens.recipes.errors import TrainingError
from skulens_training.embedding.augmentation import POLICIES, augment, normalise, to_unit
from skulens_training.embedding.data.crops import Batch, Crops
from skulens_training.embedding.data.sampling import encode_labels, epoch_batches
from skulens_training.embedding.methods.base import Method
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.monitor import Monitor
from skulens_training.engine.task import Forward, LoopSettings, Outputs, Task

_COLLAPSED = 0.02  # a spread below this, and below a quarter of the first step's, is a collapse
_ROUNDING = 1e-4  # a spread below this is none at all, however the run began
_PATIENCE = 10  # steps in a row: one small batch may hold a single SKU, and rightly have no spread


class EmbeddingTask(Task[Batch]):
    """The training of `method` on `crops`, by the method's settings. Fine-tuning and distillation use it too."""

    def __init__(self, method: Method, crops: Crops, cluster: Cluster) -> None:
        self.method, self.crops = method, crops
        self.labels = encode_labels(crops.pictures)
        super().__init__(
            network=method,
            settings=LoopSettings(**{each.name: getattr(method.settings, each.name) for each in fields(LoopSettings)}),
            cluster=cluster,
            steps_per_epoch=len(self.labels) // method.settings.batch_size,
            monitor_class=CollapseMonitor,
            sync_batch_norm=not method.splits_batch_norm,
        )

    def batches(self, epoch: int, start: int) -> Iterator[Batch]:
        """Yield this process's columns of the epoch's batches, decoded."""
        run = self.method.settings
        rows = epoch_batches(self.labels, run.batch_size, run.pictures_per_sku, seed=run.seed, epoch=epoch)
        own = np.hsplit(rows[start:], self.cluster.size)[self.cluster.rank]
        return self.crops.batches(own, self.cluster.device)

    def loss(self, batch: Batch, forward: Forward) -> tuple[Tensor, Outputs]:
        """Return the method's loss on augmented views, and the outputs of all processes, which supply the negatives."""
        method, cluster = self.method, self.cluster
        images = augment(to_unit(batch.pixels).repeat(method.views, 1, 1, 1), POLICIES[method.settings.augmentation])
        views = normalise(images, method.backbone.mean, method.backbone.std).unflatten(0, (method.views, -1))
        labels = method.targets(torch.from_numpy(batch.indices), torch.from_numpy(self.labels[batch.indices]))
        labels = labels.to(cluster.device, non_blocking=True)
        outputs = [cluster.gather(output) for output in forward(views)]
        return method.loss(outputs, cluster.gather(labels)), outputs

    def after_step(self, outputs: Outputs) -> list[Tensor]:
        """Let the method update its own state, and return the batch's spread.

        The spread is how far the first views' unit vectors lie from their mean. It is near 1 if they fill the sphere,
        and 0 if they are all the same.
        """
        self.method.after_step(outputs)
        vectors = F.normalize(outputs[0][:, 0], dim=1)
        return [(vectors - vectors.mean(0)).square().sum(1).mean().sqrt()]


@dataclass
class CollapseMonitor(Monitor):
    """A monitor that also records the spread, and stops a run in which every picture gets the same embedding."""

    nan_remedy = "Lower learning_rate, raise temperature, or set precision to float32."

    first_spread: float | None = None
    recent: list[float] = field(default_factory=list)  # the spreads of the last few steps
    spreads: list[float] = field(default_factory=list)  # those of the epoch under way

    def record(self, losses: Sequence[float], metrics: Sequence[Sequence[float]], seconds: float) -> None:
        """Record a few steps, and raise `TrainingError` on a NaN or a collapse."""
        super().record(losses, metrics, seconds)
        (spreads,) = metrics
        self.spreads += spreads
        self.first_spread = spreads[0] if self.first_spread is None else self.first_spread
        self.recent = [*self.recent, *spreads][-_PATIENCE:]
        threshold = min(max(self.first_spread / 4, _ROUNDING), _COLLAPSED)
        if len(self.recent) == _PATIENCE and max(self.recent) < threshold:
            raise TrainingError(
                "collapsed",
                f"Training collapsed in epoch {len(self.history) + 1}: every picture gets almost the same embedding "
                f"(a spread of {spreads[-1]:.4f}, from {self.first_spread:.2f}). Lower learning_rate, or raise "
                "batch_size or ema_momentum.",
            )

    def end_epoch(self, learning_rate: float, **metrics: float) -> None:
        """Add the epoch to the history, with its mean spread."""
        super().end_epoch(learning_rate, spread=sum(self.spreads) / len(self.spreads), **metrics)
        self.spreads = []
