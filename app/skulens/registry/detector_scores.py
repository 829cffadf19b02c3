"""A detector's held-out score, and its comparison with the active detector.

A detector is scored once, by the run that trained it, together with the detector that was active then. So both figures
are part of its origin, and never change.
"""

from collections.abc import Mapping
from typing import Any

from skulens.registry.schemas import DetectorComparison, DetectorScore
from skulens.registry.tables import ModelRow

HELD_OUT = "held_out"  # the key in `ModelRow.origin`. Its value is no text, unlike all that a manifest can put there


def held_out_origin(result: Mapping[str, Any], *, dataset: str, start: str | None = None) -> dict[str, Any]:
    """Return what a detector's origin keeps of the trainer's result. `start` is the model that was its baseline."""
    score = DetectorScore(dataset=dataset, exam=result["exam"], **result["held_out"], **result["metrics"])
    baseline = {start: result["baseline"]["ap50"]} if start else {}
    return {HELD_OUT: {"score": score.model_dump(), "baseline": baseline}}


def score_of(model: ModelRow) -> DetectorScore | None:
    """Return a detector's score, or None if it has none."""
    held_out = model.origin.get(HELD_OUT)
    return DetectorScore(**held_out["score"]) if isinstance(held_out, dict) else None


def compare_detectors(model: ModelRow, active: ModelRow) -> DetectorComparison | None:
    """Return two detectors' AP50 on an exam that both took, or None if there is none."""
    scores = [(row, score) for row in (model, active) if (score := score_of(row))]
    for _, exam in scores:
        ap50: dict[str, float] = {}
        for row, score in scores:
            if score.exam == exam.exam:
                ap50 |= row.origin[HELD_OUT]["baseline"] | {row.id: score.ap50}
        if model.id in ap50 and active.id in ap50:
            shared = exam.model_dump(include={"dataset", "photos", "composed"})
            return DetectorComparison(
                **shared, ap50=ap50[model.id], active_model=active.id, active_ap50=ap50[active.id]
            )
    return None
