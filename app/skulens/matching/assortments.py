"""An assortment as a prior over the SKUs: how much more those inside it count, and how little those outside."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skulens.matching.references import Ids

_MISPLACED, _AFFINITY = 0.1, 0.3  # what is assumed until there is something to measure
_PSEUDO_COUNT = 50  # how many observations each assumption counts for


@dataclass(frozen=True, kw_only=True)
class AssortmentPrior:
    """The weights of the SKUs inside and outside an assortment, beside 1 for a product that is not registered."""

    misplaced: float = _MISPLACED  # the share of a shelf's registered products that are outside its assortment
    # Look-alikes are stocked together, so for them an assortment acts as a larger one. These two bound the weights.
    max_inside: float = (1 - _MISPLACED) / _AFFINITY
    min_outside: float = 0.0

    def weights(self, share: float) -> tuple[float, float]:
        """Return the weights inside and outside an assortment that holds this share, under 1, of the catalogue."""
        inside = np.clip((1 - self.misplaced) / max(share, 1e-9), 1, self.max_inside)
        return float(inside), float(np.clip(self.misplaced / (1 - share), self.min_outside, 1))


def fit_assortment_prior(
    assortments: Sequence[Ids], lookalikes: Ids, *, misplaced: int, placed: int
) -> AssortmentPrior:
    """Fit the prior to an installation's own assortments and scans.

    Each row of `lookalikes` is a held-out photo's SKU and the wrong SKU that came nearest. Their *affinity* is how
    often an assortment with the first also has the second. `misplaced` and `placed` count the items of scans that were
    matched to a SKU outside and inside their assortment.
    """
    members = [np.isin(lookalikes, assortment) for assortment in assortments]
    together, pairs = sum(each.all(axis=1).sum() for each in members), sum(each[:, 0].sum() for each in members)
    affinity = min(float(together + _PSEUDO_COUNT * _AFFINITY) / float(pairs + _PSEUDO_COUNT), 0.99)
    share = min((misplaced + _PSEUDO_COUNT * _MISPLACED) / (misplaced + placed + _PSEUDO_COUNT), 0.5)
    return AssortmentPrior(
        misplaced=share, max_inside=max((1 - share) / affinity, 1), min_outside=min(share / (1 - affinity), 1)
    )
