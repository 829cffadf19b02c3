"""The probability of each of a crop's best SKUs, and of none of them: by a fitted model, or by a heuristic."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from skulens.matching.ranker import negative_log_distance
from skulens.matching.references import Floats
from skulens.matching.shortlist import RIVALS

MIN_THRESHOLD = 0.7  # for a match, whatever the precision asked for: two packs that look the same are ambiguous
LABEL_NOISE = 0.003  # added to the right SKU's probability in a fit, so that one wrong label cannot pull far

# Of the crops, unless the operator or the installation's own crops say otherwise. It is about that of real shelves.
STRANGER_SHARE = 0.125

_RULE_INVERSE_TEMPERATURE = 12.0
_FALLBACK_THRESHOLD = 0.999  # where a precision was never reached. Only near copies of a reference pass it


class Evidence(NamedTuple):
    """What the confidence is computed from, with a row for each crop. What a catalogue cannot supply is NaN."""

    logits: Floats  # (crops, RIVALS), best first
    cohesion: Floats  # the mean cosine between the first SKU's references
    top2_similarity: Floats  # the cosine between the first two SKUs' centroids
    newness: Floats  # (crops, 2): one over the first SKU's number of references, and whether all are packshots
    scores: Floats  # (crops, 3): the first SKU's, from the second look


NO_EVIDENCE = Evidence(*(np.full(shape, np.nan) for shape in ((1, RIVALS), 1, 1, (1, 2), (1, 3))))


def concatenate(*parts: Evidence) -> Evidence:
    """Join the evidence of several batches of crops."""
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


class LookRule(NamedTuple):
    """What the second look counts for in a `Heuristic`. It is the same for every encoder."""

    trust: float = 0.8  # the share of the encoder's own evidence that is left beside it
    weights: tuple[float, float, float] = (3.0, 16.0, 1.1)  # of the colour, the pattern and the tint, in log odds
    intercept: float = -7.5


@dataclass(frozen=True, kw_only=True)
class Heuristic:
    """The confidence for a catalogue that is too small to fit: a softmax over the SKUs and "none of them"."""

    inverse_temperature: float
    unknown_cosine: float  # "none of them" competes as a SKU whose nearest reference has this cosine
    look: ClassVar[LookRule] = LookRule()

    def probabilities(self, evidence: Evidence) -> Floats:
        """Return an array of shape (crops, RIVALS + 1). Each row sums to 1, and ends with "none of them"."""
        log_odds = self.inverse_temperature * (evidence.logits - negative_log_distance(self.unknown_cosine))
        # Pixels that do not agree count for nothing, as fruit, or a pack that is turned, never lines up.
        support = np.maximum(evidence.scores @ self.look.weights + self.look.intercept, 0)
        verified = self.look.trust * log_odds + support[:, None]
        return softmax(np.pad(np.where(np.isnan(evidence.scores[:, :1]), log_odds, verified), ((0, 0), (0, 1))))

    def threshold(self, precision: float) -> float:
        """Return the lowest confidence of a match, taking the matches' mean error as half that at the threshold."""
        return max(1 - 2 * (1 - precision), MIN_THRESHOLD)


@dataclass(frozen=True, kw_only=True)
class MarginRule:
    """The confidence for a catalogue of packshots: a logistic function of the first SKU's lead over the others.

    How near a store photo comes to its packshot differs much from shop to shop, but what a lead means does not.
    """

    margin_weight: float  # of the log of its lead over the second
    lead_weight: float  # of the log of its lead over the mean of the rest
    intercept: float

    def probabilities(self, evidence: Evidence) -> Floats:
        """Return an array of shape (crops, RIVALS + 1). Half of the doubt in the first SKU goes to the others."""
        first = sigmoid(self.leads(evidence) @ [self.margin_weight, self.lead_weight] + self.intercept)
        return _share_out(first, 0.5, _RULE_INVERSE_TEMPERATURE * evidence.logits)

    def threshold(self, precision: float) -> float:
        """Return the lowest confidence of a match. Nothing has checked the rule here, so each match must reach it."""
        return max(precision, MIN_THRESHOLD)

    @staticmethod
    def leads(evidence: Evidence) -> Floats:
        """Return the two inputs, of shape (crops, 2). A rival that the catalogue lacks counts as a logit of 0."""
        logits = np.nan_to_num(evidence.logits)
        leads = logits[:, :1] - np.column_stack([logits[:, 1], logits[:, 2:].mean(axis=1)])
        return np.asarray(np.log(leads.clip(min=0) + 0.05))


@dataclass(frozen=True, kw_only=True)
class Calibrated:
    """The fitted confidence: two logistic regressions over `features`, and their precision-coverage curve."""

    inverse_temperature: float  # of the softmax over the SKUs, given that one of them is right
    mean: Floats  # of each feature
    std: Floats
    top1_weights: Floats  # for "the first SKU is right"; the last is the intercept
    unknown_weights: Floats  # for "the crop is a stranger", given that the first SKU is wrong
    curve: Floats  # in descending order, rows of threshold, precision, known crops rightly matched, strangers matched
    stranger_share: float = 0.2  # of the crops, as the fit took it. Format 1 does not say, and always took this
    label_noise: float = 0.0  # the share of right answers that seemed wrong, because a held-out photo's label was

    def probabilities(self, evidence: Evidence) -> Floats:
        """Return an array of shape (crops, RIVALS + 1). Each row sums to 1, and ends with "none of them".

        The first SKU gets P(top-1 is right). The others share P(top-1 is wrong) x P(no stranger | top-1 is wrong) by a
        softmax, but none gets more than the first. "None of them" gets what is left.
        """
        inputs, logits = self.design_matrix(evidence), self.inverse_temperature * evidence.logits
        first, unknown = (sigmoid(np.vecdot(inputs, each)) for each in (self.top1_weights, self.unknown_weights))
        return _share_out(first, 1 - unknown, logits)

    def threshold(self, precision: float) -> float:
        """Return the lowest confidence of a match."""
        return float(self.operating_point(precision)[0])

    def operating_point(self, precision: float) -> Floats:
        """Return the row of `curve` that matches the most crops, of those that reach `precision`."""
        reaching = self.curve[self.curve[:, 1] >= precision]
        return np.asarray(reaching[-1] if len(reaching) else [_FALLBACK_THRESHOLD, np.nan, 0.0, 0.0])

    def design_matrix(self, evidence: Evidence) -> Floats:
        """Return the standardised features, with a column of ones for the intercept. A missing one counts as 0."""
        standard = np.nan_to_num((features(evidence)[:, : len(self.mean)] - self.mean) / self.std)
        standard[:, 2:] = standard[:, 2:].clip(-3, 3)  # all but the logit and its margin: a later SKU may be an outlier
        return np.column_stack([standard, np.ones(len(standard))])


Confidence = Heuristic | MarginRule | Calibrated


def _share_out(first: Floats, known: Floats | float, logits: Floats) -> Floats:
    """Return each SKU's probability and that of "none of them", given the first's and the others' share of the rest."""
    # The softmax caps the first probability, so that SKUs with the same picture share it evenly.
    first = np.minimum(first, softmax(logits)[:, 0])[:, None]
    others = (1 - first) * np.reshape(known, (-1, 1)) * softmax(logits[:, 1:])
    skus = np.concatenate([first, np.minimum(others, first)], axis=1)
    return np.concatenate([skus, (1 - skus.sum(axis=1, keepdims=True)).clip(min=0)], axis=1)


def features(evidence: Evidence) -> Floats:
    """Return the features of each crop, of shape (crops, 10). A model of format 1 reads only the first five.

    They are the first logit, the log of its margin over the second, the mean logit of the rivals after those two, and
    the other fields of the evidence.
    """
    logits = evidence.logits
    margin = np.log(logits[:, 0] - logits[:, 1] + 0.2)  # the offset keeps a tie finite
    others = np.isfinite(logits[:, 2:]).sum(axis=1)
    background = np.nansum(logits[:, 2:], axis=1) / np.where(others, others, np.nan)
    return np.column_stack([logits[:, 0], margin, background, *evidence[1:]])


def sigmoid(logits: Floats) -> Floats:
    """Return the logistic function, in a form that cannot overflow."""
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def softmax(logits: Floats) -> Floats:
    """Return the softmax of each row, in which a NaN gets a probability of 0. A row of NaNs gives zeros."""
    weights = np.nan_to_num(np.exp(logits - np.fmax.reduce(logits, axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(min=1))
