"""The biases of SKUs that have few pictures, or only packshots.

Such SKUs get lower logits when they are right. To measure by how much, this takes pictures away from SKUs that have
enough, and looks up their held-out photos.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from skulens.matching.calibration.folds import Folds
from skulens.matching.confidence import LABEL_NOISE, softmax
from skulens.matching.ranker import Ranker
from skulens.matching.references import Floats, Ids, References, group_rows

_MAX_QUERIES = 2_000
_PRIOR_MEAN = np.array([4.0, 0.5, 0.3])  # of the inverse temperature, `few_shot_bias` and `packshot_bias`
_PRIOR_STD = np.array([2.0, 0.2, 0.2])
# This is taken off the fitted `few_shot_bias`. New SKUs are seen less often than in the simulation, and established
# ones lose more when the light or the store changes. It also keeps an upload from costing its neighbours much.
_DISCOUNT = 0.3
_UNGROUPED_DISCOUNT = 0.2  # more, as a held-out photo with no group may share its scene with those that are left
_FEW_SHOT_SHARE = 0.25  # the probability that a SKU is cut down to between one and three photos


def fit_biases(folds: Folds, ranker: Ranker, progress: Callable[[float], None]) -> Ranker:
    """Return `ranker` with the maximum a posteriori biases, of which the few-shot one is discounted."""
    ranker = replace(ranker, few_shot_bias=_PRIOR_MEAN[1], packshot_bias=_PRIOR_MEAN[2])
    references, sku_count = folds.references, len(folds.mean_counts)
    rng, parts, splits = np.random.default_rng(0), [], list(folds.splits(_MAX_QUERIES))
    for i, (train, held_out) in enumerate(splits):
        progress(i / len(splits))
        # A SKU with no held-out photo is only ever a wrong answer, and would pull the biases down.
        kept = _subsample(references, train[folds.has_queries[references.skus[train]]], rng)
        after, before = (np.bincount(references.skus[rows], minlength=sku_count) for rows in (kept, train))
        counts = np.where(after < before, after.clip(min=1), folds.mean_counts)
        no_photos = np.bincount(references.skus[kept], ~references.packshot[kept], sku_count) == 0
        skus, logits = folds.rank(folds.refit(ranker, kept), kept, references.vectors[held_out], counts)
        unbiased = logits - ranker.bias(counts[skus], no_photos[skus])
        parts.append((unbiased, 1 / counts[skus], no_photos[skus], skus == references.skus[held_out, None]))
    unbiased, inverse_counts, no_photos, correct = map(np.concatenate, zip(*parts, strict=True))

    def negative_log_posterior(values: Floats) -> float:
        inverse_temperature, few_shot, packshot = values
        probabilities = softmax(inverse_temperature * (unbiased + few_shot * inverse_counts + packshot * no_photos))
        penalty = np.square((values - _PRIOR_MEAN) / _PRIOR_STD).sum() / 2
        return float(penalty - np.log(probabilities[correct] + LABEL_NOISE).sum())

    _, few_shot, packshot = minimize(negative_log_posterior, _PRIOR_MEAN, bounds=[(2, 20), (0, 1.5), (-1, 1.5)]).x
    discount = _DISCOUNT + _UNGROUPED_DISCOUNT * float(folds.is_ungrouped[~references.packshot].mean())
    return replace(ranker, few_shot_bias=float(few_shot) - discount, packshot_bias=float(packshot))


def _subsample(references: References, rows: Ids, rng: np.random.Generator) -> Ids:
    """Return the rows left when half of the SKUs with packshots keep only those, and some others only a few photos."""
    kept = []
    for own in group_rows(references.skus, rows):
        packshot = references.packshot[own]
        if packshot.all() or (packshot.any() and rng.random() < 0.5):
            own = own[packshot]
        elif rng.random() < _FEW_SHOT_SHARE:
            own = rng.permutation(own[~packshot])[: rng.integers(1, 4)]
        kept.append(own)
    return np.concatenate(kept)


def cut_down(references: References, own: Ids, rng: np.random.Generator) -> Ids:
    """Return the rows that one SKU keeps as a newcomer: mostly its packshots if it has any, or else a few photos."""
    packshot = references.packshot[own]
    if packshot.any() and rng.random() < 0.8:
        return own[packshot]
    return rng.permutation(own[~packshot])[: rng.integers(1, 4)]
