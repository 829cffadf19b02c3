"""Which of the scored models to recommend."""

from collections.abc import Mapping

import numpy as np

from skulens_training.improving.scoring import Marks

GOOD = 0.04  # of top-1, behind the most accurate

_FASTER = 1.5  # times; less is not worth a switch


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


def _clearly_better(one: Marks, other: Marks) -> bool:
    """By more than one standard error, on the queries where they differ."""
    gains, losses = int(np.sum(one.right & ~other.right)), int(np.sum(other.right & ~one.right))
    return bool(gains - losses > np.sqrt(gains + losses))
