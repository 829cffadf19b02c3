"""The recipes that model selection tries, and the training of one within a time budget."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch

from skulens.matching.references import References
from skulens.recipes.settings import validate_settings
from skulens_training.embedding import defaults
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.dataset import Dataset
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.evaluation.evaluator import Evaluator
from skulens_training.embedding.plan import Plan, build_method
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.runs import execute_plan
from skulens_training.embedding.task import EmbeddingTask
from skulens_training.engine.cluster import Cluster, reporting_out_of_memory
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import Progress

MAX_EPOCHS = 30

_TIMED_STEPS = 3


@dataclass(frozen=True)
class Recipe:
    """The settings of one candidate, and what it needs."""

    name: str
    settings: Mapping[str, Any]
    needs_gpu: bool = False

    @property
    def distils(self) -> bool:
        """Whether it learns from a teacher. Such a model is meant as a cascade's draft encoder."""
        return bool(self.settings["method"] == "distillation")


_SMALL = {"image_size": 128, "batch_size": 48}

RECIPES = [
    Recipe(
        "distilled",
        _SMALL | {"encoder": "resnet18-mid", "method": "distillation", "learning_rate": 3e-4, "head_rate": 0.01},
    ),
    Recipe("contrastive", _SMALL | {"encoder": "resnet18", "method": "supcon", "learning_rate": 0.002}),
    Recipe("contrastive-large", {"encoder": "siglip2-base", "method": "supcon", "train_blocks": 4}, needs_gpu=True),
]


class _TimingDone(Exception):
    """Raised from the progress callback, to stop the loop once enough steps have been timed."""


@dataclass(frozen=True, kw_only=True)
class RecipeTrainer:
    """The trainer of recipes on one dataset. `teacher_references` gives the teacher's embeddings of pictures."""

    dataset: Dataset
    cluster: Cluster
    teacher_references: Callable[[Sequence[Picture]], References]
    epoch_seconds: dict[str, float] = field(default_factory=dict)  # as last measured, by the recipe's name

    def train(
        self, recipe: Recipe, pictures: list[Picture], folder: RunFolder, *, seconds: float, progress: Progress
    ) -> int:
        """Train for as many epochs as fit into `seconds`, which may be none, and return their number.

        A run that has already begun in `folder` is resumed, with the epochs that it was given then.
        """
        if folder.is_run():
            epochs = folder.settings().epochs
        else:
            self.epoch_seconds[recipe.name] = self._time_epoch(self._plan(recipe, pictures))
            epochs = min(int(seconds / self.epoch_seconds[recipe.name]), MAX_EPOCHS)
        if epochs > 0:
            execute_plan(self._plan(recipe, pictures, epochs=epochs), folder, Evaluator(self.cluster), progress)
        return max(epochs, 0)

    def _plan(self, recipe: Recipe, pictures: list[Picture], **overrides: Any) -> Plan:
        given = validate_settings({**recipe.settings, **overrides})
        settings = defaults.for_pictures(defaults.resolve(given, self.cluster), given, pictures, 1)
        method = build_method(settings, pictures, self.teacher_references(pictures) if recipe.distils else None)
        return Plan(method=method, datasets=[self.dataset], pictures=pictures, seen={p.sha256 for p in pictures})

    def _time_epoch(self, plan: Plan) -> float:
        """Estimate an epoch's duration from a few steps of a throwaway plan. The first warm up, and do not count."""
        times: list[float] = []

        def record_time(_stage: str, _fraction: float) -> None:
            if self.cluster.device.type == "cuda":
                torch.cuda.synchronize()
            times.append(time.perf_counter())
            if len(times) > _TIMED_STEPS + 2:
                raise _TimingDone

        crops = Crops(plan.pictures, plan.settings.image_size, keep=False)
        task = EmbeddingTask(plan.method, crops, self.cluster)
        with suppress(_TimingDone), reporting_out_of_memory():
            Loop(task).fit(None, record_time)
        return (times[-1] - times[2]) / _TIMED_STEPS * task.steps_per_epoch
