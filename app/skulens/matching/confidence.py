"""From a crop's best SKUs to the probability of each, and of none: by a fitted model, or by a rule of thumb."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skulens.matching.ranker import closeness
from skulens.matching.references import Floats

RIVALS = 10  # the SKUs that are weighed against each other, whatever `k` a client asks for
LEAST_MATCH = 0.7  # whatever the precision asked for: two packs that look the same are ambiguous
WRONG_LABELS = 0.003  # added to the right SKU's share in a fit, so that one wrong label cannot pull far

_CERTAIN = 0.999  # where a precision was never reached, a match takes this: the crop is all but a registered picture


class Evidence(NamedTuple):
    """Each has an entry for each crop. What a catalogue cannot supply is NaN."""

    strengths: Floats  # (crops, RIVALS), best first
    agreement: Floats  # the mean cosine between the first SKU's references
    likeness: Floats  # the cosine between the first two SKUs' centroids


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Each SKU weighs its cosine distance to the power `-sharpness`. "None of them" weighs as one at cosine `floor`."""

    sharpness: float
    floor: float

    def shares(self, evidence: Evidence) -> Floats:
        """Shape (crops, RIVALS + 1). Each row sums to 1, and ends with the share of "none of them"."""
        strengths = np.pad(evidence.strengths, ((0, 0), (0, 1)), constant_values=closeness(self.floor))
        return softmax(self.sharpness * strengths)

    def threshold(self, precision: float) -> float:
        """The least confidence of a match. Most matches lie well above it."""
        return max(1 - 2 * (1 - precision), LEAST_MATCH)


@dataclass(frozen=True, kw_only=True)
class Calibrated:
    """Two logistic models over `features`, and what each threshold gave on the held-out crops."""

    sharpness: float  # of the softmax over the SKUs, given that one of them is right
    mean: Floats  # of each feature
    spread: Floats
    first: Floats  # the weights, and then the intercept, for "the first SKU is right"
    none: Floats  # the same for "no SKU is", given that the first is not
    curve: Floats  # rows of threshold, precision, known crops matched rightly, strangers matched; falling thresholds

    def shares(self, evidence: Evidence) -> Floats:
        """As `Rule.shares`."""
        given, strengths = self.inputs(evidence), self.sharpness * evidence.strengths
        first = np.minimum(logistic(given @ self.first), softmax(strengths)[:, 0])[:, None]  # twins share it evenly
        others = (1 - first) * (1 - logistic(given @ self.none))[:, None] * softmax(strengths[:, 1:])
        skus = np.concatenate([first, np.minimum(others, first)], axis=1)
        return np.concatenate([skus, (1 - skus.sum(axis=1, keepdims=True)).clip(min=0)], axis=1)

    def threshold(self, precision: float) -> float:
        return float(self.at(precision)[0])

    def at(self, precision: float) -> Floats:
        """The row of `curve` that matches most, of those that reach `precision`."""
        reaching = self.curve[self.curve[:, 1] >= precision]
        return np.asarray(reaching[-1] if len(reaching) else [_CERTAIN, np.nan, 0.0, 0.0])

    def inputs(self, evidence: Evidence) -> Floats:
        standard = np.nan_to_num((features(evidence) - self.mean) / self.spread)
        standard[:, 2:] = standard[:, 2:].clip(-3, 3)  # a later SKU may be unlike any in the fit
        return np.pad(standard, ((0, 0), (0, 1)), constant_values=1)


def features(evidence: Evidence) -> Floats:
    strengths, agreement, likeness = evidence
    lead, rest = np.log(strengths[:, 0] - strengths[:, 1] + 0.2), strengths[:, 2:]
    background = np.ma.masked_invalid(rest).mean(axis=1).filled(np.nan)
    return np.stack([strengths[:, 0], lead, background, agreement, likeness], axis=1)


def logistic(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def softmax(logits: Floats) -> Floats:
    """Along each row. A NaN gets nothing."""
    weights = np.nan_to_num(np.exp(logits - np.fmax.reduce(logits, axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(min=1))
