"""The planning of a run: everything that is settled, or refused, before the first step."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skulens.matching.references import References
from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.rules import check_enough
from skulens.recipes.settings import DATA, Settings, names_in
from skulens_training.backbones import Backbone, build_backbone, is_bundle
from skulens_training.backbones.bundle_models import BundleBackbone
from skulens_training.embedding import defaults
from skulens_training.embedding.data.audit import audit_dataset, summarise
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.dataset import Dataset, open_dataset
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.evaluation.evaluation_split import EvaluationSplit, make_evaluation_split
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.methods.base import Method
from skulens_training.embedding.methods.distillation import Distillation
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.teachers import embed_by_teacher
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.progress import Progress
from skulens_training.engine.seeds import seeded

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run that is ready to start: its untrained method, its pictures and its evaluation split."""

    method: Method
    datasets: list[Dataset]  # the one to train on, then any other to evaluate on
    pictures: list[Picture]  # to train on
    seen: set[str]  # by the end of training, as SHA-256
    split: EvaluationSplit | None = None
    warnings: Sequence[str] = ()

    @property
    def settings(self) -> Settings:
        """The settings, with every default filled in."""
        return self.method.settings

    def crops(self, pictures: Sequence[Picture]) -> Crops:
        """Return a loader for `pictures`, which keeps them decoded if all of the run's pictures fit in memory."""
        count = len({*self.pictures, *(self.split.references + self.split.queries if self.split else [])})
        size = self.settings.image_size
        return Crops(pictures, size, keep=count * 3 * size**2 <= self.settings.memory_gb * 1e9)

    def checksums(self) -> list[str]:
        """Return the checksum of each dataset."""
        return [dataset.checksum() for dataset in self.datasets]


@dataclass
class Planner:
    """The maker of plans for one dataset, which it audits once however many runs there are."""

    data: Path
    cluster: Cluster
    progress: Progress
    _opened: dict[tuple[object, ...], Dataset] = field(default_factory=dict)
    _taught: dict[tuple[object, ...], References] = field(default_factory=dict)

    def plan(self, given: Mapping[str, Any]) -> Plan:
        """Return the plan for the validated settings `given`, or raise `TrainingError`. Nothing is written."""
        settings = defaults.resolve(given, self.cluster)
        if is_bundle(settings.weights) and (settings.epochs or "fine-tune" in settings.protocols):
            raise invalid_setting("A bundle cannot be trained or fine-tuned. Set weights to its run's folder.")
        earlier = defaults.earlier_run(settings.weights)
        seen = earlier.seen() if earlier else set()
        if settings.evaluate_on:  # the split and the filter are for the dataset that is evaluated on
            whole = Settings(labels=settings.labels, test_share=0, val_share=0)
            target = replace(settings, labels=True)
            datasets = [self._open(self.data, whole), self._open(Path(settings.evaluate_on), target)]
        else:
            datasets = [self._open(self.data, settings)]

        pictures = []
        if settings.epochs:
            pictures = datasets[0].part("train", labelled=METHOD_SPECS[settings.method].needs_labels)
            settings = defaults.for_pictures(settings, given, pictures, self.cluster.size)
            _check_enough(pictures, settings, self.cluster.size)
        elif settings.embedding == "projection":
            raise invalid_setting("With no epochs there is no trained projection to use as the embedding.")
        seen |= {picture.sha256 for picture in pictures}

        split, warnings = None, []
        seen_by_other = RunFolder(Path(settings.leave_out)).seen() if settings.leave_out else set()
        try:
            split = make_evaluation_split(datasets[-1], part=settings.queries, seen=seen | seen_by_other)
        except TrainingError as error:
            if not settings.epochs or given.keys() & {"evaluate_on", "protocols", "queries"}:
                raise
            warnings.append(f"Nothing is evaluated. {error}")

        method = build_method(settings, pictures, self._embed_by_teacher(settings, pictures))
        return Plan(method=method, datasets=datasets, pictures=pictures, seen=seen, split=split, warnings=warnings)

    def _embed_by_teacher(self, settings: Settings, pictures: list[Picture]) -> References | None:
        """Return the teacher's embeddings of the pictures, if the run has one. They are made once for all runs."""
        key = (settings.teacher, *pictures)
        if settings.teacher and pictures and key not in self._taught:
            self._taught[key] = embed_by_teacher(settings.teacher, pictures, self.cluster, self.progress)
        return self._taught.get(key)

    def _open(self, folder: Path, settings: Settings) -> Dataset:
        """Return the dataset in `folder`. The first time, audit it and log the findings."""
        key = (folder, *(getattr(settings, name) for name in names_in(DATA)))
        if key not in self._opened:
            self._opened[key] = dataset = open_dataset(folder, settings, self.progress)
            if self.cluster.is_main:
                for sentence, examples in summarise(audit_dataset(dataset)):
                    log.log(logging.WARNING if examples else logging.INFO, "\n  ".join([sentence, *examples]))
        return self._opened[key]


def build_method(settings: Settings, pictures: Sequence[Picture], teacher: References | None = None) -> Method:
    """Return the untrained method for `pictures`. Distillation also needs a `teacher`'s embeddings of them."""
    with seeded(settings.seed):
        backbone = starting_backbone(settings)
        settings = defaults.for_backbone(settings, backbone)
        method = METHODS[settings.method](backbone, settings, len({picture.sku for picture in pictures}) or 1)
        if teacher is not None and isinstance(method, Distillation):
            method.learn_from(teacher)
        return method


def starting_backbone(settings: Settings) -> Backbone:
    """Return the backbone that the settings start from, with any blocks frozen."""
    if is_bundle(settings.weights):
        return BundleBackbone(Path(settings.weights))
    earlier = defaults.earlier_run(settings.weights)
    with seeded(settings.seed):
        weights = earlier.backbone if earlier else settings.weights
        backbone = build_backbone(settings.encoder, weights=weights, image_size=settings.image_size)
    if settings.train_blocks:
        backbone.freeze_all_but(settings.train_blocks)
    return backbone


def _check_enough(pictures: list[Picture], settings: Settings, processes: int) -> None:
    name, skus = settings.method, {picture.sku for picture in pictures}
    check_enough(name, pictures=len(pictures), skus=len(skus - {None}), processes=processes)
    if METHOD_SPECS[name].needs_labels and settings.temperature and settings.views == 1 and len(skus) == len(pictures):
        detail = f"With one picture a SKU and one view, {name} has no pair. Set views to 2."
        raise TrainingError("too_few_images", detail)
