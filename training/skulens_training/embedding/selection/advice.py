"""Which of the scored models to recommend."""

from collections.abc import Mapping

import numpy as np

from skulens_training.embedding.selection.scoring import Marks

GOOD = 0.04  # of top-1, behind the most accurate

_FASTER = 1.5  # times; less is not worth a switch
_QUANTISED_FASTER = 1.2
_QUANTISED_COSINE = 0.95  # to the original, on average
_QUANTISED_LOSS = 0.01  # of top-1


def recommend(marks: Mapping[str, Marks], active: str) -> tuple[str, str]:
    """The most accurate, and the fastest good one. Each is the active model, unless another clearly beats it."""
    if active not in marks:
        return active, active
    best = max(marks, key=lambda name: marks[name].figures["top1"])
    if not _clearly_better(marks[best], marks[active]):
        best = active
    good = [name for name in marks if marks[name].figures["top1"] >= marks[best].figures["top1"] - GOOD - 1e-9]
    quickest = max(marks[name].crops_per_second for name in good)
    as_fast = [name for name in good if marks[name].crops_per_second * _FASTER >= quickest]
    return best, best if best in as_fast else max(as_fast, key=lambda name: marks[name].figures["top1"])


def why_not_quantised(original: Marks, agreement: float, speed: float, marks: Marks | None) -> str | None:
    """Some networks come out ruined, and some processors are slower with integers. `marks` come last, if at all."""
    if not agreement >= _QUANTISED_COSINE:
        return f"its embeddings move too far (cosine {agreement:.2f})"
    if speed < _QUANTISED_FASTER * original.crops_per_second:
        return f"on this processor it runs at {speed / original.crops_per_second:.1f} times the speed"
    if marks and _clearly_better(original, marks, by=_QUANTISED_LOSS):
        return f"its top-1 falls from {original.figures['top1']:.1%} to {marks.figures['top1']:.1%}"
    return None


def _clearly_better(one: Marks, other: Marks, *, by: float = 0) -> bool:
    """By that share and one standard error more, on the queries where they differ."""
    gains, losses = int(np.sum(one.right & ~other.right)), int(np.sum(other.right & ~one.right))
    return bool(gains - losses > by * len(one.right) + np.sqrt(gains + losses))
