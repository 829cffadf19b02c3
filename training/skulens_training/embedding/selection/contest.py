"""The whole of `improve`: hold pictures and SKUs out, score what there is, try the recipes, and finish the best."""

import random
import time
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skulens.matching.references import Flags
from skulens.recipes.errors import TrainingError
from skulens.recipes.settings import Settings
from skulens.vision import Bundle, Encoder
from skulens_training.embedding.data.dataset import open_dataset
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.evaluation.exam import set_exam
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.selection.advice import why_not_quantised
from skulens_training.embedding.selection.candidates import RECIPES, Coach, Recipe
from skulens_training.embedding.selection.scoring import Marker, Marks, Vectors, embed, read, speed_of
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.progress import Progress, divided, prefixed
from skulens_training.export.quantisation import quantise

QUANTISED = "quantised"  # an entry's name

_HELD_OUT = 0.2  # of the pictures
_UNSEEN = 0.15  # of the SKUs
_LEAST_QUERIES = 50  # that a trained model must not have seen, to be scored
_FOR_EMBEDDING = 0.4  # of the time that is left, at most, for each existing model
_FOR_QUANTISING = 0.5  # the same, at most
_MEASURED_ON = 64  # pictures, for a quantised model's ranges
_FOR_FINISHING = 2  # times as long as a trial
_AROUND_A_RUN = 30  # seconds to time, export and load it


@dataclass(frozen=True, kw_only=True)
class Existing:
    """A model that is there already."""

    bundle: Bundle
    known: Vectors  # embeddings that need not be made again
    seen: Container[str]  # the pictures that it was trained on


@dataclass
class Entry:
    marks: Marks
    recipe: Recipe | None = None
    epochs: int = 0  # in its trial
    run: RunFolder | None = None  # once it is a finalist
    last_epochs: int = 0  # after its trial, on all the pictures


@dataclass
class Contest:
    """Its runs are folders in `out`. Repeated, it goes on with them."""

    data: Path
    out: Path
    cluster: Cluster
    deadline: float  # by `time.monotonic`
    load: Callable[[Bundle], Encoder] = Encoder  # as the service would
    quantised: Bundle | None = None  # if it has an entry
    entries: dict[str, Entry] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def run(self, existing: Mapping[str, Existing], *, teacher: str, progress: Progress) -> None:
        """Scores `existing` in their order, for as long as there is time. The first is the one to quantise."""
        opening, scoring, rounding, trying, finishing = divided(progress, 0.1, 0.5, 0.4, 2, _FOR_FINISHING)
        self._set_exam(existing, opening)
        embedded = {
            name: self._score_existing(name, model, prefixed(step, name))
            for (name, model), step in zip(existing.items(), divided(scoring, *[1] * len(existing)), strict=True)
        }
        first = next(iter(existing))
        self._quantise(first, existing[first].bundle, embedded[first], prefixed(rounding, f"Quantising {first}"))
        coach = Coach(
            dataset=self._dataset,
            cluster=self.cluster,
            taught=lambda pictures: self.marker.references(pictures, embedded[teacher]),
        )
        on_gpu = self.cluster.device.type == "cuda"
        recipes = [
            each for each in RECIPES if (on_gpu or not each.needs_gpu) and (embedded[teacher] or not each.distils)
        ]
        for i, (recipe, step) in enumerate(zip(recipes, divided(trying, *[1] * len(recipes)), strict=True)):
            self._try(coach, recipe, 1 / (len(recipes) - i + _FOR_FINISHING), prefixed(step, f"Trying {recipe.name}"))
        self._finish(coach, finishing)

    @property
    def unseen(self) -> Flags:
        """For each query, whether no trial trained on its SKU."""
        return np.array([query.sku in self._unseen_skus for query in self.marker.exam.queries])

    def _set_exam(self, existing: Mapping[str, Existing], progress: Progress) -> None:
        """A dataset's own `test` is left alone."""
        self._dataset = dataset = open_dataset(self.data, Settings(test_share=0, val_share=_HELD_OUT), progress)
        self._pictures = dataset.part("train", labelled=True) + dataset.part("val", labelled=True)
        exam = set_exam(dataset, part="val", seen=())
        seen = {
            query.sha256 for query in exam.queries if any(query.sha256 in model.seen for model in existing.values())
        }
        if seen and len(exam.queries) - len(seen) >= _LEAST_QUERIES:
            exam = set_exam(dataset, part="val", seen=seen)
        skus = sorted({str(query.sku) for query in exam.queries})
        self._unseen_skus = set(random.Random(0).sample(skus, round(_UNSEEN * len(skus))))
        self.marker = Marker(exam, self._pictures)

    def _score_existing(self, name: str, model: Existing, progress: Progress) -> Vectors:
        """Its embeddings; or none, if they would take too long."""
        speed = speed_of(encoder := self.load(model.bundle), self._pictures[0])
        seconds = sum(picture.sha256 not in model.known for picture in self._pictures) / speed
        if seconds > max(_FOR_EMBEDDING * self._left(), _AROUND_A_RUN):
            needed = f"{seconds / _FOR_EMBEDDING / 60 + 2:.0f} minutes"
            self.warnings.append(f"{name} was left out: embedding the pictures with it needs a budget of {needed}.")
            return {}
        vectors = embed(encoder, self._pictures, model.known, progress)
        if any(query.sha256 in model.seen for query in self.marker.exam.queries):
            self.warnings.append(f"{name} could not be scored: it was trained on nearly all these pictures.")
        else:
            self.entries[name] = Entry(self.marker.mark(vectors, speed))
        return vectors

    def _quantise(self, name: str, bundle: Bundle, exact: Vectors, progress: Progress) -> None:
        if name not in self.entries or QUANTISED in bundle.origin:
            return
        original, exam = self.entries[name].marks, self.marker.exam
        seconds = (len(self._pictures) / 1.5 + 5 * _MEASURED_ON) / original.crops_per_second
        if seconds > max(_FOR_QUANTISING * self._left(), _AROUND_A_RUN):
            needed = f"{seconds / _FOR_QUANTISING / 60 + 2:.0f} minutes"
            self.warnings.append(f"{name} was not quantised: that needs a budget of {needed}.")
            return
        measuring, scoring = divided(progress, 1, 4)
        sample = random.Random(0).sample(exam.references, min(_MEASURED_ON, len(exam.references)))
        crops = [read(picture, bundle.input_size) for picture in sample]
        # A hidden folder is not among what a job saves to resume from.
        if not (
            rounded := quantise(bundle, crops, self.out / f".{QUANTISED}", lambda done: measuring("Measuring", done))
        ):
            return
        speed = speed_of(encoder := self.load(rounded), sample[0])
        agreement = float(np.mean(np.vecdot(encoder.embed(crops), [exact[picture.sha256] for picture in sample])))
        if not (why_not := why_not_quantised(original, agreement, speed, None)):
            marks = self.marker.mark(embed(encoder, exam.references + exam.queries, {}, scoring), speed)
            if not (why_not := why_not_quantised(original, agreement, speed, marks)):
                self.entries[QUANTISED], self.quantised = Entry(marks), rounded
                return
        self.warnings.append(f"{name} is not offered quantised: {why_not}.")

    def _try(self, coach: Coach, recipe: Recipe, share: float, progress: Progress) -> None:
        pictures = [picture for picture in self.marker.exam.references if picture.sku not in self._unseen_skus]
        if done := self._run(coach, recipe, pictures, RunFolder(self.out / recipe.name), None, share, progress):
            self.entries[recipe.name] = Entry(done[0], recipe, epochs=done[1])

    def _finish(self, coach: Coach, progress: Progress) -> None:
        """The best trial of each encoder goes on, with the pictures and SKUs that were held out.

        It keeps its trial's marks, as it has now seen the queries. If it does worse on them even so, the trial stands.
        """
        ranked = sorted(self.entries.values(), key=lambda entry: entry.marks.figures["top1"])
        finalists = {entry.recipe.settings["encoder"]: (entry.recipe, entry) for entry in ranked if entry.recipe}
        steps = divided(progress, *[1] * len(finalists))
        for i, ((recipe, entry), step) in enumerate(zip(finalists.values(), steps, strict=True)):
            entry.run, final = RunFolder(self.out / recipe.name), RunFolder(self.out / f"{recipe.name}-final")
            share, step = 1 / (len(finalists) - i), prefixed(step, f"Finishing {recipe.name}")
            done = self._run(coach, recipe, self._pictures, final, entry.run, share, step)
            if done and done[0].figures["top1"] >= entry.marks.figures["top1"]:
                entry.run, entry.last_epochs = final, done[1]

    def _run(
        self,
        coach: Coach,
        recipe: Recipe,
        pictures: list[Picture],
        folder: RunFolder,
        start: RunFolder | None,
        share: float,
        progress: Progress,
    ) -> tuple[Marks, int] | None:
        """Its marks and its epochs, from this share of the time that is left."""
        training, scoring = divided(progress, 9, 1)
        seconds = 0.85 * share * self._left() - _AROUND_A_RUN
        try:
            epochs = coach.train(recipe, pictures, folder, seconds=seconds, progress=training, start=start)
        except TrainingError as error:
            if error.code not in ("collapsed", "not_finite", "out_of_memory", "download_failed"):
                raise
            self.warnings.append(f"The run {folder.path.name} failed. {error}")
            return None
        if not epochs:
            self.warnings.append(f"The run {folder.path.name} was left out: not one epoch fits into its share of time.")
            return None
        encoder, exam = self.load(Bundle.open(folder.bundle)), self.marker.exam
        vectors = embed(encoder, exam.references + exam.queries, {}, scoring)
        return self.marker.mark(vectors, speed_of(encoder, pictures[0])), epochs

    def _left(self) -> float:
        return self.deadline - time.monotonic()
