"""The one training loop.

Every random draw of a step follows from the seed and the step's number. So a checkpoint needs no generator's state,
and a resumed run ends where an unbroken one would.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from skulens.recipes.errors import TrainingError
from skulens_training.embedding.augmentation import POLICIES, augment, normalise, to_unit
from skulens_training.embedding.data.crops import Batch, Crops, Indices
from skulens_training.embedding.data.sampling import epoch_batches
from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.files import atomically
from skulens_training.engine.monitor import Epoch, Monitor, spread_of
from skulens_training.engine.optimiser import build_optimiser, rate_factor
from skulens_training.engine.progress import Progress
from skulens_training.engine.seeds import seeded

CHECK_EVERY = 10  # steps


class Loop:
    """Trains `method` in place, by its settings, on `crops` with their `labels`."""

    def __init__(self, method: Method, crops: Crops, labels: Indices, cluster: Cluster) -> None:
        self.method, self.crops, self.labels, self.cluster = method, crops, labels, cluster
        self.settings = settings = method.settings
        self.device = device = cluster.device
        if cluster.size > 1 and device.type == "cuda" and not method.splits_batch_norm:
            from timm.layers import convert_sync_batchnorm

            convert_sync_batchnorm(method)
        method.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        network: nn.Module = method
        if cluster.size > 1:
            network = DistributedDataParallel(method, broadcast_buffers=False)
        self.network: Callable[[Tensor], Outputs] = torch.compile(network) if settings.compile else network
        self.optimiser = build_optimiser(method, settings)
        self.scaler = torch.amp.GradScaler(device.type, enabled=settings.precision == "float16")
        self.monitor = Monitor()
        self.step = 0
        self.steps_per_epoch = len(labels) // settings.batch_size
        self.steps = settings.epochs * self.steps_per_epoch

    def fit(
        self, checkpoint: Path | None, progress: Progress, after_epoch: Callable[[list[Epoch]], None] | None = None
    ) -> list[Epoch]:
        """Go on from `checkpoint` if it exists, and keep it up to date."""
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
        self.method.train()
        saved = time.monotonic()
        while self.step < self.steps:
            for _ in self._rest_of_epoch(progress):
                if self.step == self.steps or time.monotonic() - saved >= self.settings.checkpoint_seconds:
                    self.monitor.check_weights(self.method)
                    if checkpoint and self.cluster.is_main:
                        self._save(checkpoint)
                    saved = time.monotonic()
            if after_epoch and self.cluster.is_main:
                after_epoch(self.monitor.history)
        self.method.eval()
        return self.monitor.history

    def _rest_of_epoch(self, progress: Progress) -> Iterator[None]:
        """Pauses every few steps, once they have been checked and recorded."""
        settings, (epoch, done) = self.settings, divmod(self.step, self.steps_per_epoch)
        batches = epoch_batches(
            self.labels,
            batch_size=settings.batch_size,
            pictures_per_sku=settings.pictures_per_sku,
            seed=settings.seed,
            epoch=epoch,
        )
        own = np.hsplit(batches[done:], self.cluster.size)[self.cluster.rank]
        last_loss = f", loss {self.monitor.history[-1]['loss']:.3f}" if epoch else ""
        unused_settings, since = [], time.perf_counter()
        for batch in self.crops.batches(own, self.device):
            progress(f"Epoch {epoch + 1} of {settings.epochs}{last_loss}", self.step / self.steps)
            share = rate_factor(self.step, self.steps, warmup=settings.warmup, floor=settings.rate_floor)
            with seeded(settings.seed, self.step, self.cluster.rank, device=self.device):
                unused_settings.append(self._take_step(batch, share))
            self.step += 1
            last = self.step % self.steps_per_epoch == 0
            if last or self.step % CHECK_EVERY == 0:
                self.monitor.record(torch.stack(unused_settings).tolist(), time.perf_counter() - since)
                if last:
                    self.monitor.end_epoch(share * settings.learning_rate)
                yield
                unused_settings, since = [], time.perf_counter()

    def _take_step(self, batch: Batch, rate_factor: float) -> Tensor:
        """Returns the loss and the spread."""
        method, precision, policy = self.method, self.settings.precision, POLICIES[self.settings.augmentation]
        images = augment(to_unit(batch.pixels).repeat(method.views, 1, 1, 1), policy)
        views = normalise(images, method.backbone.mean, method.backbone.std).unflatten(0, (method.views, -1))
        labels = method.targets(torch.from_numpy(batch.indices), torch.from_numpy(self.labels[batch.indices]))
        labels = labels.to(self.device, non_blocking=True)
        with torch.autocast(self.device.type, getattr(torch, precision), enabled=precision != "float32"):
            outputs = self.network(views)
        outputs = [self.cluster.gather(output.float()) for output in outputs]
        loss = method.loss(outputs, self.cluster.gather(labels))

        self.optimiser.zero_grad()
        # Each process holds its own pictures' part of the gradient. The parts should be summed, and get averaged.
        torch.autograd.backward(self.scaler.scale(loss * self.cluster.size))
        for group in self.optimiser.param_groups:
            group["lr"] = rate_factor * group["peak"]
        self.scaler.step(self.optimiser)
        self.scaler.update()
        with torch.no_grad():
            method.after_step(outputs)
            return torch.stack([loss, spread_of(outputs[0])])

    def _save(self, checkpoint: Path) -> None:
        state = {
            "step": self.step,
            "method": self.method.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "scaler": self.scaler.state_dict(),
            "monitor": asdict(self.monitor),
        }
        with atomically(checkpoint) as partial, partial.open("wb") as file:
            torch.save(state, file)

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
            self.method.load_state_dict(state["method"])
        except Exception as error:  # a damaged file can fail anywhere in the reader
            detail = f"{checkpoint} is damaged, or from other library versions. Delete it to start this run again."
            raise TrainingError("unusable_checkpoint", detail) from error
        self.optimiser.load_state_dict(state["optimiser"])
        self.scaler.load_state_dict(state["scaler"] or self.scaler.state_dict())
        self.step, self.monitor = state["step"], Monitor(**state["monitor"])
