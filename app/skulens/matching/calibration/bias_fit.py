"""The head start of a SKU with few pictures, or only packshots: fitted by taking the others away from some that
have them, and seeing how far their held-out photos then fall short.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from skulens.matching.calibration.cross_validation import Examiner
from skulens.matching.calibration.folds import ungrouped
from skulens.matching.confidence import WRONG_LABELS, softmax
from skulens.matching.ranker import Ranker
from skulens.matching.references import Floats, Ids, References, by_sku

_QUERIES = 2_000
_USUAL = np.array([4.0, 0.5, 0.3])  # sharpness, `few` and `packshots_only`, for want of evidence
_DOUBT = np.array([2.0, 0.2, 0.2])  # how far each is expected to lie from that
# Taken off what fits best. New SKUs are seen less often than in these trials, and established ones lose more when the
# light or the store changes. It also keeps an upload from costing its neighbours much.
_CAUTION = 0.3
_MORE_CAUTION = 0.2  # where photos have no groups, as a held-out one may then share its scene with those that are left
_THINNED = 0.25  # the share of the other SKUs that keep one to three photos


def with_head_starts(examiner: Examiner, ranker: Ranker, progress: Callable[[float], None]) -> Ranker:
    references, ranker = examiner.references, replace(ranker, few=_USUAL[1], packshots_only=_USUAL[2])
    rng, parts, splits = np.random.default_rng(0), [], list(examiner.splits(_QUERIES))
    size = len(examiner.pictures)
    for i, (whole, asked) in enumerate(splits):
        progress(i / len(splits))
        # A SKU that can never be the answer here would argue against every head start.
        kept = _thinned(references, whole[examiner.askable[references.skus[whole]]], rng)
        counts, before = (np.bincount(references.skus[rows], minlength=size) for rows in (kept, whole))
        pictures = np.where(counts < before, counts.clip(min=1), examiner.pictures)
        bare = np.bincount(references.skus[kept], ~references.packshot[kept], size) == 0
        skus, strengths = examiner.rank(ranker, kept, asked, pictures)[1]
        base = strengths - ranker.head_start(pictures[skus], bare[skus])
        parts.append((base, 1 / pictures[skus], bare[skus], skus == references.skus[asked, None]))
    base, few, bare, right = map(np.concatenate, zip(*parts, strict=True))

    def surprise(values: Floats) -> float:
        shares = softmax(values[0] * (base + values[1] * few + values[2] * bare))
        return float(np.square((values - _USUAL) / _DOUBT).sum() / 2 - np.log(shares[right] + WRONG_LABELS).sum())

    _, for_few, for_bare = minimize(surprise, _USUAL, bounds=[(2, 20), (0, 1.5), (-1, 1.5)]).x.tolist()
    caution = _CAUTION + _MORE_CAUTION * float(ungrouped(references)[~references.packshot].mean())
    return replace(ranker, few=for_few - caution, packshots_only=for_bare)


def _thinned(references: References, rows: Ids, rng: np.random.Generator) -> Ids:
    """Half of the SKUs that have packshots keep nothing else."""
    kept = []
    for own in by_sku(references.skus, rows):
        packshot = references.packshot[own]
        if packshot.all() or (packshot.any() and rng.random() < 0.5):
            own = own[packshot]
        elif rng.random() < _THINNED:
            own = rng.permutation(own[~packshot])[: rng.integers(1, 4)]
        kept.append(own)
    return np.concatenate(kept)
