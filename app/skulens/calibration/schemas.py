"""The requests and responses of the calibration and the catalogue's health."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictBool, StrictFloat

from skulens.catalogue.duplicates import SuggestedMerge
from skulens.datasets.schemas import DatasetName
from skulens.matching.calibration.stranger_share import MAX_SHARE, MIN_SHARE
from skulens.matching.matcher import Level
from skulens.outcomes.schemas import Week
from skulens.web.schemas import Body, RowSchema, omittable


class CalibrationUpdate(Body):
    """The calibration's settings to change."""

    precision: float = Field(None, ge=0.5, le=0.999, description="The share of matches that must be right.")  # type: ignore[assignment]
    automatic: StrictBool = omittable("Whether to refit as the catalogue changes.")
    store_photos: DatasetName | None = omittable("A dataset of store photos, for a catalogue of packshots.")
    stranger_share: Annotated[StrictFloat, Field(ge=MIN_SHARE, le=MAX_SHARE)] | None = omittable(
        "The share of crops that show no registered product, from the next fit on. Null has it estimated."
    )
    cascade: StrictBool = omittable("Whether scans may ask the draft encoder first, which makes them quicker.")


class Coverage(BaseModel):
    """What a precision costs, on held-out references."""

    precision: float
    threshold: float = Field(description="The least confidence of a match.")
    known_matched: float = Field(description="The share of registered products' crops that are rightly matched.")
    strangers_matched: float = Field(description="The share of other products' crops that are matched all the same.")


class CascadeStatus(BaseModel):
    """Whether scans ask a draft encoder first. The three shares are of held-out references, and null if they do not."""

    draft_model: str | None
    in_use: bool
    note: str = Field(description="What scans do, and if they use no cascade, why.")
    escalated: float | None = Field(None, description="The share that the active encoder was asked about too.")
    top1: float | None = Field(None, description="How often the cascade's first SKU was right.")
    top1_without: float | None = Field(None, description="The same for the active encoder alone.")


class _FitStatus(RowSchema):
    """The fields that describe a model's last fit."""

    model: str
    level: Level
    note: str = Field(description="What the level means, and how to reach the next.")
    warning: str | None = Field(description="Given if the precision leaves few matches, with the way out.")
    fitted_at: datetime | None
    up_to_date: bool = Field(description="Whether the fit has seen every change. Lookups always have.")


class Calibration(_FitStatus):
    """The active model's fit, and the settings for it."""

    precision: float
    threshold: float = Field(description="The least confidence of a match.")
    automatic: bool
    store_photos: str | None
    stranger_share: float | None = Field(description="As it was set. Null leaves it to be estimated.")
    fitted_stranger_share: float | None = Field(description="The share that the fit's precision holds for.")
    label_noise: float | None = Field(description="The share of references that the fit took to be mislabelled.")
    second_look: bool = Field(description="Whether the best SKUs are also compared by their pixels.")
    cascade: bool = Field(description="As it was set.")
    cascade_status: CascadeStatus
    coverage: list[Coverage] = Field(description="For `precision` and some others. Empty unless the level is `fitted`.")


class Named(BaseModel):
    """A SKU's code and name."""

    sku: str
    name: str


class Needy(Named):
    """A SKU that needs more pictures."""

    reason: Literal["no_pictures", "packshots_only", "few_photos", "often_missed"]
    store_photos: int
    found: float | None = Field(description="The share of its held-out photos that found it.")


class NextPhoto(Named):
    """A SKU of which one more store photo should gain many matches."""

    store_photos: int
    matched: float | None = Field(description="The share of its held-out photos that were rightly matched.")


class Confused(BaseModel):
    """Two SKUs that get taken for each other."""

    skus: list[Named]
    count: int = Field(description="Held-out photos of either that were taken for the other.")


class Mislabelled(Named):
    """A reference that looks like another SKU than its own."""

    reference: str
    looks_like: Named
    confidence: float
    cover: str | None = Field(description="The reference that its own SKU is shown by, unless that is this one.")
    looks_like_cover: str | None


class CatalogueHealth(_FitStatus):
    """What the last fit found out about the catalogue, and how the service did each week."""

    top1: float | None = Field(description="How often the first SKU is right, for SKUs that have store photos.")
    top5: float | None
    trials: int = Field(description="The held-out photos that those two rest on.")
    packshots: int = Field(description="References that are packshots, or were taken for them.")
    store_photos: int
    need_photos: list[Needy]
    need_photos_count: int
    next_photos: list[NextPhoto] = Field(description="The most useful first.")
    confused: list[Confused]
    mislabelled: list[Mislabelled]
    merges: list[SuggestedMerge] = Field(description="Pairs of SKUs that seem to be one product.")
    merge_count: int
    weeks: list[Week] = Field(description="How the service really did, the newest first.")
