"""The results of lookups and of the detector."""

from skulens_client.results.base import Box, Cause, Record


class Match(Record):
    """A candidate SKU. `confidence` estimates the probability that it is right, and `score` only orders candidates."""

    sku: str
    name: str
    labels: dict[str, str] | None = None
    barcodes: list[str] | None = None
    score: float
    confidence: float
    reference: str


class Doubt(Cause):
    """The reason why an answer is not a match, and the SKUs that its `detail` names."""

    skus: list[str]


class LookupResult(Record):
    """The answer for one crop. `status` is `match`, `ambiguous`, `unknown` or `error`."""

    filename: str
    box: Box | None
    status: str
    matches: list[Match]
    reason: Doubt | None = None
    error: Cause | None = None
    review: str | None = None

    @property
    def match(self) -> Match | None:
        """The SKU to act on, or None unless the status is `match`."""
        return self.matches[0] if self.status == "match" else None


class Lookup(Record):
    """The answer to a lookup, with one of `results` for each image or box, in the order sent."""

    model: str
    calibrated: bool
    results: list[LookupResult]


class Detection(Record):
    """A product that the detector found."""

    box: Box
    score: float


class Detections(Record):
    """The products on a photo, best first and without their names."""

    detector: str
    width: int
    height: int
    boxes: list[Detection]
