"""Calibrating a draft encoder and the active one as one cascade, on the same held-out photos."""

from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.confidence_fit import Lookups, fit_curve
from skulens.matching.calibration.ranker_fit import Progress, fit_to_folds
from skulens.matching.cascade import Cascade
from skulens.matching.confidence import Calibrated
from skulens.matching.matcher import MIN_HELD_OUT
from skulens.matching.references import Flags, Floats
from skulens.recognition.cross_validation import Role
from skulens.recognition.fit import Fit, as_lookups, cross_validate

# The lowest is for shelves, whose products are smaller and more often hidden than held-out references are.
_GATES = (0.8, 0.85, 0.9, 0.95, 0.98)
_MAX_F1_LOSS = 0.0075
_MAX_NEWCOMER_LOSS = 0.01  # in the share of a new SKU's crops that are named rightly
_MAX_ESCALATED = 0.75  # past this share, the draft costs about as much as it saves


class NoCascade(Exception):
    """The reason, in a sentence, why a draft encoder gives no cascade."""


class CascadeFit(NamedTuple):
    """A cascade, and how it did on the held-out photos of registered SKUs."""

    cascade: Cascade
    escalated: float
    top1: float
    top1_without: float  # for the active encoder alone


class _Answers(NamedTuple):
    """What one encoder, or the cascade, made of the trials. Each field has a row for each."""

    confidence: Floats  # in the first SKU
    is_right: Flags
    is_named: Flags  # whether it is not refused as unknown

    def f1(self, lookups: Lookups) -> float:
        """Return the F1 of the names, in a mix of the trials that is like the catalogue's own crops."""
        kinds = self.is_named & self.is_right, self.is_named, ~lookups.is_stranger
        right, named, known = (lookups.frequencies @ each for each in kinds)
        return float(2 * right / (named + known))


def fit_cascade(large: Fit, vectors: Floats, *, unseen: Flags, progress: Progress = lambda _: None) -> CascadeFit:
    """Fit the draft encoder's matcher, the lowest gate that loses no accuracy, and the thresholds of the two together.

    `large` is of the level `FITTED`. `vectors` are the draft's embeddings of its references. Only those that are
    `unseen` in the draft's training are looked up. Raises `NoCascade`.
    """
    confidence = large.matcher.usual_confidence
    assert large.results
    assert isinstance(confidence, Calibrated)
    if unseen[large.results.rows[large.results.roles == Role.KNOWN]].sum() < MIN_HELD_OUT:
        raise NoCascade("It was trained on nearly all the references, so nothing is left to check it on.")
    folds, share = large.folds.with_vectors(vectors), confidence.stranger_share
    ranker = fit_to_folds(folds, lambda done: progress(0.3 * done))
    draft = cross_validate(folds, ranker, large.colours, share, None, lambda done: progress(0.3 + 0.7 * done), unseen)
    assert draft.results
    results = large.results.select(unseen[large.results.rows])
    assert np.array_equal(results.rows, draft.results.rows)
    lookups, roles = as_lookups(folds, results, share), results.roles
    alone, first = _answers(large._replace(results=results)), _answers(draft)
    for gate in _GATES:
        asks = Cascade(matcher=draft.matcher, gate=gate).escalates(first.confidence, draft.results.near_packshots)
        if np.average(asks, weights=lookups.frequencies) > _MAX_ESCALATED:
            break
        joint = _Answers(*(np.where(asks, *pair) for pair in zip(alone, first, strict=True)))
        if _is_as_good(joint, alone, lookups, roles == Role.NEWCOMER):
            curve = fit_curve(joint.confidence, joint.is_right, lookups, confidence.label_noise)
            curve[:, 1] = np.minimum(curve[:, 1], confidence.curve[:, 1])  # never a lower threshold than a lookup's
            shares = (float(each[roles == Role.KNOWN].mean()) for each in (asks, joint.is_right, alone.is_right))
            return CascadeFit(Cascade(matcher=draft.matcher.with_curve(curve), gate=gate), *shares)
    raise NoCascade("On this catalogue it is too seldom both sure and right to save any time.")


def _is_as_good(joint: _Answers, alone: _Answers, lookups: Lookups, is_newcomer: Flags) -> bool:
    """Return whether the cascade names nearly as well as the active encoder, on the whole and for new SKUs."""
    losses = 1.0 * (alone.is_named & alone.is_right) - (joint.is_named & joint.is_right)
    newcomers = is_newcomer / max(is_newcomer.sum(), 1)
    known = lookups.frequencies * ~lookups.is_stranger
    finds_newcomers = _is_within(_MAX_NEWCOMER_LOSS, float(losses @ newcomers), losses * newcomers)
    f1_loss = alone.f1(lookups) - joint.f1(lookups)
    return finds_newcomers and _is_within(_MAX_F1_LOSS, f1_loss, losses * known / known.sum())


def _is_within(allowed: float, loss: float, terms: Floats) -> bool:
    """Return whether a loss is allowed, give or take the standard error of the sum of `terms`, but at most twice over.

    A loss that is just chance would raise the gate by a step or two, and each step costs far more time than accuracy.
    """
    return bool(loss <= allowed + min(float(np.linalg.norm(terms)), allowed))


def _answers(fit: Fit) -> _Answers:
    assert fit.results
    probabilities = fit.matcher.usual_confidence.probabilities(fit.results.evidence)
    is_right = fit.results.ranked[:, 0] == fit.folds.references.skus[fit.results.rows]
    return _Answers(probabilities[:, 0], is_right, probabilities[:, 0] >= probabilities[:, -1])
