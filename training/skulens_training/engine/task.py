"""The interface between the training loop and what it trains.

The loop owns devices, precision, the optimiser, seeds, checkpoints and progress. A task owns the network, the data, the
augmentation and the loss. To train a new kind of model, subclass `Task` and call `Loop(task).fit(...)`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor, nn

from skulens_training.engine.cluster import Cluster
from skulens_training.engine.monitor import Monitor

Batch = TypeVar("Batch")
Outputs = Sequence[Tensor]
Forward = Callable[[Tensor], Outputs]


@dataclass(frozen=True, kw_only=True)
class LoopSettings:
    """The settings that the loop reads. Each means what its namesake in `skulens.recipes.settings` does."""

    epochs: int
    seed: int
    optimizer: str
    learning_rate: float
    head_rate: float
    weight_decay: float
    warmup: float
    rate_floor: float
    precision: str  # not "auto": see `Cluster.fastest_precision`
    compile: bool
    checkpoint_seconds: float


@dataclass(kw_only=True)
class Task(ABC, Generic[Batch]):
    """A network, with the batches and the loss that train it.

    `network` maps one tensor to a sequence of tensors. Its `state_dict` is what a checkpoint keeps of the task, so any
    state that changes in training must be a parameter or a buffer. The parameters of its `backbone` attribute learn at
    `learning_rate`, and all others at `head_rate`.
    """

    network: nn.Module
    settings: LoopSettings
    cluster: Cluster
    steps_per_epoch: int
    monitor_class: type[Monitor] = Monitor  # a subclass records and checks what `after_step` returns
    sync_batch_norm: bool = True  # whether several GPUs share their batch statistics

    @abstractmethod
    def batches(self, epoch: int, start: int) -> Iterator[Batch]:
        """Yield this process's share of the batches of `epoch`, on its device, from step `start` of that epoch on.

        They must follow from the seed and the epoch alone, so that a resumed run sees what an unbroken one would.
        """

    @abstractmethod
    def loss(self, batch: Batch, forward: Forward) -> tuple[Tensor, Outputs]:
        """Return the loss of a batch, and the outputs to pass to `after_step`.

        `forward` runs the network in the run's precision and returns float32 outputs. torch's generators are seeded for
        the step, so this is the place to augment. The loss must be that of the whole batch, the same in every process:
        pass the outputs, or each sample's loss, through `Cluster.gather`.
        """

    def after_step(self, outputs: Outputs) -> list[Tensor]:
        """Do what follows the optimiser's step, without gradients, and return any scalar metrics for the monitor."""
        return []
