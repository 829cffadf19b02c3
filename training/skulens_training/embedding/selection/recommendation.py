"""The rules that decide which of the scored models to recommend."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skulens.matching.references import Flags
from skulens_training.embedding.selection.scoring import Scores

MAX_TOP1_GAP = 0.04  # a good model is at most this far behind the most accurate

_MIN_SPEEDUP = 1.5  # a smaller gain is not worth a switch
_MIN_QUANTISED_SPEEDUP = 1.2
_MIN_QUANTISED_COSINE = 0.95  # the mean cosine to the original's embeddings
_MAX_QUANTISED_LOSS = 0.01  # in top-1


def recommend(scores: Mapping[str, Scores], active: str) -> tuple[str, str]:
    """Return the names of the most accurate model, and of the fastest good one.

    The first is the active model, unless another clearly beats it. The second is the first, unless a good model is
    clearly faster.
    """
    if active not in scores:
        return active, active
    best = max(scores, key=lambda name: scores[name].metrics["top1"])
    if not _clearly_better(scores[best], scores[active], prior=1):
        best = active
    good = [
        name for name in scores if scores[name].metrics["top1"] >= scores[best].metrics["top1"] - MAX_TOP1_GAP - 1e-9
    ]
    quickest = max(scores[name].crops_per_second for name in good)
    as_fast = [name for name in good if scores[name].crops_per_second * _MIN_SPEEDUP >= quickest]
    return best, best if best in as_fast else max(as_fast, key=lambda name: scores[name].metrics["top1"])


def is_better_draft(scores: Scores, current: Scores, unseen: Flags) -> bool:
    """Return whether a model is right more often than the current draft encoder, and no worse on `unseen` SKUs."""
    own, theirs = (replace(each, correct=each.correct[unseen]) for each in (scores, current))
    return scores.metrics["top1"] > current.metrics["top1"] and not _clearly_better(theirs, own)


def reason_to_reject_quantised(original: Scores, agreement: float, speed: float, scores: Scores | None) -> str | None:
    """Return why a quantised model should not be offered, or None if it should.

    Quantisation ruins some networks, and some processors are slower with integers. `scores` are slow to get, so pass
    None for them first, to make only the cheap checks.
    """
    if not agreement >= _MIN_QUANTISED_COSINE:
        return f"its embeddings move too far (cosine {agreement:.2f})"
    if speed < _MIN_QUANTISED_SPEEDUP * original.crops_per_second:
        return f"on this processor it runs at {speed / original.crops_per_second:.1f} times the speed"
    if scores and _clearly_better(original, scores, margin=_MAX_QUANTISED_LOSS):
        return f"its top-1 falls from {original.metrics['top1']:.1%} to {scores.metrics['top1']:.1%}"
    return None


def _clearly_better(one: Scores, other: Scores, *, margin: float = 0, prior: int = 0) -> bool:
    """Return whether `one` leads in top-1 by `margin` and one standard error, judged where the two differ.

    The error counts `prior` more gains and losses each than were seen, so that a few lucky queries decide nothing.
    """
    gains, losses = int(np.sum(one.correct & ~other.correct)), int(np.sum(other.correct & ~one.correct))
    return bool(gains - losses > margin * len(one.correct) + np.sqrt(gains + losses + 2 * prior))
