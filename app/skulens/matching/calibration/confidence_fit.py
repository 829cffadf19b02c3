"""Fitting the confidence to trials, in which each photo counts once as a known product and once as a stranger."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from skulens.matching.calibration.cross_validation import Trials, joined
from skulens.matching.confidence import LEAST_MATCH, WRONG_LABELS, Calibrated, features, logistic, softmax
from skulens.matching.references import Flags, Floats, Ids

STRANGERS = 0.2  # the share of crops that are taken to show no registered product

_THRESHOLDS = np.arange(0.995, LEAST_MATCH - 1e-9, -0.005).round(3)
_USUAL_FIRST = np.array([1.0, 1.0, 0.0, 0.0, 0.0, 0.0])  # a strong SKU that is well ahead, for want of evidence
_USUAL_SHARPNESS = 4.0
_BLUR = 0.15  # of a threshold, in log odds, so that a few crops near it cannot move it far
_MARGIN = 0.25  # standard errors


def calibrate(trials: Trials, truth: Ids) -> Calibrated:
    evidence, listed = joined(trials.known, trials.stranger), trials.ranked == truth[:, None]
    stranger = np.arange(2 * len(truth)) >= len(truth)
    right = np.pad(listed[:, 0], (0, len(truth)))
    weights = np.where(stranger, STRANGERS, 1 - STRANGERS)
    values = np.ma.masked_invalid(features(evidence))
    model = Calibrated(
        sharpness=_sharpness(trials.known.strengths, listed),
        mean=values.mean(axis=0).filled(0),
        spread=values.std(axis=0).filled(1).clip(min=0.01),
        **dict.fromkeys(("first", "none", "curve"), np.empty(0)),
    )
    inputs = model.inputs(evidence)
    model = replace(
        model,
        first=_regress(inputs, right, weights, _USUAL_FIRST),
        none=_regress(inputs[~right], stranger[~right], weights[~right], 0 * _USUAL_FIRST),
    )
    confidences = model.shares(evidence)[:, 0]
    matched, nearly = (
        confidences >= _THRESHOLDS[:, None],
        logistic((_odds(confidences) - _odds(_THRESHOLDS)[:, None]) / _BLUR),
    )
    precision = _precision(nearly * weights, right, np.tile(truth, 2))
    shares = [(matched & these).sum(axis=1) / len(truth) for these in (right, stranger)]
    return replace(model, curve=np.stack([_THRESHOLDS, precision, *shares], axis=1))


def _odds(shares: Floats) -> Floats:
    return np.asarray(np.log(shares + 1e-9) - np.log(1 - shares + 1e-9))


def _precision(matched: Floats, right: Flags, skus: Ids) -> Floats:
    """For each row of weights, a little on the safe side. Mistakes come by the SKU, and so does the error."""
    total = matched.sum(axis=1) + 1  # one more mistake, so that luck proves nothing
    precision = matched @ right / total
    by_sku = np.array([np.bincount(skus, row) for row in matched * (right - precision[:, None])])
    return np.asarray(precision - _MARGIN * np.linalg.norm(by_sku, axis=1) / total)


def _sharpness(strengths: Floats, listed: Flags) -> float:
    def surprise(value: Floats) -> float:
        right = softmax(value * strengths)[listed] + WRONG_LABELS
        return float((value[0] - _USUAL_SHARPNESS) ** 2 / 8 - np.log(right).sum())

    return float(minimize(surprise, [_USUAL_SHARPNESS], bounds=[(1, 20)]).x[0])


def _regress(inputs: Floats, outcomes: Flags, weights: Floats, usual: Floats) -> Floats:
    """Logistic regression, drawn towards `usual`."""

    def surprise(values: Floats) -> tuple[float, Floats]:
        logits, away = inputs @ values, values - usual
        loss = weights @ (np.logaddexp(0, logits) - outcomes * logits) + away @ away / 2
        return float(loss), inputs.T @ (weights * (logistic(logits) - outcomes)) + away

    return np.asarray(minimize(surprise, usual, jac=True).x)
