"""The confidence model and its precision-coverage curve, fitted to held-out lookups."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from skulens.matching.confidence import (
    LABEL_NOISE,
    MIN_THRESHOLD,
    Calibrated,
    Evidence,
    concatenate,
    features,
    sigmoid,
    softmax,
)
from skulens.matching.references import Flags, Floats, Ids

STRANGER_PRIOR = 0.2  # the share of crops that are taken to show no registered product

_THRESHOLDS = np.arange(0.995, MIN_THRESHOLD - 1e-9, -0.005).round(3)
_TOP1_PRIOR = np.array([1.0, 1.0, 0.0, 0.0, 0.0, 0.0])  # for want of data, trust a high logit with a wide margin
_INVERSE_TEMPERATURE_PRIOR = 4.0  # its mean; its standard deviation is 2
_SMOOTHING = 0.15  # of a threshold, in log odds, so that a few crops near it cannot move it far
_SAFETY_MARGIN = 0.25  # standard errors


def fit_confidence(known: Evidence, strangers: Evidence, *, ranked: Ids, truth: Ids) -> Calibrated:
    """Fit the confidence to held-out photos, each of which was looked up twice.

    `known` is from lookups with the photo's own SKU in the catalogue, and `ranked` (photos, RIVALS) holds the SKUs that
    those found. `strangers` is from lookups without that SKU. `truth` is each photo's own SKU.
    """
    evidence, is_true_sku = concatenate(known, strangers), ranked == truth[:, None]
    stranger = np.arange(2 * len(truth)) >= len(truth)
    correct = np.pad(is_true_sku[:, 0], (0, len(truth)))  # no answer is right for a stranger
    weights = np.where(stranger, STRANGER_PRIOR, 1 - STRANGER_PRIOR)
    values = np.ma.masked_invalid(features(evidence))
    model = Calibrated(
        inverse_temperature=_fit_inverse_temperature(known.logits, is_true_sku),
        mean=values.mean(axis=0).filled(0),
        std=values.std(axis=0).filled(1).clip(min=0.01),
        **dict.fromkeys(("top1_weights", "unknown_weights", "curve"), np.empty(0)),
    )
    inputs = model.design_matrix(evidence)
    model = replace(
        model,
        top1_weights=_logistic_regression(inputs, correct, weights, _TOP1_PRIOR),
        unknown_weights=_logistic_regression(inputs[~correct], stranger[~correct], weights[~correct], 0 * _TOP1_PRIOR),
    )
    confidences = model.probabilities(evidence)[:, 0]
    matched = confidences >= _THRESHOLDS[:, None]
    softly_matched = sigmoid((_log_odds(confidences) - _log_odds(_THRESHOLDS)[:, None]) / _SMOOTHING)
    precision = _cautious_precision(softly_matched * weights, correct, np.tile(truth, 2))
    coverage = [(matched & subset).sum(axis=1) / len(truth) for subset in (correct, stranger)]
    return replace(model, curve=np.stack([_THRESHOLDS, precision, *coverage], axis=1))


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(np.log(probabilities + 1e-9) - np.log(1 - probabilities + 1e-9))


def _cautious_precision(matched: Floats, correct: Flags, skus: Ids) -> Floats:
    """Return a cautious precision for each row of `matched`, which weighs the crops that one threshold accepts.

    Mistakes come by the SKU, so the standard error is clustered by SKU.
    """
    total = matched.sum(axis=1) + 1  # one pseudo-error, so that a few lucky matches cannot reach 100%
    precision = matched @ correct / total
    residuals = np.array([np.bincount(skus, row) for row in matched * (correct - precision[:, None])])
    return np.asarray(precision - _SAFETY_MARGIN * np.linalg.norm(residuals, axis=1) / total)


def _fit_inverse_temperature(logits: Floats, is_true_sku: Flags) -> float:
    """Return the maximum a posteriori scale of the softmax over the SKUs (temperature scaling)."""

    def negative_log_posterior(value: Floats) -> float:
        likelihoods = softmax(value * logits)[is_true_sku] + LABEL_NOISE
        return float((value[0] - _INVERSE_TEMPERATURE_PRIOR) ** 2 / (2 * 2**2) - np.log(likelihoods).sum())

    return float(minimize(negative_log_posterior, [_INVERSE_TEMPERATURE_PRIOR], bounds=[(1, 20)]).x[0])


def _logistic_regression(inputs: Floats, outcomes: Flags, weights: Floats, prior: Floats) -> Floats:
    """Return the coefficients of a weighted logistic regression, with an L2 penalty towards `prior`."""

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        logits, offset = inputs @ coefficients, coefficients - prior
        loss = weights @ (np.logaddexp(0, logits) - outcomes * logits) + offset @ offset / 2
        return float(loss), inputs.T @ (weights * (sigmoid(logits) - outcomes)) + offset

    return np.asarray(minimize(loss_and_gradient, prior, jac=True).x)
