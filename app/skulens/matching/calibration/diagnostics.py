"""What a fit shows of the catalogue: how well it will answer, and where a person could help."""

from collections import Counter
from typing import Any, TypedDict

import numpy as np

from skulens.matching.calibration.cross_validation import Trials
from skulens.matching.calibration.ranker_fit import MOST_TRIALS, Fit
from skulens.matching.references import Floats, Ids, by_sku, unit

LISTED = 1_000  # of each finding, the worst first
ENOUGH_PHOTOS = 3

_OFTEN_MISSED = 0.6  # a SKU's share of held-out photos that find it
_MISLABELLED = 0.75  # the confidence in another SKU
_SUSPECTS = 2_000


class Findings(TypedDict):
    """Plain data, with the caller's own numbers for SKUs and references."""

    top1: float | None
    top5: float | None
    trials: int
    packshots: int
    store_photos: int
    needy: list[dict[str, Any]]  # sku, reason, store_photos, found
    needy_count: int
    confused: list[dict[str, Any]]  # skus, count
    mislabelled: list[dict[str, Any]]  # reference, sku, looks_like, confidence


def examine(fit: Fit, *, skus: Ids, ids: Ids) -> Findings:
    """`skus` and `ids` are those of the references that were fitted on."""
    references, names = fit.examiner.references, np.unique(skus)
    found = np.full(len(names), np.nan)
    findings = Findings(
        top1=None,
        top5=None,
        trials=0,
        packshots=int(references.packshot.sum()),
        store_photos=int((~references.packshot).sum()),
        needy=[],
        needy_count=0,
        confused=[],
        mislabelled=[],
    )
    if trials := fit.trials:
        truth = references.skus[trials.rows]
        right, asked = trials.ranked == truth[:, None], np.bincount(truth, minlength=len(names))
        np.divide(np.bincount(truth, right[:, 0], len(names)), asked, out=found, where=asked >= ENOUGH_PHOTOS)
        findings["top1"], findings["top5"] = (float(right[:, :k].any(axis=1).mean()) for k in (1, 5))
        findings["trials"] = len(truth)
        mistakes = _mistakes(fit, trials) | (_mistakes(fit, _suspects(fit)) if len(truth) == MOST_TRIALS else {})
        pairs = Counter(tuple(sorted((int(skus[row]), int(names[guess])))) for row, (guess, _) in mistakes.items())
        findings["confused"] = [{"skus": list(pair), "count": n} for pair, n in pairs.most_common(LISTED) if n > 1]
        findings["mislabelled"] = [
            {"reference": int(ids[row]), "sku": int(skus[row]), "looks_like": int(names[guess]), "confidence": sure}
            for row, (guess, sure) in sorted(mistakes.items(), key=lambda mistake: -mistake[1][1])[:LISTED]
            if sure >= _MISLABELLED
        ]

    photos = np.bincount(references.skus[~references.packshot], minlength=len(names))
    needy = np.flatnonzero((photos < ENOUGH_PHOTOS) | (found < _OFTEN_MISSED))
    findings["needy_count"] = len(needy)
    findings["needy"] = [
        {
            "sku": int(names[i]),
            "reason": "packshots_only"
            if not photos[i]
            else "few_photos"
            if photos[i] < ENOUGH_PHOTOS
            else "often_missed",
            "store_photos": int(photos[i]),
            "found": None if np.isnan(found[i]) else float(found[i]),
        }
        for i in needy[np.lexsort((photos[needy], found[needy]))][:LISTED]
    ]
    return findings


def _mistakes(fit: Fit, trials: Trials) -> dict[int, tuple[int, float]]:
    """By row, the SKU that it was taken for, and how surely."""
    confidences = fit.matcher.confidence.shares(trials.known)[:, 0]
    wrong = np.flatnonzero(trials.ranked[:, 0] != fit.examiner.references.skus[trials.rows])
    return {int(trials.rows[i]): (int(trials.ranked[i, 0]), float(confidences[i])) for i in wrong}


def _suspects(fit: Fit) -> Trials:
    """The trials of a large catalogue are a sample. So each SKU's oddest reference is tried too, the oddest first."""
    references, everything = fit.examiner.references, np.arange(len(fit.examiner.references))
    oddest: list[tuple[float, int]] = []
    for own in by_sku(references.skus, everything):
        if len(own) > 1:
            vectors: Floats = references.vectors[own].astype(np.float32) - fit.matcher.ranker.metric.centre
            likeness = (unit(vectors) * unit(vectors.sum(axis=0) - vectors)).sum(axis=1)
            oddest.append((float(likeness.min()), int(own[likeness.argmin()])))
    asked = np.array([row for _, row in sorted(oddest)[:_SUSPECTS]])
    return fit.examiner.examine(fit.matcher.ranker, np.setdiff1d(everything, asked), asked)
