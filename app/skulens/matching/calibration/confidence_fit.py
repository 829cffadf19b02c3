"""The confidence model and its precision-coverage curve, fitted to held-out lookups."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from skulens.matching.calibration.folds import FOLDS
from skulens.matching.confidence import (
    LABEL_NOISE,
    MIN_THRESHOLD,
    Calibrated,
    Evidence,
    features,
    sigmoid,
    softmax,
)
from skulens.matching.references import Flags, Floats, Ids

_THRESHOLDS = np.arange(0.995, MIN_THRESHOLD - 1e-9, -0.005).round(3)
# For each feature and the intercept. For want of data, trust a high logit with a wide margin. The cohesion and the
# similarity describe SKUs, of which there are far fewer than photos, so they are held back more.
_TOP1_PRIOR = np.array([1.0, 1.0, 0, 0, 0, 0, 0, 0, 0, 0, 0])
_PENALTIES = np.array([3.0, 3, 3, 60, 60, 3, 3, 3, 3, 3, 1])
_INVERSE_TEMPERATURE_PRIOR = 4.0  # its mean; its standard deviation is 2
_SMOOTHING = 0.15  # of a threshold, in log odds, so that a few crops near it cannot move it far
_MODEL_SHARE = 0.5  # of an estimate of precision. The rest is the count of mistakes, which alone is too noisy
_PSEUDO_COUNT = 10  # matches that are taken to be just as good as the threshold, so that a few lucky ones cannot sway
_SAFETY_MARGIN = 1.0  # standard errors
_LOG_ODDS_GRID = np.linspace(-4, 6, 21)
_MAX_LABEL_NOISE = 0.1
_CLEAR_MARGIN = 1.5  # in logits. By this much, a first SKU that the label contradicts is nearly always right
_MIN_CLEAR = 100  # lookups with such a margin. Fewer count as if the rest had been right


class Lookups(NamedTuple):
    """Held-out lookups. Each field has a row for each."""

    evidence: Evidence
    ranked: Ids  # (lookups, RIVALS): the SKUs that were found
    truth: Ids  # the SKU that the photo is filed under
    is_stranger: Flags  # whether that SKU had been taken out of the catalogue
    weights: Floats  # how much each counts in the regressions
    frequencies: Floats  # how much each counts in the curve


def fit_confidence(lookups: Lookups) -> Calibrated:
    """Fit the confidence to held-out lookups, allowing for wrong labels."""
    evidence, is_true_sku, weights = lookups.evidence, lookups.ranked == lookups.truth[:, None], lookups.weights
    correct = is_true_sku[:, 0]
    values = np.ma.masked_invalid(features(evidence))
    model = Calibrated(
        inverse_temperature=_fit_inverse_temperature(evidence.logits, is_true_sku, weights),
        mean=values.mean(axis=0).filled(0),
        std=values.std(axis=0).filled(1).clip(min=0.01),
        top1_weights=_TOP1_PRIOR,
        unknown_weights=0 * _TOP1_PRIOR,
        curve=np.empty(0),
    )
    inputs, noise = model.design_matrix(evidence), _estimate_label_noise(lookups, correct)
    # Expectation-maximisation: a lookup that contradicts its label counts as right by the chance that the label is not.
    excused: Floats = np.zeros(len(correct))
    for _ in range(4):
        top1_weights = _logistic_regression(inputs, correct + excused, weights, _TOP1_PRIOR)
        first = sigmoid(inputs @ top1_weights)
        excused = _excuse(first, noise, lookups, correct)
    wrong = weights * (1 - correct - excused)
    unknown_weights = _logistic_regression(inputs, 1.0 * lookups.is_stranger, wrong, 0 * _TOP1_PRIOR)
    model = replace(model, top1_weights=top1_weights, unknown_weights=unknown_weights, label_noise=noise)
    # Mistakes come by the SKU, so a regression flatters the SKUs that it was fitted to. The curve is cross-fitted.
    confidences = np.empty(len(correct))
    for fold in range(FOLDS):
        in_fold = lookups.truth % FOLDS == fold
        others = _logistic_regression(inputs, correct + excused, weights * ~in_fold, _TOP1_PRIOR)
        confidences[in_fold] = replace(model, top1_weights=others).probabilities(evidence)[in_fold, 0]
    return replace(model, curve=_curve(confidences, correct + excused, lookups))


def fit_curve(confidences: Floats, correct: Flags, lookups: Lookups, label_noise: float) -> Floats:
    """Return `Calibrated.curve` for other answers to the lookups than one model's own, such as a cascade's."""
    return _curve(confidences, correct + _excuse(confidences, label_noise, lookups, correct), lookups)


def _excuse(first: Floats, noise: float, lookups: Lookups, correct: Flags) -> Floats:
    """Return the probability that a known photo's label is wrong if its first SKU contradicts it, and otherwise 0.

    Among lookups of about one confidence, wrong labels explain a fixed number of contradictions for each agreement.
    """
    weights = lookups.weights * ~lookups.is_stranger
    kernel = np.exp(-2 * np.square(_log_odds(first)[:, None] - _LOG_ODDS_GRID)) * weights[:, None]
    explained = noise / (1 - noise) * (correct @ kernel) / (~correct @ kernel).clip(min=1e-9)
    chances = np.interp(_log_odds(first), _LOG_ODDS_GRID, explained.clip(max=1))
    return np.asarray((~correct & ~lookups.is_stranger) * chances)


def _estimate_label_noise(lookups: Lookups, correct: Flags) -> float:
    """Return the share of the known photos that contradict their labels, of those whose first SKU is far ahead."""
    logits = lookups.evidence.logits
    weights = lookups.weights * ~lookups.is_stranger * (logits[:, 0] - logits[:, 1] >= _CLEAR_MARGIN)
    return min(float(weights @ ~correct / max(weights.sum(), _MIN_CLEAR)), _MAX_LABEL_NOISE)


def _curve(confidences: Floats, correct: Floats, lookups: Lookups) -> Floats:
    """Return `Calibrated.curve`. `correct` is the probability that each lookup's first SKU is right."""
    matched = confidences >= _THRESHOLDS[:, None]
    softly_matched = sigmoid((_log_odds(confidences) - _log_odds(_THRESHOLDS)[:, None]) / _SMOOTHING)
    expected = _MODEL_SHARE * confidences + (1 - _MODEL_SHARE) * correct
    precision = _cautious_precision(softly_matched * lookups.frequencies, expected, lookups.truth)
    known, strangers = lookups.frequencies * ~lookups.is_stranger, 1.0 * lookups.is_stranger
    coverage = [matched @ (known * correct) / known.sum(), matched @ strangers / strangers.sum()]
    return np.stack([_THRESHOLDS, precision, *coverage], axis=1)


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(np.log(probabilities + 1e-9) - np.log(1 - probabilities + 1e-9))


def _cautious_precision(matched: Floats, correct: Floats, skus: Ids) -> Floats:
    """Return a cautious precision for each row of `matched`, which weighs the crops that one threshold accepts.

    Mistakes come by the SKU, so the standard error is clustered by SKU.
    """
    total = matched.sum(axis=1) + _PSEUDO_COUNT
    precision = (matched @ correct + _PSEUDO_COUNT * _THRESHOLDS) / total
    residuals = np.array([np.bincount(skus, row) for row in matched * (correct - precision[:, None])])
    return np.asarray(precision - _SAFETY_MARGIN * np.linalg.norm(residuals, axis=1) / total)


def _fit_inverse_temperature(logits: Floats, is_true_sku: Flags, weights: Floats) -> float:
    """Return the maximum a posteriori scale of the softmax over the SKUs (temperature scaling)."""
    weights = weights[is_true_sku.any(axis=1)]

    def negative_log_posterior(value: Floats) -> float:
        likelihoods = softmax(value * logits)[is_true_sku] + LABEL_NOISE
        return float((value[0] - _INVERSE_TEMPERATURE_PRIOR) ** 2 / (2 * 2**2) - weights @ np.log(likelihoods))

    return float(minimize(negative_log_posterior, [_INVERSE_TEMPERATURE_PRIOR], bounds=[(1, 20)]).x[0])


def _logistic_regression(inputs: Floats, outcomes: Floats, weights: Floats, prior: Floats) -> Floats:
    """Return the coefficients of a weighted logistic regression, with an L2 penalty towards `prior`."""

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        logits, offset = inputs @ coefficients, coefficients - prior
        loss = weights @ (np.logaddexp(0, logits) - outcomes * logits) + _PENALTIES * offset @ offset / 2
        return float(loss), inputs.T @ (weights * (sigmoid(logits) - outcomes)) + _PENALTIES * offset

    return np.asarray(minimize(loss_and_gradient, prior, jac=True).x)
