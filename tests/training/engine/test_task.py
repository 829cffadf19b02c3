"""The engine trains a task that is no encoder: a small network that finds the box of a bright square."""

import itertools
from dataclasses import dataclass, field, replace

import pytest
import torch
from torch import nn

from skulens_training.engine.loop import Loop
from skulens_training.engine.monitor import Monitor
from skulens_training.engine.progress import silent
from skulens_training.engine.seeds import seeded
from skulens_training.engine.task import LoopSettings, Task
from tests.support.training import CPU, refused

SETTINGS = LoopSettings(
    epochs=6,
    seed=0,
    optimizer="adamw",
    learning_rate=0.01,
    head_rate=0.01,
    weight_decay=0,
    warmup=0.1,
    rate_floor=0,
    precision="float32",
    compile=False,
    checkpoint_seconds=0,
)
STEPS = 25


class BoxNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten())
        self.head = nn.Linear(4 * 6 * 6, 4)

    def forward(self, images):
        return [self.head(self.backbone(images))]


class Boxes(Task):
    def batches(self, epoch, start):
        generator = torch.Generator().manual_seed(epoch)
        for corners in torch.randint(6, (self.steps_per_epoch, 16, 2), generator=generator)[start:]:
            images = torch.zeros(len(corners), 1, 8, 8)
            for image, (x, y) in zip(images, corners, strict=True):
                image[:, y : y + 3, x : x + 3] = 1
            yield images, torch.cat([corners, corners + 3], dim=1) / 8

    def loss(self, batch, forward):
        images, boxes = batch
        (predicted,) = forward(images + 0.05 * torch.randn_like(images))
        errors = self.cluster.gather(predicted - boxes)
        return errors.square().mean(), [errors]


class MeasuredBoxes(Boxes):
    def after_step(self, outputs):
        return [outputs[0].abs().max()]


@dataclass
class WorstError(Monitor):
    worst: list[float] = field(default_factory=list)

    def record(self, losses, metrics, seconds):
        super().record(losses, metrics, seconds)
        self.worst += metrics[0]

    def end_epoch(self, learning_rate):
        super().end_epoch(learning_rate, worst_error=max(self.worst))
        self.worst = []


def make(task_class=Boxes, settings=SETTINGS, **options):
    with seeded(0):
        return task_class(network=BoxNetwork(), settings=settings, cluster=CPU, steps_per_epoch=STEPS, **options)


def test_a_task_needs_only_batches_and_a_loss():
    history = Loop(make()).fit(None, silent)
    assert [list(epoch) for epoch in history] == [["epoch", "loss", "learning_rate", "seconds"]] * SETTINGS.epochs
    assert history[-1]["loss"] < history[0]["loss"] / 10


def test_a_task_broken_in_mid_epoch_resumes_with_its_weights_and_its_own_metrics(tmp_path):
    whole, broken, resumed = (make(MeasuredBoxes, monitor_class=WorstError) for _ in range(3))
    expected = Loop(whole).fit(None, silent)
    steps, later = itertools.count(), []

    def breaking(stage, fraction):
        if next(steps) == 44:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Loop(broken).fit(tmp_path / "checkpoint.pt", breaking)
    history = Loop(resumed).fit(tmp_path / "checkpoint.pt", lambda stage, _: later.append(stage))

    assert len(later) == SETTINGS.epochs * STEPS - 40
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), atol=0, rtol=0)
    for key in ("loss", "worst_error"):
        assert [epoch[key] for epoch in history] == [epoch[key] for epoch in expected]


def test_a_task_that_diverges_is_stopped():
    task = make(settings=replace(SETTINGS, optimizer="sgd", learning_rate=1000, head_rate=1000))
    with refused("not_finite", "in epoch 1. Lower learning_rate, or set precision"):
        Loop(task).fit(None, silent)
