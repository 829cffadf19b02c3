"""From the best SKUs' scores to a status and confidences. A rule of thumb: docs/api.md says how far to trust it."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RIVALS = 10  # the SKUs that are weighed against each other, whatever `k` a client asks for

_MATCH = 0.8  # the least confidence of a match
_NEAREST = 1e-3  # added to each distance, so that two copies of one picture tie whatever their rounding


class Status(enum.StrEnum):
    MATCH = "match"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"
    ERROR = "error"


class Verdict(NamedTuple):
    status: Status
    confidences: list[float]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Each SKU weighs its cosine distance to the power `-sharpness`. "None of them" weighs as one scoring `floor`."""

    sharpness: float
    floor: float

    def judge(self, scores: Sequence[float]) -> Verdict:
        """`scores` are those of different SKUs, best first."""
        if not scores:
            return Verdict(Status.UNKNOWN, [])
        *confidences, none = self.shares(scores[:RIVALS]).tolist()
        if confidences[0] >= _MATCH:
            status = Status.MATCH
        else:
            status = Status.UNKNOWN if none > confidences[0] else Status.AMBIGUOUS
        return Verdict(status, confidences + [0.0] * len(scores[RIVALS:]))

    def shares(self, scores: ArrayLike) -> NDArray[np.float64]:
        """For scores (..., SKUs), the shares (..., SKUs + 1), which sum to 1. The last is for "none of them"."""
        rivals = np.insert(np.asarray(scores, np.float64), np.shape(scores)[-1], self.floor, axis=-1)
        weights = (1 - rivals.clip(max=1) + _NEAREST) ** -self.sharpness
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
