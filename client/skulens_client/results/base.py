"""The base class of the results, and the parts that several subjects share."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]

Box = list[int | float]
"""`[x, y, width, height]`, in pixels of the upright photo."""


class Record(BaseModel):
    """A part of an answer.

    Fields that a later service adds are kept as attributes. A field with a fixed set of values, such as `status`, is
    plain text, so that a new value is no error either. A field that is added to a released record has a default, so
    that answers which a program saved earlier still validate.
    """

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    def to_json(self) -> Json:
        """Return the JSON that the service sent, as dictionaries and lists."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class Cause(Record):
    """An error or a warning, with a stable `code` and a `detail` for people."""

    code: str
    detail: str


class Progress(Record):
    """How far some work has come. `fraction` is from 0 to 1, and only a job estimates `seconds_left`."""

    fraction: float
    message: str
    seconds_left: int | None = None


class Located(Record):
    """A box on one of a scan's photos, which count from 0. A scan of several photos also gives its `panorama_box`."""

    photo: int
    box: Box
    panorama_box: Box | None = None
