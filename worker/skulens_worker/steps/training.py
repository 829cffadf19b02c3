"""The steps that the kinds `train` and `sweep` share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.jobs.context import Context, Outcome, subrange
from skulens.jobs.files import model_ids_of
from skulens.jobs.schemas import Output
from skulens.recipes.rules import merge_settings
from skulens.recipes.settings import validate_settings
from skulens.registry.schemas import Source
from skulens.vision import Bundle
from skulens_training.embedding.run_folder import RunFolder
from skulens_worker.steps.checkpoints import RunMirror
from skulens_worker.steps.comparison import Evaluation
from skulens_worker.steps.inputs import dataset_folder, resolve_setting
from skulens_worker.steps.models import store_model
from skulens_worker.steps.process_group import process_group

_JOB_OPTIONS = ("dataset", "vary", "compare", "processes", "name")


def trainer_settings(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a job's parameters that are settings of the trainer."""
    return {name: value for name, value in parameters.items() if name not in _JOB_OPTIONS}


def count_epochs(settings: Mapping[str, Any]) -> int:
    """Return the number of epochs that a run with these settings takes."""
    return merge_settings(validate_settings(settings), inherited={}, processes=1).epochs


class TrainingJob:
    """A job that calls the trainer and registers the model that it makes. It trains for `epochs` in all."""

    def __init__(self, context: Context, *, epochs: int) -> None:
        self._context, self._parameters = context, context.job.parameters
        self._mirror = RunMirror(context)
        self.folder = self._mirror.folder
        # The time that each stage takes is guessed in epochs.
        preparing, training, finishing = 0.2, epochs + 2.5, 1.6 if self._parameters["compare"] else 0.1
        total = preparing + training + finishing
        self.preparing = subrange(context.report, 0, preparing / total)
        self._training = subrange(context.report, preparing / total, 1 - finishing / total)
        self.finishing = subrange(context.report, 1 - finishing / total, 1)

    def call_trainer(self, function: Callable[..., Any], **arguments: Any) -> Any:
        """Call the trainer's `train` or `sweep` in each of the job's processes, and return its result."""
        data = dataset_folder(self._context, self._parameters["dataset"], self.preparing)
        arguments |= {"data": str(data), "out": str(self.folder)}
        for name, value in trainer_settings(self._parameters).items():
            arguments[name] = resolve_setting(self._context, name, value, self.preparing)
        processes = process_group(self._parameters["processes"], function.__name__, arguments)
        with self._mirror.syncing(self._training) as progress, processes:
            return function(**arguments, progress=progress)

    def register(self, run: RunFolder, *, page: Path, **extra: Any) -> Outcome:
        """Store a run's model, and return the outcome that registers it, with `extra` in the result."""
        context, parameters, result = self._context, self._parameters, run.result()
        evaluation, settings = Evaluation(model_ids_of(context.claim.job)[0], result), result["settings"]
        if parameters["compare"]:
            evaluation.compare(context, run.bundle, self.finishing)
        self.finishing(1.0, "Storing the model")
        origin = {"dataset": parameters["dataset"], "weights": Path(settings["weights"]).name, "settings": settings}
        origin |= {name: settings[name] for name in ("epochs", "seed")}
        name = parameters.get("name") or f"{settings['encoder']}, {settings['method']} on {parameters['dataset']}"
        row = store_model(context, Bundle.open(run.bundle), run.path, name=name, source=Source.TRAINED, origin=origin)

        def record(session: Session) -> None:
            session.add(row)
            evaluation.record(session)

        return Outcome(evaluation.summary() | extra, record, outputs={Output.REPORT: page})
