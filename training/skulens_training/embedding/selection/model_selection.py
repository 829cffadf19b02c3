"""The steps of `improve`: hold out pictures and SKUs, score the existing models, try the recipes, finish the best."""

import math
import random
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from skulens.matching.references import Flags
from skulens.recipes.errors import TrainingError
from skulens.recipes.settings import Settings
from skulens.vision import Bundle, Encoder
from skulens_training.embedding.data.dataset import open_dataset
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.evaluation.evaluation_split import make_evaluation_split
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.selection.candidates import RECIPES, Recipe, RecipeTrainer
from skulens_training.embedding.selection.recommendation import reason_to_reject_quantised
from skulens_training.embedding.selection.scoring import Scorer, Scores, Vectors, embed, measure_speed, read
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.progress import Progress, prefixed, split_progress
from skulens_training.export.quantisation import quantise

QUANTISED = "quantised"  # the name of the quantised candidate

_VAL_SHARE = 0.2  # of the pictures, held out as queries
_UNSEEN_SKU_SHARE = 0.15  # of the SKUs, which no trial trains on
_MIN_QUERIES = 50  # a trained model is scored only if it has not seen this many
_EMBEDDING_SHARE = 0.4  # the largest share of the remaining time for each existing model
_QUANTISING_SHARE = 0.5  # the largest share of the remaining time for quantising
_UNLABELLED_SHARE = 0.3  # the largest share of the remaining time for the teacher to embed unlabelled pictures
_CALIBRATION_PICTURES = 64  # on which a quantised model's ranges are measured
_FINAL_RUN_WEIGHT = 2  # a final run gets this many times as long as a trial
_TRAINING_SHARE = 0.85  # of a run's time; the rest is for scoring it
_LEAST_RUN_SHARE = 1 / (len(RECIPES) + 2 * _FINAL_RUN_WEIGHT)  # of the time for all runs
_USEFUL_EPOCHS = 3
_RUN_OVERHEAD = 30  # seconds to time, export and load a run


@dataclass(frozen=True, kw_only=True)
class ExistingModel:
    """A registered model to compare with."""

    bundle: Bundle
    known: Vectors  # embeddings that need not be made again
    seen: Container[str]  # the pictures that it was trained on


@dataclass
class Candidate:
    """A scored model: an existing one, a quantised one, or one trained from a recipe."""

    scores: Scores
    recipe: Recipe | None = None
    epochs: int = 0  # in its trial
    run: RunFolder | None = None  # once it is to be registered
    last_epochs: int = 0  # after its trial, on all the pictures


@dataclass
class ModelSelection:
    """One search for a better model. Its runs are folders in `out`, and a repeated search resumes them."""

    data: Path
    out: Path
    cluster: Cluster
    deadline: float  # by `time.monotonic`
    load: Callable[[Bundle], Encoder] = Encoder  # loads a bundle as the service would
    unlabelled: Sequence[Picture] = ()  # more pictures to distil on, the most useful first
    distilled_on: int = 0  # how many of those the teacher has embedded
    quantised: Bundle | None = None  # set if it is a candidate
    candidates: dict[str, Candidate] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    minutes_needed: int | None = None  # the budget in which what was left out for lack of time would have run
    _started: float = field(default_factory=time.monotonic)

    def run(self, existing: Mapping[str, ExistingModel], *, teacher: str, progress: Progress) -> None:
        """Fill in `candidates` and `warnings`.

        The `existing` models are scored in their order, for as long as there is time. The first is the one to quantise.
        """
        steps = split_progress(progress, 0.1, 0.5, 0.4, 1 if self.unlabelled else 0, 3, _FINAL_RUN_WEIGHT)
        opening, scoring, quantising, teaching, trying, finishing = steps
        self.warnings += filter(None, [self.cluster.warning])
        self._hold_out(existing, opening)
        embedded = {}
        for name, step in zip(existing, split_progress(scoring, *[1] * len(existing)), strict=True):
            embedded[name] = self._score_existing(name, existing[name], prefixed(step, name))
        first = next(iter(existing))
        self._quantise(first, existing[first].bundle, embedded[first], prefixed(quantising, f"Quantising {first}"))
        taught = embedded[teacher] and self._embed_unlabelled(existing[teacher].bundle, embedded[teacher], teaching)
        self._trainer = RecipeTrainer(
            dataset=self._dataset,
            cluster=self.cluster,
            teacher_references=lambda pictures: self.scorer.teacher(pictures, taught),
        )
        self._run_trials(trying, taught=taught)
        self._train_finalists(finishing)

    @property
    def unseen(self) -> Flags:
        """A flag for each query, set if no trial trained on its SKU."""
        return np.array([query.sku in self._unseen_skus for query in self.scorer.split.queries])

    def _hold_out(self, existing: Mapping[str, ExistingModel], progress: Progress) -> None:
        """Choose the queries, and the SKUs that no trial trains on. A dataset's own `test` part is left alone."""
        self._dataset = dataset = open_dataset(self.data, Settings(test_share=0, val_share=_VAL_SHARE), progress)
        self._pictures = dataset.part("train", labelled=True) + dataset.part("val", labelled=True)
        split = make_evaluation_split(dataset, part="val", seen=())
        seen = {query.sha256 for query in split.queries if any(query.sha256 in m.seen for m in existing.values())}
        if seen and len(split.queries) - len(seen) >= _MIN_QUERIES:
            split = make_evaluation_split(dataset, part="val", seen=seen)
        skus = sorted({str(query.sku) for query in split.queries})
        self._unseen_skus = set(random.Random(0).sample(skus, round(_UNSEEN_SKU_SHARE * len(skus))))
        self.scorer = Scorer(split, self._pictures)

    def _score_existing(self, name: str, model: ExistingModel, progress: Progress) -> Vectors:
        """Score `model` if it has not seen the queries, and return its embeddings, or none if they take too long."""
        encoder = self.load(model.bundle)
        speed = measure_speed(encoder, self._pictures[0])
        seconds = sum(picture.sha256 not in model.known for picture in self._pictures) / speed
        if seconds > max(_EMBEDDING_SHARE * self._seconds_left(), _RUN_OVERHEAD):
            needed = self._note_need(seconds / _EMBEDDING_SHARE)
            self.warnings.append(f"{name} was left out: embedding the pictures with it needs a budget of {needed}.")
            return {}
        vectors = embed(encoder, self._pictures, model.known, progress)
        if any(query.sha256 in model.seen for query in self.scorer.split.queries):
            self.warnings.append(f"{name} could not be scored: it was trained on nearly all these pictures.")
        else:
            self.candidates[name] = Candidate(self.scorer.score(vectors, speed))
        return vectors

    def _quantise(self, name: str, bundle: Bundle, exact: Vectors, progress: Progress) -> None:
        """Add a quantised copy of `bundle` as a candidate, or warn why not. `exact` are the original's embeddings."""
        if name not in self.candidates or QUANTISED in bundle.origin:
            return
        if self.cluster.device.type == "cuda":
            self.warnings.append(f"{name} was not quantised: that speeds up a CPU, and this worker has a GPU.")
            return
        original, split = self.candidates[name].scores, self.scorer.split
        seconds = (len(self._pictures) / 1.5 + 5 * _CALIBRATION_PICTURES) / original.crops_per_second
        if seconds > max(_QUANTISING_SHARE * self._seconds_left(), _RUN_OVERHEAD):
            needed = self._note_need(seconds / _QUANTISING_SHARE)
            self.warnings.append(f"{name} was not quantised: that needs a budget of {needed}.")
            return
        measuring, scoring = split_progress(progress, 1, 4)
        sample = random.Random(0).sample(split.references, min(_CALIBRATION_PICTURES, len(split.references)))
        crops = [read(picture, bundle.input_size) for picture in sample]
        out = self.out / f".{QUANTISED}"  # a hidden folder is not among what a job saves to resume from
        quantised = quantise(bundle, crops, out, lambda done: measuring("Measuring", done))
        if not quantised:
            return
        encoder = self.load(quantised)
        speed = measure_speed(encoder, sample[0])
        agreement = float(np.mean(np.vecdot(encoder.embed(crops), [exact[picture.sha256] for picture in sample])))
        reason = reason_to_reject_quantised(original, agreement, speed, None)
        if not reason:
            scores = self.scorer.score(embed(encoder, split.references + split.queries, {}, scoring), speed)
            reason = reason_to_reject_quantised(original, agreement, speed, scores)
        if reason:
            self.warnings.append(f"{name} is not offered quantised: {reason}.")
        else:
            self.candidates[QUANTISED], self.quantised = Candidate(scores), quantised

    def _embed_unlabelled(self, teacher: Bundle, known: Vectors, progress: Progress) -> Vectors:
        """Return the teacher's `known` embeddings, and those of as many unlabelled pictures as there is time for."""
        missing = [picture for picture in self.unlabelled if picture.sha256 not in known]
        if not missing:
            return known
        encoder = self.load(teacher)
        affordable = int(max(_UNLABELLED_SHARE * self._seconds_left(), 0) * measure_speed(encoder, missing[0]))
        return embed(encoder, missing[:affordable], known, prefixed(progress, "The products of scans"))

    def _run_trials(self, progress: Progress, *, taught: Vectors) -> None:
        """Train and score each recipe that can run here, without the held-out pictures and SKUs.

        `taught` are the teacher's embeddings. A distilled model has no final run, and gets that time for its trial.
        """
        on_gpu = self.cluster.device.type == "cuda"
        recipes = [each for each in RECIPES if (on_gpu or not each.needs_gpu) and (taught or not each.distils)]
        pictures = [picture for picture in self.scorer.split.references if picture.sku not in self._unseen_skus]
        held_out = {query.group for query in self.scorer.split.queries}
        unlabelled = [each for each in self.unlabelled if each.sha256 in taught and each.group not in held_out]
        self.distilled_on = len(unlabelled)
        weights = [1 + _FINAL_RUN_WEIGHT * recipe.distils for recipe in recipes]
        for i, (recipe, step) in enumerate(zip(recipes, split_progress(progress, *weights), strict=True)):
            share, own = weights[i] / (sum(weights[i:]) + _FINAL_RUN_WEIGHT), pictures + unlabelled * recipe.distils
            folder = RunFolder(self.out / recipe.name)
            if trial := self._train_and_score(recipe, own, folder, share, prefixed(step, f"Trying {recipe.name}")):
                trial.run = folder if recipe.distils else None
                self.candidates[recipe.name] = trial

    def _train_finalists(self, progress: Progress) -> None:
        """Train the best trial of each encoder further, with the pictures and SKUs that were held out.

        It keeps its trial's scores, as it has now seen the queries. If it does worse on them even so, the trial stands.
        A distilled model is left as it is, because a cascade is calibrated on the pictures that it has not seen.
        """
        unfinished = (candidate for candidate in self.candidates.values() if not candidate.run)
        ranked = sorted(unfinished, key=lambda candidate: candidate.scores.metrics["top1"])
        finalists = {trial.recipe.settings["encoder"]: (trial.recipe, trial) for trial in ranked if trial.recipe}
        steps = split_progress(progress, *[1] * len(finalists))
        for i, ((recipe, trial), step) in enumerate(zip(finalists.values(), steps, strict=True)):
            trial.run = RunFolder(self.out / recipe.name)
            continued = replace(recipe, settings={**recipe.settings, "weights": trial.run.path})
            folder = RunFolder(self.out / f"{recipe.name}-final")
            step = prefixed(step, f"Finishing {recipe.name}")
            final = self._train_and_score(continued, self._pictures, folder, 1 / (len(finalists) - i), step)
            if final and final.scores.metrics["top1"] >= trial.scores.metrics["top1"]:
                trial.run, trial.last_epochs = folder, final.epochs

    def _train_and_score(
        self, recipe: Recipe, pictures: list[Picture], folder: RunFolder, share: float, progress: Progress
    ) -> Candidate | None:
        """Train `recipe` in this share of the time that is left, and score it. Warn and return None if that fails."""
        training, scoring = split_progress(progress, 9, 1)
        seconds = _TRAINING_SHARE * share * self._seconds_left() - _RUN_OVERHEAD
        try:
            epochs = self._trainer.train(recipe, pictures, folder, seconds=seconds, progress=training)
        except TrainingError as error:
            if error.code not in ("collapsed", "not_finite", "out_of_memory", "download_failed"):
                raise
            self.warnings.append(f"The run {folder.path.name} failed. {error}")
            return None
        if not epochs:
            wanted = _USEFUL_EPOCHS * self._trainer.epoch_seconds[recipe.name] + _RUN_OVERHEAD
            needed = self._note_need(wanted / (_TRAINING_SHARE * _LEAST_RUN_SHARE))
            cause = f"not one epoch fits into its share of time. {_USEFUL_EPOCHS} epochs need a budget of {needed}"
            self.warnings.append(f"The run {folder.path.name} was left out: {cause}.")
            return None
        encoder, split = self.load(Bundle.open(folder.bundle)), self.scorer.split
        vectors = embed(encoder, split.references + split.queries, {}, scoring)
        return Candidate(self.scorer.score(vectors, measure_speed(encoder, pictures[0])), recipe, epochs)

    def _note_need(self, seconds: float) -> str:
        """Return in words the budget that would leave this many seconds now, and keep the largest such."""
        minutes = math.ceil((time.monotonic() - self._started + seconds) / 60) + 1
        self.minutes_needed = max(minutes, self.minutes_needed or 0)
        return f"{minutes} minutes"

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()
