"""The history of a run, and the check that stops a run whose loss or weights are no longer finite."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import nn

from skulens.recipes.errors import TrainingError

Epoch = dict[str, float]  # `epoch`, `loss`, the task's own metrics, `learning_rate` and `seconds`


@dataclass
class Monitor:
    """The recorder of a run's losses and times. A task subclasses it to add metrics and checks of its own.

    Its fields are saved in each checkpoint, so they must be plain data, and their names must not change.
    """

    nan_remedy: ClassVar[str] = "Lower learning_rate, or set precision to float32."

    history: list[Epoch] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # these two are of the epoch under way
    seconds: float = 0.0

    def record(self, losses: Sequence[float], metrics: Sequence[Sequence[float]], seconds: float) -> None:
        """Record a few steps, and raise `TrainingError` if the run should stop.

        `metrics` has a row for each value that `Task.after_step` returns, and a column for each step. Steps come in
        bulk because reading a value makes the host wait for the GPU.
        """
        if not all(map(math.isfinite, losses)):
            raise self._not_finite("loss")
        self.losses += losses
        self.seconds += seconds

    def check_weights(self, network: nn.Module) -> None:
        """Raise `TrainingError` if a weight or a buffer is NaN or infinite."""
        if not torch.stack([value.isfinite().all() for value in network.state_dict().values()]).all():
            raise self._not_finite("weights")

    def end_epoch(self, learning_rate: float, **metrics: float) -> None:
        """Add the epoch to the history, with any `metrics` that a subclass passes, and begin the next."""
        epoch = {"epoch": len(self.history) + 1, "loss": sum(self.losses) / len(self.losses), **metrics}
        self.history.append(epoch | {"learning_rate": learning_rate, "seconds": self.seconds})
        self.losses, self.seconds = [], 0.0

    def _not_finite(self, what: str) -> TrainingError:
        detail = f"The {what} became NaN or infinite in epoch {len(self.history) + 1}. {self.nan_remedy}"
        return TrainingError("not_finite", detail)
