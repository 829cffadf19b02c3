"""Which SKUs get a second look, and what its scores add to their logits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skulens.matching.metric import Metric
from skulens.matching.references import Floats
from skulens.matching.second_look.gallery import Scores
from skulens.matching.shortlist import Candidate, Profile, Shortlist

CONTENDERS = 5
TERMS = 8

_REACH = 2.0  # in logits. A SKU that is further behind the first hardly ever overtakes it
_TYPICAL = Scores(colour=0.3, pattern=0.3, tint=2.3)


def contenders(rivals: Sequence[Candidate]) -> list[Candidate]:
    """Return the first SKU, which is always verified, and those of the next few that could overtake it."""
    return [each for each in rivals[:CONTENDERS] if each.logit >= rivals[0].logit - _REACH]


def terms(scores: Scores, profile: Profile) -> list[float]:
    """Return the `TERMS` values that `Reranker.weights` multiplies.

    A SKU with few pictures scores lower when it is right, and a packshot's scores mean less than a store photo's. So
    after the scores come two offsets, and the scores again if the SKU has only packshots.
    """
    centred = np.subtract(scores, _TYPICAL)
    return [*centred, 1 / profile.references, profile.only_packshots, *(centred * profile.only_packshots)]


@dataclass(frozen=True, kw_only=True)
class Reranker:
    """The fitted parts of the second look."""

    metric: Metric  # for colour descriptors
    weights: Floats  # of `terms`, in logits
    least_gain: float = -np.inf  # where this is finite, the confidence adds the first SKU's gain to its logit itself

    @classmethod
    def with_fixed_weights(cls, metric: Metric, score_weights: ArrayLike, *, least: float = -np.inf) -> "Reranker":
        """Return the reranker that weighs the three scores alike for every SKU, however few pictures it has.

        A weighted sum of the scores that is under `least` counts as that.
        """
        least_gain = least - float(np.dot(score_weights, _TYPICAL))
        return cls(metric=metric, weights=np.pad(score_weights, (0, TERMS - len(_TYPICAL))), least_gain=least_gain)

    def rerank(self, shortlist: Shortlist, scores: Mapping[int, Scores]) -> Shortlist:
        """Return the shortlist in its new order, given the scores of its contenders.

        The first SKU's logit stays as it is, so that a `score` keeps its scale. The SKUs that got no second look move
        as the contender that gained least does, so they stay behind.
        """
        gains = {sku: float(np.dot(self.weights, terms(own, shortlist.profiles[sku]))) for sku, own in scores.items()}
        anchor = shortlist.rivals[0]
        if np.isfinite(self.least_gain):
            gains = {sku: max(gain, self.least_gain) for sku, gain in gains.items()}
            anchor = max(shortlist.rivals[: len(gains)], key=lambda each: each.logit + gains[each.sku])
        first, least = gains[anchor.sku], min(gains.values())
        return shortlist.rescored(lambda each: each.logit + (gains.get(each.sku, least) - first))
