"""The one training loop.

Every random draw of a step follows from the seed and the step's number. So a checkpoint needs no generator's state,
and a resumed run ends where an unbroken one would.
"""

import inspect
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from skulens.recipes.errors import TrainingError
from skulens_training.engine.files import atomically
from skulens_training.engine.monitor import Epoch
from skulens_training.engine.optimiser import build_optimiser, rate_factor
from skulens_training.engine.progress import Progress
from skulens_training.engine.seeds import seeded
from skulens_training.engine.task import Forward, Outputs, Task

CHECK_EVERY = 10  # steps

# Later releases of torch deprecate `broadcast_buffers`.
_HAS_NEW_NAME = "forward_sync_buffers" in inspect.signature(DistributedDataParallel.__init__).parameters
_KEEP_OWN_BUFFERS: dict[str, Any] = {"forward_sync_buffers" if _HAS_NEW_NAME else "broadcast_buffers": False}


class Loop:
    """The loop that trains a task's network in place, on the task's cluster."""

    def __init__(self, task: Task[Any]) -> None:
        self.task = task
        self.settings, self.cluster = task.settings, task.cluster
        network, device = task.network, task.cluster.device
        if self.cluster.size > 1 and device.type == "cuda" and task.sync_batch_norm:
            from timm.layers import convert_sync_batchnorm

            convert_sync_batchnorm(network)
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.cluster.size > 1:
            network = DistributedDataParallel(network, **_KEEP_OWN_BUFFERS)
        self._wrapped: Forward = torch.compile(network) if self.settings.compile else network
        self.optimiser = build_optimiser(task.network, self.settings)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.settings.precision == "float16")
        self.monitor = task.monitor_class()
        self.step = 0
        self.steps = self.settings.epochs * task.steps_per_epoch

    def fit(
        self, checkpoint: Path | None, progress: Progress, after_epoch: Callable[[list[Epoch]], None] | None = None
    ) -> list[Epoch]:
        """Train to the last step, and return the history.

        The run resumes from `checkpoint` if that exists, and keeps it up to date. The main process calls `after_epoch`
        with the history so far.
        """
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
        self.task.network.train()
        saved = time.monotonic()
        while self.step < self.steps:
            for _ in self._rest_of_epoch(progress):
                if self.step == self.steps or time.monotonic() - saved >= self.settings.checkpoint_seconds:
                    self.monitor.check_weights(self.task.network)
                    if checkpoint and self.cluster.is_main:
                        self._save(checkpoint)
                    saved = time.monotonic()
            if after_epoch and self.cluster.is_main:
                after_epoch(self.monitor.history)
        self.task.network.eval()
        return self.monitor.history

    def _rest_of_epoch(self, progress: Progress) -> Iterator[None]:
        """Take the epoch's remaining steps, and yield after every few, once the monitor has checked them."""
        settings = self.settings
        epoch, start = divmod(self.step, self.task.steps_per_epoch)
        last_loss = f", loss {self.monitor.history[-1]['loss']:.3f}" if epoch else ""
        unread, since = [], time.perf_counter()
        for batch in self.task.batches(epoch, start):
            progress(f"Epoch {epoch + 1} of {settings.epochs}{last_loss}", self.step / self.steps)
            factor = rate_factor(self.step, self.steps, warmup=settings.warmup, floor=settings.rate_floor)
            with seeded(settings.seed, self.step, self.cluster.rank, device=self.cluster.device):
                unread.append(self._take_step(batch, factor))
            self.step += 1
            ends_epoch = self.step % self.task.steps_per_epoch == 0
            if ends_epoch or self.step % CHECK_EVERY == 0:
                losses, *metrics = torch.stack(unread, dim=1).tolist()
                self.monitor.record(losses, metrics, time.perf_counter() - since)
                if ends_epoch:
                    self.monitor.end_epoch(factor * settings.learning_rate)
                yield
                unread, since = [], time.perf_counter()

    def _take_step(self, batch: object, factor: float) -> Tensor:
        """Take one step at `factor` times the peak rates, and return the loss followed by the task's metrics."""
        loss, outputs = self.task.loss(batch, self._forward)
        self.optimiser.zero_grad()
        # Each process holds its own samples' part of the gradient. The parts should be summed, but DDP averages them.
        torch.autograd.backward(self.scaler.scale(loss * self.cluster.size))
        for group in self.optimiser.param_groups:
            group["lr"] = factor * group["peak"]
        self.scaler.step(self.optimiser)
        self.scaler.update()
        with torch.no_grad():
            return torch.stack([loss, *self.task.after_step(outputs)])

    def _forward(self, inputs: Tensor) -> Outputs:
        precision = self.settings.precision
        with torch.autocast(self.cluster.device.type, getattr(torch, precision), enabled=precision != "float32"):
            return [output.float() for output in self._wrapped(inputs)]

    def _save(self, checkpoint: Path) -> None:
        state = {
            "step": self.step,
            "method": self.task.network.state_dict(),  # the key is part of the checkpoint's format
            "optimiser": self.optimiser.state_dict(),
            "scaler": self.scaler.state_dict(),
            "monitor": asdict(self.monitor),
        }
        with atomically(checkpoint) as partial, partial.open("wb") as file:
            torch.save(state, file)

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
            self.task.network.load_state_dict(state["method"])
        except Exception as error:  # a damaged file can fail anywhere in the reader
            detail = f"{checkpoint} is damaged, or from other library versions. Delete it to start this run again."
            raise TrainingError("unusable_checkpoint", detail) from error
        self.optimiser.load_state_dict(state["optimiser"])
        self.scaler.load_state_dict(state["scaler"] or self.scaler.state_dict())
        self.step, self.monitor = state["step"], self.task.monitor_class(**state["monitor"])
