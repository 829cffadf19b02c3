"""The job kinds that train and score encoders.

Each request refuses all that can be known to fail without opening a picture or a network.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import IO, Annotated, Any

from pydantic import Field, StrictBool, StrictFloat, StrictInt
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.core.text import ShortLine
from skulens.datasets.built_in import LINES, pictures_in_snapshot, take_snapshot
from skulens.datasets.schemas import CATALOGUE, DatasetName, DatasetSummary
from skulens.datasets.service import is_built_in, require_dataset, summary_of
from skulens.experiments.schemas import LIVE, ServiceProtocol, SweptValues, settings_model
from skulens.experiments.weights import is_weights_id, require_weights
from skulens.jobs.kinds import JobFiles, JobKind, JobRequest
from skulens.jobs.schemas import Output, Queue
from skulens.matching.matcher import MIN_HELD_OUT, MIN_SKUS
from skulens.recipes.encoders import ENCODERS, TIMM_PREFIX
from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.jobs import EVALUATING, TRAINING
from skulens.recipes.rules import check_enough, merge_settings
from skulens.recipes.settings import FIELDS, PROTOCOLS, Settings, require_one_of, validate_settings
from skulens.recipes.sweeps import expand_grid
from skulens.registry.active import active_id
from skulens.registry.builtin_models import BUILT_IN, DEFAULT
from skulens.registry.schemas import ModelId
from skulens.registry.service import check_room, require_model
from skulens.storage import FileStore
from skulens.vision.bundle import Task

_Minutes = Annotated[StrictInt | StrictFloat, Field(ge=1, le=limits.IMPROVE_MINUTES)]


class _OnDatasets(JobRequest):
    """The base class of requests that read datasets."""

    dataset: DatasetName

    def datasets(self) -> set[str]:
        """Return the names of all the datasets that the job reads."""
        return {self.dataset}

    def make_upload(self, db: Database) -> AbstractContextManager[IO[bytes] | None]:
        """Take a snapshot of the built-in datasets that the job reads, so that later edits do not reach it."""
        sources = [lines for name, lines in LINES.items() if name in self.datasets()]
        return take_snapshot(db, *sources) if sources else nullcontext()

    def check_inputs(self, session: Session) -> None:
        """Raise a `Problem` unless the job's models and datasets are there, and fit for it."""

    def admit(self, session: Session) -> dict[str, str]:
        self.check_inputs(session)
        uploads = [name for name in self.datasets() if not is_built_in(session, name)]
        return {name: require_dataset(session, name).file for name in uploads}


class _Experiment(_OnDatasets):
    """The base class of requests that take the trainer's settings."""

    def resolve(self, given: dict[str, Any]) -> list[Settings]:
        """Return the settings of each run, from those that were given. Raise `TrainingError` for a bad one."""
        raise NotImplementedError

    @cached_property
    def runs(self) -> list[Settings]:
        """The validated settings of each of the job's runs."""
        given = {name: value for name, value in self.parameters().items() if name in TRAINING}
        with _as_problem():
            return self.resolve(validate_settings(given))

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def datasets(self) -> set[str]:
        return {self.dataset, *(run.evaluate_on for run in self.runs if run.evaluate_on)}

    def models(self) -> list[str]:
        return sorted({*self._starts(), *(run.teacher for run in self.runs if run.teacher)})

    def _starts(self) -> set[str]:
        """Return the ids of the models whose weights the runs start from."""
        return {run.weights for run in self.runs if not is_weights_id(run.weights)} - {"pretrained", "random"}

    def check(self, files: FileStore) -> None:
        for weights_id in {run.weights for run in self.runs if is_weights_id(run.weights)}:
            require_weights(files, weights_id)

    def require_models(self, session: Session, *, trainable: bool) -> None:
        """Raise a `Problem` unless the job's models are encoders that exist and, if asked, can be trained."""
        for model in [require_model(session, model_id, task=Task.EMBEDDING) for model_id in self.models()]:
            if trainable and model.id in self._starts() and not model.trainable:
                detail = f"{model.id} came as a bundle alone, which cannot be trained. Upload its run's whole folder."
                raise Invalid("model_not_trainable", detail)


class Train(settings_model("TrainingSettings", TRAINING, _Experiment)):  # type: ignore[misc]
    """A job that trains an encoder, which becomes a model."""

    name: ShortLine | None = Field(None, description="What to call the model in lists.")
    compare: StrictBool = Field(True, description="Score the active model on the same queries.")
    processes: StrictInt = Field(1, ge=1, le=limits.PROCESSES, description="Train on this many of the worker's GPUs.")

    def resolve(self, given: dict[str, Any]) -> list[Settings]:
        run = merge_settings(given, inherited={}, processes=self.processes)
        if not 1 <= run.epochs <= limits.EPOCHS:
            raise invalid_setting(f"epochs must be from 1 to {limits.EPOCHS:,} in a job, and is {run.epochs:,}.")
        if run.encoder not in ENCODERS and not run.encoder.startswith(TIMM_PREFIX):
            choices = f"Choose from {', '.join(ENCODERS)}, or write {TIMM_PREFIX}NAME for any of timm's"
            raise invalid_setting(f"encoder cannot be {run.encoder!r}. {choices}. To go on from a model, set weights.")
        if run.weights in BUILT_IN:
            raise invalid_setting(f"To start from {run.weights}, set encoder to it, and leave weights out.")
        return [run]

    def check_inputs(self, session: Session) -> None:
        self.require_models(session, trainable=True)
        check_room(session)
        sizes = {name: summary_of(session, name) for name in self.datasets()}
        size = sizes[self.dataset]
        for run in self.runs:
            with _as_problem():
                check_enough(run.method, pictures=size.crops, skus=size.skus * run.labels, processes=self.processes)
            if run.evaluate_on or isinstance(self, Sweep):  # a single run can do without an evaluation
                _require_queries(sizes[run.evaluate_on or self.dataset])


class Sweep(Train):
    """A job that trains with each combination of some settings. Its best run becomes a model."""

    vary: dict[ShortLine, SweptValues] = Field(
        max_length=len(FIELDS), fail_fast=True, description="Each setting to vary, with its values."
    )

    def resolve(self, given: dict[str, Any]) -> list[Settings]:
        for name in self.vary:
            require_one_of("A setting to vary", name, TRAINING)
        return [run for _, each in expand_grid(self.vary, given) for run in Train.resolve(self, each)]


class Evaluate(settings_model("EvaluationSettings", EVALUATING, _Experiment)):  # type: ignore[misc]
    """A job that scores a model on a dataset."""

    model: ModelId | None = Field(None, description="Only the protocol `live` does without, and uses the active one.")
    protocol: ServiceProtocol = "retrieval"
    compare: StrictBool = Field(False, description="Score the active model on the same queries.")

    def resolve(self, given: dict[str, Any]) -> list[Settings]:
        require_one_of("protocol", self.protocol, (*PROTOCOLS, LIVE))
        if self.protocol == LIVE:
            if given or self.compare:
                raise invalid_setting(
                    f"The protocol live scores the service as it is, so leave out {min(given or ['compare'])}."
                )
            return []
        if self.model is None:
            raise Invalid("invalid_request", "model: name the model to score, such as resnet18.")
        given |= validate_settings({"protocols": self.protocol, "weights": self.model, "epochs": 0})
        if self.model in ("pretrained", "random") or is_weights_id(self.model):
            raise invalid_setting(f"model is the id of a model, such as resnet18, and cannot be {self.model!r}.")
        return [merge_settings(given, inherited={}, processes=1)]

    def check_inputs(self, session: Session) -> None:
        self.require_models(session, trainable=self.protocol == "fine-tune")
        dataset = summary_of(session, self.dataset)
        if self.protocol != LIVE:
            _require_queries(dataset)
        elif self.model not in (None, active_id(session)):
            raise Invalid("invalid_setting", f"The protocol live scores the active model, which {self.model} is not.")
        elif self.dataset == CATALOGUE or not dataset.skus:
            raise Invalid("no_queries", "The protocol live needs labelled pictures that are not in the catalogue.")


class Improve(_OnDatasets):
    """A job that trains and compares candidates, with no settings to give."""

    dataset: DatasetName = CATALOGUE
    minutes: _Minutes = Field(30, description="The time budget.")
    teacher: ModelId = Field(DEFAULT, description="The large model that a small one learns from.")

    def models(self) -> list[str]:
        return [self.teacher]

    def check_inputs(self, session: Session) -> None:
        check_room(session)
        require_model(session, self.teacher, task=Task.EMBEDDING)
        size = summary_of(session, self.dataset)
        if size.skus < MIN_SKUS or size.crops < MIN_HELD_OUT:
            has = f"{size.name} has {size.crops:,} pictures of {size.skus:,} SKUs"
            detail = f"Improving needs {MIN_HELD_OUT} labelled pictures of {MIN_SKUS} SKUs or more, and {has}."
            raise Invalid("too_few_skus" if size.skus < MIN_SKUS else "too_few_images", detail)


def _require_queries(dataset: DatasetSummary) -> None:
    """Raise `Invalid` if a dataset has too few SKUs to evaluate on."""
    if dataset.skus < 2:
        raise Invalid("no_queries", f"Evaluation needs two SKUs or more, and {dataset.name} has {dataset.skus}.")


@contextmanager
def _as_problem() -> Iterator[None]:
    """Re-raise the trainer's errors as `Invalid`."""
    try:
        yield
    except TrainingError as error:
        raise Invalid(error.code, str(error)) from error


def _evaluation_queue(request: Evaluate) -> Queue:
    return Queue.GPU if request.protocol == "fine-tune" else Queue.CPU


# The upload of such a job is a snapshot of the built-in datasets that it reads.
_FILES = JobFiles(outputs=[Output.REPORT], named_by_upload=pictures_in_snapshot)
_kind = partial(JobKind, files=_FILES, submittable=True)

TRAIN = _kind(name="train", request=Train, queue=Queue.GPU, runner="skulens_worker.kinds.train")
SWEEP = _kind(name="sweep", request=Sweep, queue=Queue.GPU, runner="skulens_worker.kinds.sweep")
IMPROVE = _kind(name="improve", request=Improve, queue=Queue.GPU, runner="skulens_worker.kinds.improve")
EVALUATE = _kind(name="evaluate", request=Evaluate, queue=_evaluation_queue, runner="skulens_worker.kinds.evaluate")
