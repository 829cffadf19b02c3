"""The recipes that are tried, and the training of one for about a given time."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from skulens.matching.references import References
from skulens.recipes.settings import validate_settings
from skulens_training.embedding import defaults
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.dataset import Dataset
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.evaluation.evaluator import Evaluator
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.plan import Plan, starting_backbone
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.runs import execute_plan
from skulens_training.embedding.selection.distillation import Student
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import Progress
from skulens_training.engine.seeds import seeded

MAX_EPOCHS = 30

_TIMED_STEPS = 3


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: Mapping[str, Any]
    distils: bool = False
    needs_gpu: bool = False


_SMALL = {"encoder": "resnet18", "image_size": 128, "batch_size": 48, "learning_rate": 0.002}

RECIPES = [
    Recipe("distilled", _SMALL | {"method": "cross-entropy", "head_rate": 0.003}, distils=True),
    Recipe("contrastive", _SMALL | {"method": "supcon"}),
    Recipe("contrastive-large", {"encoder": "siglip2-base", "method": "supcon", "train_blocks": 4}, needs_gpu=True),
]


class _TimingDone(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class RecipeTrainer:
    dataset: Dataset
    cluster: Cluster
    teacher_references: Callable[[Sequence[Picture]], References]

    def train(
        self,
        recipe: Recipe,
        pictures: list[Picture],
        folder: RunFolder,
        *,
        seconds: float,
        progress: Progress,
        start: RunFolder | None = None,
    ) -> int:
        """For as many epochs as fit, which it returns; if not even one does, for none. A run that has begun goes on."""
        given = {**recipe.settings, **({"weights": start.path} if start else {})}
        if folder.is_run():
            epochs = folder.settings().epochs
        else:
            epochs = min(int(seconds / self._epoch_seconds(self._plan(recipe, given, pictures))), MAX_EPOCHS)
        if epochs > 0:
            execute_plan(
                self._plan(recipe, given | {"epochs": epochs}, pictures), folder, Evaluator(self.cluster), progress
            )
        return max(epochs, 0)

    def _plan(self, recipe: Recipe, given: Mapping[str, Any], pictures: list[Picture]) -> Plan:
        given = validate_settings(given)
        settings = defaults.for_pictures(defaults.resolve(given, self.cluster), given, pictures, 1)
        with seeded(settings.seed):
            backbone = starting_backbone(settings)
            settings = defaults.for_backbone(settings, backbone)
            method = (
                Student(backbone, settings, self.teacher_references(pictures))
                if recipe.distils
                else METHODS[settings.method](backbone, settings, len({picture.sku for picture in pictures}))
            )
        seen = {picture.sha256 for picture in pictures}
        return Plan(
            settings=settings,
            datasets=[self.dataset],
            pictures=pictures,
            seen=seen,
            method=method,
            exam=None,
            warnings=[],
        )

    def _epoch_seconds(self, plan: Plan) -> float:
        """From a few steps of a copy that is thrown away. The first ones, which warm up, do not count."""
        times: list[float] = []

        def record_time(_stage: str, _fraction: float) -> None:
            if self.cluster.device.type == "cuda":
                torch.cuda.synchronize()
            times.append(time.perf_counter())
            if len(times) > _TIMED_STEPS + 2:
                raise _TimingDone

        crops = Crops(plan.pictures, plan.settings.image_size, keep=False)
        loop = Loop(plan.method, crops, encode_labels(plan.pictures), self.cluster)
        with suppress(_TimingDone):
            loop.fit(None, record_time)
        return (times[-1] - times[2]) / _TIMED_STEPS * loop.steps_per_epoch
