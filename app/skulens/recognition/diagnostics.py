"""What a fit shows of the catalogue: how well it will answer, and where a person could help."""

from collections import Counter
from typing import Any, TypedDict

import numpy as np

from skulens.matching.references import Floats, Ids, group_rows, l2_normalise
from skulens.recognition.cross_validation import CrossValidator, HeldOutResults
from skulens.recognition.fit import MAX_HELD_OUT, Fit

MAX_LISTED = 1_000  # of each kind of finding, the worst first
ENOUGH_PHOTOS = 3

_LOW_RECALL = 0.6  # a SKU is often missed if a smaller share of its held-out photos find it
_MISLABELLED_CONFIDENCE = 0.75  # in another SKU
_MAX_OUTLIERS = 2_000


class Findings(TypedDict):
    """The findings as they are stored with a calibration, with the caller's own numbers for SKUs and references."""

    top1: float | None
    top5: float | None
    trials: int  # held-out photos
    packshots: int
    store_photos: int
    needy: list[dict[str, Any]]  # SKUs that need photos: sku, reason, store_photos, found
    needy_count: int
    confused: list[dict[str, Any]]  # skus, count
    mislabelled: list[dict[str, Any]]  # reference, sku, looks_like, confidence


def diagnose(fit: Fit, *, skus: Ids, ids: Ids) -> Findings:
    """Return the expected accuracy, the SKUs that need photos, the confused pairs, and the likely wrong labels.

    `skus` and `ids` are the caller's numbers for the references that were fitted on, in their order.
    """
    references, names = fit.folds.references, np.unique(skus)
    recall, mistakes = np.full(len(names), np.nan), {}
    top1 = top5 = None
    if results := fit.held_out:
        truth = references.skus[results.rows]
        correct, queries = results.ranked == truth[:, None], np.bincount(truth, minlength=len(names))
        np.divide(np.bincount(truth, correct[:, 0], len(names)), queries, out=recall, where=queries >= ENOUGH_PHOTOS)
        top1, top5 = (float(correct[:, :k].any(axis=1).mean()) for k in (1, 5))
        mistakes = _mistakes(fit, results)
        if len(truth) == MAX_HELD_OUT:  # only a sample was held out, which may have missed the wrong labels
            mistakes |= _mistakes(fit, _hold_out_outliers(fit))
    pairs = Counter(tuple(sorted((int(skus[row]), int(names[guess])))) for row, (guess, _) in mistakes.items())
    photos = np.bincount(references.skus[~references.packshot], minlength=len(names))
    needy = np.flatnonzero((photos < ENOUGH_PHOTOS) | (recall < _LOW_RECALL))
    reasons = np.select([photos == 0, photos < ENOUGH_PHOTOS], ["packshots_only", "few_photos"], "often_missed")
    found = [None if np.isnan(share) else share for share in recall.tolist()]
    return Findings(
        top1=top1,
        top5=top5,
        trials=len(results.rows) if results else 0,
        packshots=int(references.packshot.sum()),
        store_photos=int(photos.sum()),
        needy=[
            {"sku": int(names[i]), "reason": str(reasons[i]), "store_photos": int(photos[i]), "found": found[i]}
            for i in needy[np.lexsort((photos[needy], recall[needy]))][:MAX_LISTED]
        ],
        needy_count=len(needy),
        confused=[{"skus": list(pair), "count": count} for pair, count in pairs.most_common(MAX_LISTED) if count > 1],
        mislabelled=[
            {"reference": int(ids[row]), "sku": int(skus[row]), "looks_like": int(names[guess]), "confidence": sure}
            for row, (guess, sure) in sorted(mistakes.items(), key=lambda mistake: -mistake[1][1])[:MAX_LISTED]
            if sure >= _MISLABELLED_CONFIDENCE
        ],
    )


def _mistakes(fit: Fit, results: HeldOutResults) -> dict[int, tuple[int, float]]:
    """Return, by the row of each photo that was answered wrongly, the SKU that it was taken for and the confidence."""
    confidences = fit.matcher.confidence.probabilities(results.known)[:, 0]
    wrong = np.flatnonzero(results.ranked[:, 0] != fit.folds.references.skus[results.rows])
    return {int(results.rows[i]): (int(results.ranked[i, 0]), float(confidences[i])) for i in wrong}


def _hold_out_outliers(fit: Fit) -> HeldOutResults:
    """Look up the references that are least like the others of their SKU, at most one of each SKU."""
    references, rows = fit.folds.references, np.arange(len(fit.folds.references))
    outliers: list[tuple[float, int]] = []
    for own in group_rows(references.skus, rows):
        if len(own) > 1:
            vectors: Floats = references.vectors[own].astype(np.float32) - fit.matcher.ranker.metric.centre
            to_others = (l2_normalise(vectors) * l2_normalise(vectors.sum(axis=0) - vectors)).sum(axis=1)
            outliers.append((float(to_others.min()), int(own[to_others.argmin()])))
    held_out = np.array([row for _, row in sorted(outliers)[:_MAX_OUTLIERS]])
    return CrossValidator(fit.folds, fit.matcher).run([(np.setdiff1d(rows, held_out), held_out)])
