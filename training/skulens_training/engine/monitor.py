"""What is recorded of each epoch, and the two faults that stop a run: a NaN and a collapse."""

import math
from dataclasses import dataclass, field
from typing import TypedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.recipes.errors import TrainingError

_COLLAPSED = 0.02  # a spread below this, and below a quarter of the first step's
_ROUNDING = 1e-4  # a spread below this is none at all, however the run began
_PATIENCE = 10  # steps in a row: one small batch may hold a single SKU, and rightly have no spread


class Epoch(TypedDict):
    epoch: int
    loss: float
    spread: float
    learning_rate: float
    seconds: float


def spread_of(outputs: Tensor) -> Tensor:
    """How far a batch's unit vectors lie from their mean: near 1 if they fill the sphere, 0 if they are all one."""
    vectors = F.normalize(outputs.detach()[:, 0], dim=1)
    return (vectors - vectors.mean(0)).square().sum(1).mean().sqrt()


@dataclass
class Monitor:
    """Plain data, so that a checkpoint can hold it."""

    history: list[Epoch] = field(default_factory=list)
    first_spread: float | None = None
    recent: list[float] = field(default_factory=list)  # spreads
    losses: list[float] = field(default_factory=list)  # these three are of the epoch under way
    spreads: list[float] = field(default_factory=list)
    seconds: float = 0.0

    def record(self, steps: list[list[float]], seconds: float) -> None:
        """Take in some steps' loss and spread. They come in bulk, as reading one makes the host wait for the GPU."""
        losses, spreads = zip(*steps, strict=True)
        if not all(map(math.isfinite, losses)):
            raise self._not_finite("loss")
        self.first_spread = spreads[0] if self.first_spread is None else self.first_spread
        self.recent = [*self.recent, *spreads][-_PATIENCE:]
        least = min(max(self.first_spread / 4, _ROUNDING), _COLLAPSED)
        if len(self.recent) == _PATIENCE and max(self.recent) < least:
            raise TrainingError(
                "collapsed",
                f"Training collapsed in epoch {len(self.history) + 1}: every picture gets almost the same embedding "
                f"(a spread of {spreads[-1]:.4f}, from {self.first_spread:.2f}). Lower learning_rate, or raise "
                "batch_size or ema_momentum.",
            )
        self.losses += losses
        self.spreads += spreads
        self.seconds += seconds

    def check_weights(self, module: nn.Module) -> None:
        if not torch.stack([value.isfinite().all() for value in module.state_dict().values()]).all():
            raise self._not_finite("weights")

    def end_epoch(self, learning_rate: float) -> None:
        loss, spread = (sum(values) / len(values) for values in (self.losses, self.spreads))
        epoch = len(self.history) + 1
        self.history += [
            Epoch(epoch=epoch, loss=loss, spread=spread, learning_rate=learning_rate, seconds=self.seconds)
        ]
        self.losses, self.spreads, self.seconds = [], [], 0.0

    def _not_finite(self, what: str) -> TrainingError:
        return TrainingError(
            "not_finite",
            f"The {what} became NaN or infinite in epoch {len(self.history) + 1}. Lower learning_rate, raise "
            "temperature, or set precision to float32.",
        )
