"""The best ranker that a catalogue's references can support."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.bias_fit import fit_biases
from skulens.matching.calibration.folds import Folds
from skulens.matching.matcher import MIN_HELD_OUT, MIN_SKUS, Level
from skulens.matching.metric import fit_metric
from skulens.matching.ranker import Ranker
from skulens.matching.references import Floats, References

Progress = Callable[[float], None]

_CENTROID_WEIGHT = 6.0


class RankerFit(NamedTuple):
    level: Level
    ranker: Ranker
    folds: Folds  # of the given references, in their order, with their kinds settled and their SKUs numbered from 0


def fit_ranker(references: References, *, unlabelled: Floats, progress: Progress = lambda _: None) -> RankerFit:
    """Fit the metric and the biases, as far as there are pictures for them. The same input gives the same fit.

    `unlabelled` holds embeddings of store photos of any products.
    """
    rows = np.arange(len(references))
    if not references.stated.all():
        packshot = fit_metric(references, rows, unlabelled=unlabelled, whiten=True).predict_packshots(references)
        references = replace(references, packshot=packshot, stated=np.ones_like(packshot))
    references = replace(references, skus=np.unique(references.skus, return_inverse=True)[1])
    folds = Folds(references, unlabelled)
    queries = sum(len(held_out) for _, held_out in folds.splits(MIN_HELD_OUT))
    can_validate = bool(queries >= MIN_HELD_OUT and folds.has_queries.sum() >= MIN_SKUS)
    if can_validate:
        return RankerFit(Level.FITTED, fit_to_folds(folds, progress), folds)
    metric = fit_metric(references, rows, unlabelled=unlabelled, whiten=False)
    if metric.domain_gap.size and len(folds.mean_counts) >= MIN_SKUS:
        return RankerFit(Level.CENTRED, Ranker(metric=metric), folds)
    return RankerFit(Level.DEFAULTS, Ranker(), folds)


def fit_to_folds(folds: Folds, progress: Progress) -> Ranker:
    """Return the ranker of the level `FITTED`, for folds that have enough photos to hold out."""
    ranker = folds.refit(Ranker(centroid_weight=_CENTROID_WEIGHT), np.arange(len(folds.references)))
    return fit_biases(folds, ranker, progress)
