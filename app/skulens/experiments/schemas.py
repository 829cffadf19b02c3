"""The trainer's settings as fields of a request, and the upload of weights."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, create_model

from skulens.core import limits
from skulens.recipes.jobs import help_for
from skulens.recipes.settings import FIELDS, PROTOCOLS
from skulens.recipes.sweeps import MAX_RUNS
from skulens.web.schemas import Body

Protocol = Annotated[str, Field(max_length=20, json_schema_extra={"enum": list(PROTOCOLS)})]
LIVE = "live"  # the protocol that scores against the catalogue, which only the service has
ServiceProtocol = Annotated[str, Field(max_length=20, json_schema_extra={"enum": [*PROTOCOLS, LIVE]})]

_TYPES: dict[type, Any] = {
    bool: StrictBool,
    int: StrictInt,
    float: StrictFloat,
    str: Annotated[str, Field(max_length=limits.CODE_LENGTH, pattern=r"^[^\x00-\x1f]*$")],
    tuple: Annotated[list[Protocol], Field(max_length=len(PROTOCOLS))],
}


SweptValues = Annotated[list[_TYPES[str] | StrictBool | StrictInt | StrictFloat], Field(max_length=MAX_RUNS)]  # type: ignore[valid-type]


def settings_model(title: str, names: Iterable[str], base: type[Body]) -> Any:
    """Return a subclass of `base` with an optional field for each of these settings.

    Only types are checked here. Bounds and choices are described, and left to the trainer's rules.
    """
    fields: dict[str, Any] = {}
    for name in names:
        metadata = FIELDS[name].metadata
        bounds = " From {:,} to {:,}.".format(*metadata["within"]) if metadata["within"] else ""
        fields[name] = (_TYPES[metadata["kind"]] | None, Field(None, description=help_for(name) + bounds))
    return create_model(title, __base__=base, **fields)


class WeightsForm(Body):
    """A backbone's weights to store."""

    file: UploadFile = Field(description="A `.safetensors` file, or a checkpoint from `torch.save`.")


class Weights(BaseModel):
    """Stored weights."""

    id: str = Field(description="For a job's `weights`.")
