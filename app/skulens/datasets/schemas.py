"""The requests and responses of the datasets' routes."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import AfterValidator, Field

from skulens.core import limits
from skulens.core.text import Code
from skulens.web.schemas import Body, RowSchema

CATALOGUE = "catalogue"
SCANS = "scans"


def _validate_name(name: str) -> str:
    if len(name) > limits.DATASET_NAME_LENGTH or "/" in name or "\\" in name:
        raise ValueError(f"must have at most {limits.DATASET_NAME_LENGTH} characters, and no slash")
    return name


DatasetName = Annotated[Code, AfterValidator(_validate_name)]


class DatasetForm(Body):
    """A ZIP to keep as a dataset."""

    name: DatasetName
    file: UploadFile = Field(
        description="A ZIP of `SKU/picture`, of `train`, `val` and `test`, of loose pictures, or of photos with COCO "
        "or YOLO boxes."
    )


class DatasetSummary(RowSchema):
    """A dataset as lists show it."""

    name: str
    pictures: int = Field(description="If it has boxes, its photos.")
    skus: int = Field(description="0 if it has no labels.")
    boxes: int = Field(description="0 unless it is a set of photos with boxes.")
    created_at: datetime | None = Field(description="Null for `catalogue` and `scans`.")

    @property
    def crops(self) -> int:
        """The number of pictures that an encoder finds in it."""
        return self.boxes or self.pictures


class Dataset(DatasetSummary):
    """A dataset with its audit."""

    audit: dict[str, Any] | None = Field(description="Null for `catalogue` and `scans`, which keep changing.")
