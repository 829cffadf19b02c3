"""From the best SKUs' scores to a status and confidences. A rule of thumb: docs/api.md says how far to trust it."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RIVALS = 10  # the SKUs that are weighed against each other, whatever `k` a client asks for

_MATCH = 0.8  # the least confidence of a match
_MISPLACED = 0.1  # the weight of a SKU outside the assortment, against one inside that scores the same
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

    def judge(self, scores: Sequence[float], *, outsider: float | None = None) -> Verdict:
        """`scores` are those of different SKUs, best first.

        `outsider` is the score of a closer SKU that is no candidate. It is evidence of a misplaced product.
        """
        if not scores:
            return Verdict(Status.UNKNOWN, [])
        weights = self.weigh(scores[:RIVALS])
        none = self.weigh(self.floor) + (0 if outsider is None else _MISPLACED * self.weigh(outsider))
        confidences = (weights / (weights.sum() + none)).tolist()
        if confidences[0] >= _MATCH:
            status = Status.MATCH
        elif none > weights[0]:
            status = Status.UNKNOWN
        else:
            status = Status.AMBIGUOUS
        return Verdict(status, confidences + [0.0] * len(scores[RIVALS:]))

    def weigh(self, scores: ArrayLike) -> NDArray[np.float64]:
        return np.asarray((1 - np.minimum(scores, 1.0) + _NEAREST) ** -self.sharpness)
