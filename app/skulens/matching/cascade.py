"""The rule by which a small draft encoder's answer stands, or the large encoder is asked in its place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skulens.matching.matcher import Matcher
from skulens.matching.references import Flags
from skulens.matching.shortlist import Shortlist

_NEAR = 5  # SKUs, from the first
_REFUSAL = 1.75  # times the doubt that the gate allows. Under that, the large encoder seldom names the crop either


@dataclass(frozen=True, kw_only=True)
class Cascade:
    """The draft encoder's matcher, whose thresholds hold for the answers of both encoders together, and its gate."""

    matcher: Matcher
    gate: float

    def escalates(self, first: ArrayLike, near_packshots: ArrayLike) -> Flags:
        """Return whether to ask the large encoder about crops whose first SKU has this probability.

        The draft's answer stands if it is sure either way: that the SKU is right, or that it is wrong. But a small
        encoder bridges the gap to a packshot poorly, so its "no" counts for nothing `near_packshots`.
        """
        is_refused = np.less(first, _REFUSAL * (1 - self.gate)) & np.logical_not(near_packshots)
        return np.asarray(np.less(first, self.gate) & ~is_refused)


def is_near_packshots(shortlist: Shortlist) -> bool:
    """Return whether one of a crop's best few SKUs has nothing but packshots."""
    return any(shortlist.profiles[rival.sku].only_packshots for rival in shortlist.rivals[:_NEAR])
