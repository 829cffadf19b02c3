"""The share of strangers among unlabelled crops, estimated as a shift of the prior (Saerens et al., 2002)."""

from skulens.matching.confidence import STRANGER_SHARE
from skulens.matching.references import Floats

MIN_SHARE, MAX_SHARE = 0.01, 0.9  # that an operator may set

_MIN_ESTIMATE, _MAX_ESTIMATE = 0.05, 0.6  # the next shelf may be unlike the last ones
_PSEUDO_COUNT = 200  # crops at the default share. One shelf's crops repeat each other, so they count for little


def estimate_stranger_share(probabilities: Floats, assumed: Floats | float) -> float:
    """Return the share of strangers among some crops, by expectation-maximisation.

    `probabilities` has each crop's probability of being one, under a confidence that `assumed` some share.
    """
    share = STRANGER_SHARE
    for _ in range(200):
        strange = probabilities * share / assumed
        known = (1 - probabilities) * (1 - share) / (1 - assumed)
        expected = float((strange / (strange + known)).sum())
        share = (expected + _PSEUDO_COUNT * STRANGER_SHARE) / (len(probabilities) + _PSEUDO_COUNT)
    return round(min(max(share, _MIN_ESTIMATE), _MAX_ESTIMATE), 3)
