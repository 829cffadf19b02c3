"""The bodies of `POST /v1/jobs`. Their settings are made from the trainer's own list."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, create_model

from skulens.core import limits
from skulens.core.text import ShortLine
from skulens.datasets.schemas import CATALOGUE, DatasetName
from skulens.recipes.jobs import EVALUATING, TRAINING, help_for
from skulens.recipes.settings import FIELDS, PROTOCOLS
from skulens.recipes.sweeps import MAX_RUNS
from skulens.registry.builtin_models import DEFAULT
from skulens.registry.schemas import ModelId
from skulens.web.schemas import Body

Protocol = Annotated[str, Field(max_length=20, json_schema_extra={"enum": list(PROTOCOLS)})]

_TYPES: dict[type, Any] = {
    bool: StrictBool,
    int: StrictInt,
    float: StrictFloat,
    str: Annotated[str, Field(max_length=limits.CODE_LENGTH, pattern=r"^[^\x00-\x1f]*$")],
    tuple: Annotated[list[Protocol], Field(max_length=len(PROTOCOLS))],
}


def _settings(title: str, names: Iterable[str]) -> Any:
    """Only types are checked here. Bounds and choices are described, and left to the trainer's rules."""
    fields: dict[str, Any] = {}
    for name in names:
        about = FIELDS[name].metadata
        bounds = " From {:,} to {:,}.".format(*about["within"]) if about["within"] else ""
        fields[name] = (_TYPES[about["kind"]] | None, Field(None, description=help_for(name) + bounds))
    return create_model(title, __base__=Body, **fields)


class _Training(_settings("TrainingSettings", TRAINING)):  # type: ignore[misc]
    dataset: DatasetName
    name: ShortLine | None = Field(None, description="What to call the model in lists.")
    compare: StrictBool = Field(True, description="Score the active model on the same queries.")
    processes: StrictInt = Field(1, ge=1, le=limits.PROCESSES, description="Train on this many of the worker's GPUs.")


class Train(_Training):
    kind: Literal["train"]


class Sweep(_Training):
    """Its best run becomes a model."""

    kind: Literal["sweep"]
    vary: dict[
        ShortLine, Annotated[list[_TYPES[str] | StrictBool | StrictInt | StrictFloat], Field(max_length=MAX_RUNS)]  # type: ignore[valid-type]
    ] = Field(max_length=len(FIELDS), fail_fast=True, description="Each setting to vary, with its values.")


class Evaluate(_settings("EvaluationSettings", EVALUATING)):  # type: ignore[misc]
    kind: Literal["evaluate"]
    dataset: DatasetName
    model: ModelId
    protocol: Protocol = "retrieval"
    compare: StrictBool = Field(False, description="Score the active model on the same queries.")


class Improve(Body):
    """Trains and compares candidates, with no settings to give."""

    kind: Literal["improve"]
    dataset: DatasetName = CATALOGUE
    minutes: Annotated[StrictInt | StrictFloat, Field(ge=1, le=limits.IMPROVE_MINUTES)] = Field(
        30, description="The time budget."
    )
    teacher: ModelId = Field(DEFAULT, description="The large model that a small one learns from.")


class Calibrate(Body):
    """Refits the active model's metric and confidence now."""

    kind: Literal["calibrate"]


Experiment = Annotated[Train | Sweep | Evaluate | Improve | Calibrate, Field(discriminator="kind")]


class WeightsForm(Body):
    file: UploadFile = Field(description="A `.safetensors` file, or a checkpoint from `torch.save`.")


class Weights(BaseModel):
    id: str = Field(description="For a job's `weights`.")
