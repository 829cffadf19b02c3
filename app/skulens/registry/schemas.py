"""A model as the API shows it, and the requests that list and upload models."""

import enum
from datetime import datetime
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import BaseModel, Field

from skulens.core.paging import Paging
from skulens.core.text import ShortLine
from skulens.vision.bundle import Task
from skulens.web.schemas import Body, RowSchema, optional_input

MIN_QUERIES = 20  # with fewer, a score may be off by more than 20 points

ModelId = ShortLine
Share = Annotated[float, Field(ge=0, le=1)]


class Source(enum.StrEnum):
    """The way in which a model came into the registry."""

    BUILT_IN = "built-in"
    TRAINED = "trained"
    QUANTISED = "quantised"
    UPLOADED = "uploaded"


class Score(RowSchema):
    """A model's accuracy on one dataset, by one protocol."""

    dataset: ShortLine
    exam: ShortLine = Field(description="Two scores can be compared if they have the same `exam` and `protocol`.")
    protocol: ShortLine
    queries: int = Field(ge=1, le=10**9)
    top1: Share
    top5: Share
    macro_f1: Share


class Comparison(BaseModel):
    """This model and the active one, on the same references and queries."""

    dataset: str
    protocol: str
    queries: int
    top1: float
    active_model: str
    active_top1: float
    margin: float = Field(description="A difference between the two that is smaller than this may be chance.")
    meaningful: bool = Field(
        description=f"False if it rests on fewer than {MIN_QUERIES} queries. Do not act on it then."
    )


class DetectorScore(BaseModel):
    """A detector's accuracy on the photos that were held out of its training."""

    dataset: ShortLine
    exam: ShortLine = Field(description="Two scores can be compared if they have the same `exam`.")
    photos: int = Field(ge=0, le=10**9)
    boxes: int = Field(ge=0, le=10**9)
    composed: bool = Field(description="Whether they are shelves composed of the catalogue's pictures, and no photos.")
    ap50: Share
    precision: Share
    recall: Share
    f1: Share


class DetectorComparison(BaseModel):
    """This detector and the active one, on the same held-out photos."""

    dataset: str
    photos: int
    composed: bool
    ap50: float
    active_model: str
    active_ap50: float


class Model(RowSchema):
    """A model in the registry."""

    id: str
    name: str
    task: Task
    active: bool = Field(description="Whether it is the one that serves its task.")
    previous: bool = Field(description="Whether it served its task until the last switch.")
    draft: bool = Field(description="Whether it is the draft encoder, which scans ask first once it is calibrated.")
    source: Source
    origin: dict[str, Any] = Field(description="The weights, dataset, job and settings that it came from.")
    trainable: bool = Field(description="Whether a job can start from its weights.")
    scores: list[Score] = Field(description="An encoder's, newest first.")
    comparison: Comparison | None = Field(description="An encoder's soundest.")
    detector_score: DetectorScore | None = Field(description="A trained detector's.")
    detector_comparison: DetectorComparison | None = Field(description="Null unless both were scored on one exam.")
    created_at: datetime


class ModelQuery(Paging):
    """The query parameters that choose which models to list."""

    task: Task = Task.EMBEDDING


class ActivationQuery(BaseModel):
    """The query parameter that chooses what a model is activated as."""

    draft: bool = Field(False, description="Make an encoder the draft, and leave the active encoder as it is.")


class ModelForm(Body):
    """The form that uploads a model."""

    file: UploadFile = Field(description="A ZIP of a bundle, or of a run's folder.")
    name: ShortLine = optional_input("What to call it in lists.")
