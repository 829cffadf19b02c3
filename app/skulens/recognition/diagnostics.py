"""What a fit shows of the catalogue: how well it will answer, and where a person could help."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from skulens.matching.references import Floats, Ids, group_rows, l2_normalise
from skulens.recognition.cross_validation import CrossValidator, HeldOutResults, finish
from skulens.recognition.fit import MAX_HELD_OUT, Fit
from skulens.recognition.stages import ENOUGH_PHOTOS

MAX_LISTED = 1_000  # of each kind of finding, the worst first
NEXT_PHOTOS = 10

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
    next_photos: list[dict[str, Any]]  # sku, store_photos, matched
    confused: list[dict[str, Any]]  # skus, count
    mislabelled: list[dict[str, Any]]  # reference, sku, looks_like, confidence


def diagnose(
    fit: Fit, *, skus: Ids, ids: Ids, precision: float = 0.95, facings: Mapping[int, int] | None = None
) -> Findings:
    """Return the expected accuracy, the SKUs that need photos, the confused pairs, and the likely wrong labels.

    `skus` and `ids` are the caller's numbers for the references that were fitted on, in their order. `facings` says
    how often recent scans showed each SKU.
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
        next_photos=_next_photos(fit, names, photos, precision, facings or {}),
        confused=[{"skus": list(pair), "count": count} for pair, count in pairs.most_common(MAX_LISTED) if count > 1],
        mislabelled=[
            {"reference": int(ids[row]), "sku": int(skus[row]), "looks_like": int(names[guess]), "confidence": sure}
            for row, (guess, sure) in sorted(mistakes.items(), key=lambda mistake: -mistake[1][1])[:MAX_LISTED]
            if sure >= _MISLABELLED_CONFIDENCE
        ],
    )


def _next_photos(
    fit: Fit, names: Ids, photos: Ids, precision: float, facings: Mapping[int, int]
) -> list[dict[str, Any]]:
    """Return the SKUs whose next store photo should gain the most matches.

    That gain is taken as how often a SKU is seen, times the share of its crops that get no match, over the photos that
    it would then have. One photo more does little for a SKU that has many.
    """
    tried: Floats = np.zeros(len(names))
    matched: Floats = np.zeros(len(names))
    if results := fit.held_out:
        confidence, truth = fit.matcher.usual_confidence, fit.folds.references.skus[results.rows]
        is_sure = confidence.probabilities(results.evidence)[:, 0] >= confidence.threshold(precision)
        tried = 1.0 * np.bincount(truth, minlength=len(names))
        matched = 1.0 * np.bincount(truth, is_sure & (results.ranked[:, 0] == truth), len(names))
    is_unsampled = (tried == 0) & fit.folds.has_queries & (results is not None)  # in a large catalogue
    unmatched = np.where(is_unsampled, 0, (tried - matched + 0.5 * (photos < ENOUGH_PHOTOS)) / (tried + 0.5))
    gains = np.array([facings.get(sku, 0) + 1 for sku in names.tolist()]) * unmatched / (photos + 1)
    return [
        {"sku": int(names[i]), "store_photos": int(photos[i]), "matched": matched[i] / tried[i] if tried[i] else None}
        for i in np.argsort(-gains, kind="stable")[:NEXT_PHOTOS]
        if gains[i]
    ]


def _mistakes(fit: Fit, results: HeldOutResults) -> dict[int, tuple[int, float]]:
    """Return, by the row of each photo that was answered wrongly, the SKU that it was taken for and the confidence."""
    confidences = fit.matcher.usual_confidence.probabilities(results.evidence)[:, 0]
    wrong = np.flatnonzero(results.ranked[:, 0] != fit.folds.references.skus[results.rows])
    return {int(results.rows[i]): (int(results.ranked[i, 0]), float(confidences[i])) for i in wrong}


def _hold_out_outliers(fit: Fit) -> HeldOutResults:
    """Look up the references that are least like the others of their SKU, at most one of each SKU."""
    references, rows = fit.folds.references, np.arange(len(fit.folds.references))
    outliers: list[tuple[float, int]] = []
    for own in group_rows(references.skus, rows):
        if fit.folds.is_findable[own].any():
            vectors: Floats = references.vectors[own].astype(np.float32) - fit.matcher.ranker.metric.centre
            to_others = (l2_normalise(vectors) * l2_normalise(vectors.sum(axis=0) - vectors)).sum(axis=1)
            outliers.append((float(to_others.min()), int(own[to_others.argmin()])))
    held_out = np.array([row for _, row in sorted(outliers)[:_MAX_OUTLIERS]])
    splits = [(np.setdiff1d(rows, held_out), held_out)]
    return finish(CrossValidator(fit.folds, fit.matcher, fit.colours).known(splits, lambda _: None), fit.matcher)
