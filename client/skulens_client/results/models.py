"""The encoders and the detectors in the registry."""

from datetime import datetime

from skulens_client.results.base import Json, Record


class Score(Record):
    """An evaluation of an encoder. Scores compare only if they have the same `exam`."""

    dataset: str
    exam: str
    protocol: str
    queries: int
    top1: float
    top5: float
    macro_f1: float


class Comparison(Record):
    """An encoder's top-1 beside the active one's, on the same queries. A difference below `margin` may be chance."""

    dataset: str
    protocol: str
    queries: int
    top1: float
    active_model: str
    active_top1: float
    margin: float = 0.0
    meaningful: bool = True


class DetectorScore(Record):
    """An evaluation of a detector, on held-out photos."""

    dataset: str
    exam: str
    photos: int
    boxes: int
    composed: bool
    ap50: float
    precision: float
    recall: float
    f1: float


class DetectorComparison(Record):
    """A detector's AP50 beside the active one's, on the same photos."""

    dataset: str
    photos: int
    composed: bool
    ap50: float
    active_model: str
    active_ap50: float


class Model(Record):
    """An encoder, whose `task` is `embedding`, or a detector, whose `task` is `detection`."""

    id: str
    name: str
    task: str
    active: bool
    previous: bool = False
    draft: bool = False
    source: str
    origin: Json
    trainable: bool
    scores: list[Score]
    comparison: Comparison | None
    detector_score: DetectorScore | None
    detector_comparison: DetectorComparison | None
    created_at: datetime


class Readiness(Record):
    """The active encoder and detector of a service that is ready."""

    status: str
    model: str
    detector: str
