"""The probability of each of a crop's best SKUs, and of none of them: by a fitted model, or by a heuristic."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skulens.matching.ranker import negative_log_distance
from skulens.matching.references import Floats

MIN_THRESHOLD = 0.7  # for a match, whatever the precision asked for: two packs that look the same are ambiguous
LABEL_NOISE = 0.003  # added to the right SKU's probability in a fit, so that one wrong label cannot pull far

_FALLBACK_THRESHOLD = 0.999  # where a precision was never reached. Only near copies of a reference pass it


class Evidence(NamedTuple):
    """What the confidence is computed from, with a row for each crop. What a catalogue cannot supply is NaN."""

    logits: Floats  # (crops, RIVALS), best first
    cohesion: Floats  # the mean cosine between the first SKU's references
    top2_similarity: Floats  # the cosine between the first two SKUs' centroids


def concatenate(*parts: Evidence) -> Evidence:
    """Join the evidence of several batches of crops."""
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, kw_only=True)
class Heuristic:
    """The confidence for a catalogue that is too small to fit: a softmax over the SKUs and "none of them"."""

    inverse_temperature: float
    unknown_cosine: float  # "none of them" competes as a SKU whose nearest reference has this cosine

    def probabilities(self, evidence: Evidence) -> Floats:
        """Return an array of shape (crops, RIVALS + 1). Each row sums to 1, and ends with "none of them"."""
        logits = np.pad(evidence.logits, ((0, 0), (0, 1)), constant_values=negative_log_distance(self.unknown_cosine))
        return softmax(self.inverse_temperature * logits)

    def threshold(self, precision: float) -> float:
        """Return the lowest confidence of a match, taking the matches' mean error as half that at the threshold."""
        return max(1 - 2 * (1 - precision), MIN_THRESHOLD)


@dataclass(frozen=True, kw_only=True)
class Calibrated:
    """The fitted confidence: two logistic regressions over `features`, and their precision-coverage curve."""

    inverse_temperature: float  # of the softmax over the SKUs, given that one of them is right
    mean: Floats  # of each feature
    std: Floats
    top1_weights: Floats  # for "the first SKU is right"; the last is the intercept
    unknown_weights: Floats  # for "the crop is a stranger", given that the first SKU is wrong
    curve: Floats  # in descending order, rows of threshold, precision, known crops rightly matched, strangers matched

    def probabilities(self, evidence: Evidence) -> Floats:
        """Return an array of shape (crops, RIVALS + 1). Each row sums to 1, and ends with "none of them".

        The first SKU gets P(top-1 is right). The others share P(top-1 is wrong) x P(no stranger | top-1 is wrong) by a
        softmax, but none gets more than the first. "None of them" gets what is left.
        """
        inputs, logits = self.design_matrix(evidence), self.inverse_temperature * evidence.logits
        # The softmax caps the first probability, so that SKUs with the same picture share it evenly.
        first = np.minimum(sigmoid(inputs @ self.top1_weights), softmax(logits)[:, 0])[:, None]
        others = (1 - first) * (1 - sigmoid(inputs @ self.unknown_weights))[:, None] * softmax(logits[:, 1:])
        skus = np.concatenate([first, np.minimum(others, first)], axis=1)
        return np.concatenate([skus, (1 - skus.sum(axis=1, keepdims=True)).clip(min=0)], axis=1)

    def threshold(self, precision: float) -> float:
        """Return the lowest confidence of a match."""
        return float(self.operating_point(precision)[0])

    def operating_point(self, precision: float) -> Floats:
        """Return the row of `curve` that matches the most crops, of those that reach `precision`."""
        reaching = self.curve[self.curve[:, 1] >= precision]
        return np.asarray(reaching[-1] if len(reaching) else [_FALLBACK_THRESHOLD, np.nan, 0.0, 0.0])

    def design_matrix(self, evidence: Evidence) -> Floats:
        """Return the standardised features, with a column of ones for the intercept. A missing one counts as 0."""
        standard = np.nan_to_num((features(evidence) - self.mean) / self.std)
        standard[:, 2:] = standard[:, 2:].clip(-3, 3)  # all but the logit and its margin: a later SKU may be an outlier
        return np.pad(standard, ((0, 0), (0, 1)), constant_values=1)


def features(evidence: Evidence) -> Floats:
    """Return the five features of each crop, of shape (crops, 5).

    They are the first logit, the log of its margin over the second, the mean logit of the rivals after those two, the
    first SKU's cohesion, and the similarity of the first two SKUs.
    """
    logits = evidence.logits
    margin = np.log(logits[:, 0] - logits[:, 1] + 0.2)  # the offset keeps a tie finite
    background = np.ma.masked_invalid(logits[:, 2:]).mean(axis=1).filled(np.nan)
    return np.stack([logits[:, 0], margin, background, evidence.cohesion, evidence.top2_similarity], axis=1)


def sigmoid(logits: Floats) -> Floats:
    """Return the logistic function, in a form that cannot overflow."""
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def softmax(logits: Floats) -> Floats:
    """Return the softmax of each row, in which a NaN gets a probability of 0. A row of NaNs gives zeros."""
    weights = np.nan_to_num(np.exp(logits - np.fmax.reduce(logits, axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(min=1))
