"""A detector's scores. They have no cap on a photo's detections, as COCO's usual 100 would drop much of a shelf."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from skulens.vision.boxes import Boxes, iou
from skulens.vision.detector import Detections

MIN_IOU = 0.5

_USUAL_THRESHOLD, _USUAL_WEIGHT = 0.4, 3  # a prior for a trained detector's threshold, and its worth in photos


class Scores(TypedDict):
    """Average precision at an IoU of 0.5, and the figures at one threshold. Each is from 0 to 1."""

    ap50: float
    precision: float
    recall: float
    f1: float


def match(boxes: Boxes, truth: Boxes) -> NDArray[np.int64]:
    """Give each box in turn the free true box that it overlaps most, and return that one's index, or -1."""
    matched = np.full(len(boxes), -1)
    overlaps = iou(boxes, truth)
    for index in np.flatnonzero((overlaps >= MIN_IOU).any(axis=1)):
        best = overlaps[index].argmax()
        if overlaps[index, best] >= MIN_IOU:
            matched[index] = best
            overlaps[:, best] = 0
    return matched


def score(found: Sequence[Detections], truth: Sequence[Boxes], threshold: float) -> Scores:
    """Score the detections in some photos against their true boxes. AP is the area under the interpolated curve."""
    scores, hits = _ranked(found, truth)
    wanted = max(sum(map(len, truth)), 1)
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    area = np.maximum.accumulate(precisions[::-1])[::-1][hits].sum()
    kept = hits[scores >= threshold]
    right = int(kept.sum())
    return Scores(
        ap50=float(area / wanted),
        precision=right / max(len(kept), 1),
        recall=right / wanted,
        f1=2 * right / (len(kept) + wanted),
    )


def best_threshold(found: Sequence[Detections], truth: Sequence[Boxes]) -> float:
    """Return the middle of the thresholds whose F1 is within half a point of the best.

    On a few photos the peak itself is mostly noise.
    """
    scores, hits = _ranked(found, truth)
    thresholds = np.linspace(0.05, 0.9, 86)
    kept = np.searchsorted(-scores, -thresholds, side="right")
    f1 = 2 * np.append(0, hits.cumsum())[kept] / np.maximum(kept + sum(map(len, truth)), 1)
    return round(float(np.median(thresholds[f1 >= f1.max() - 0.005])), 3)


def choose_threshold(found: Sequence[Detections], truth: Sequence[Boxes]) -> float:
    """Return `best_threshold`, shrunk towards the usual one, because one easy photo would pick any threshold."""
    thresholds = best_threshold(found, truth), _USUAL_THRESHOLD
    return round(float(np.average(thresholds, weights=(len(truth), _USUAL_WEIGHT))), 3)


def _ranked(found: Sequence[Detections], truth: Sequence[Boxes]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the scores of all photos' detections, best first, and whether each is right."""
    scores = np.concatenate([each.scores for each in found])
    hits = np.concatenate([match(each.boxes, boxes) >= 0 for each, boxes in zip(found, truth, strict=True)])
    order = np.argsort(-scores, kind="stable")
    return scores[order], hits[order]
