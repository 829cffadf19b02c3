from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.datasets.schemas import CATALOGUE
from skulens.datasets.service import catalogue_snapshot, file_of, summary_of
from skulens.experiments.schemas import Calibrate, Evaluate, Experiment, Improve, Sweep, Train
from skulens.experiments.weights import is_weights_id, require_weights
from skulens.jobs.schemas import Job, Queue
from skulens.jobs.submission import Order, submit, submit_with_file
from skulens.matching.matcher import LEAST_SKUS, LEAST_TRIALS
from skulens.recipes.encoders import ENCODERS, TIMM_PREFIX
from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.jobs import TRAINING
from skulens.recipes.rules import check_enough, combined
from skulens.recipes.settings import PROTOCOLS, Settings, checked, require_one_of
from skulens.recipes.sweeps import runs_of
from skulens.registry.builtin_models import BUILT_IN
from skulens.registry.service import check_room, require_model
from skulens.storage import FileStore


def submit_experiment(db: Database, files: FileStore, body: Experiment, *, key: str | None) -> Job:
    """Refuses all that can be known to fail without opening a picture or a network."""
    if isinstance(body, Calibrate):
        return submit(db, Order(kind=body.kind, parameters={}, idempotency_key=key))
    order, datasets = _improvement(body) if isinstance(body, Improve) else _experiment(files, body)
    if CATALOGUE not in datasets:
        return submit(db, replace(order, idempotency_key=key))
    with catalogue_snapshot(db) as snapshot:
        return submit_with_file(db, files, replace(order, idempotency_key=key), snapshot)


def _improvement(body: Improve) -> tuple[Order, set[str]]:
    def admit(session: Session) -> dict[str, str]:
        check_room(session)
        require_model(session, body.teacher)
        size = summary_of(session, body.dataset)
        if size.skus < LEAST_SKUS or size.pictures < LEAST_TRIALS:
            has = f"{size.name} has {size.pictures:,} pictures of {size.skus:,} SKUs"
            detail = f"Improving needs {LEAST_TRIALS} labelled pictures of {LEAST_SKUS} SKUs or more, and {has}."
            raise Invalid("too_few_skus" if size.skus < LEAST_SKUS else "too_few_images", detail)
        return {} if body.dataset == CATALOGUE else {body.dataset: file_of(session, body.dataset)}

    parameters = body.model_dump(exclude={"kind"})
    return Order(kind=body.kind, parameters=parameters, queue=Queue.GPU, models=[body.teacher], admit=admit), {
        body.dataset
    }


def _experiment(files: FileStore, body: Train | Sweep | Evaluate) -> tuple[Order, set[str]]:
    """The order, and the datasets that it reads."""
    parameters = body.model_dump(exclude={"kind"}, exclude_none=True)
    with _refusals():
        runs = _runs(body, parameters)
    datasets = {body.dataset, *(run.evaluate_on for run in runs if run.evaluate_on)}
    starts = {run.weights for run in runs} - {"pretrained", "random"}
    models = sorted(start for start in starts if not is_weights_id(start))
    for weights_id in starts.difference(models):
        require_weights(files, weights_id)
    trains = not isinstance(body, Evaluate) or body.protocol == "fine-tune"

    def admit(session: Session) -> dict[str, str]:
        for model in [require_model(session, model_id) for model_id in models]:
            if trains and not model.trainable:
                detail = f"{model.id} came as a bundle alone, which cannot be trained. Upload its run's whole folder."
                raise Invalid("model_not_trainable", detail)
        if not isinstance(body, Evaluate):
            check_room(session)
        with _refusals():
            _check_datasets(session, body, runs, datasets)
        return {name: file_of(session, name) for name in datasets - {CATALOGUE}}

    queue = Queue.GPU if trains else Queue.CPU
    return Order(kind=body.kind, parameters=parameters, queue=queue, models=models, admit=admit), datasets


def _runs(body: Train | Sweep | Evaluate, parameters: Mapping[str, Any]) -> list[Settings]:
    given = checked({name: value for name, value in parameters.items() if name in TRAINING})
    if isinstance(body, Evaluate):
        require_one_of("protocol", body.protocol, PROTOCOLS)
        given |= checked({"protocols": body.protocol, "weights": body.model, "epochs": 0})
        if body.model in ("pretrained", "random") or is_weights_id(body.model):
            raise invalid_setting(f"model is the id of a model, such as resnet18, and cannot be {body.model!r}.")
        return [combined(given, inherited={}, processes=1)]
    for name in body.vary if isinstance(body, Sweep) else ():
        require_one_of("A setting to vary", name, TRAINING)
    each_given = [each for _, each in runs_of(body.vary, given)] if isinstance(body, Sweep) else [given]
    runs = [combined(each, inherited={}, processes=body.processes) for each in each_given]
    for run in runs:
        if not 1 <= run.epochs <= limits.EPOCHS:
            raise invalid_setting(f"epochs must be from 1 to {limits.EPOCHS:,} in a job, and is {run.epochs:,}.")
        if run.encoder not in ENCODERS and not run.encoder.startswith(TIMM_PREFIX):
            choices = f"Choose from {', '.join(ENCODERS)}, or write {TIMM_PREFIX}NAME for any of timm's"
            raise invalid_setting(f"encoder cannot be {run.encoder!r}. {choices}. To go on from a model, set weights.")
        if run.weights in BUILT_IN:
            raise invalid_setting(f"To start from {run.weights}, set encoder to it, and leave weights out.")
    return runs


def _check_datasets(session: Session, body: Train | Sweep | Evaluate, runs: list[Settings], names: set[str]) -> None:
    sizes = {name: summary_of(session, name) for name in names}
    for run in runs:
        own, judged = sizes[body.dataset], sizes[run.evaluate_on or body.dataset]
        if not isinstance(body, Evaluate):
            check_enough(run.method, pictures=own.pictures, skus=own.skus * run.labels, processes=body.processes)
        if (run.evaluate_on or not isinstance(body, Train)) and judged.skus < 2:
            raise TrainingError(
                "no_queries", f"Evaluation needs two SKUs or more, and {judged.name} has {judged.skus}."
            )


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except TrainingError as error:
        raise Invalid(error.code, str(error)) from error
