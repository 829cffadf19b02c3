"""Scoring a detector's bundle on held-out photos, with the code that serves it, and comparing two."""

from collections.abc import Sequence

import torch

from skulens.annotations import AnnotatedPhoto
from skulens.vision.boxes import areas, intersections
from skulens.vision.bundle import Bundle
from skulens.vision.detector import Detections, Detector
from skulens_training.detection.metrics import Scores, match
from skulens_training.detection.views import read_photo
from skulens_training.engine.progress import Progress

_MIN_GAIN = 0.005  # of AP50
_FEW_PHOTOS = 5


def detect_all(bundle: Bundle, photos: Sequence[AnnotatedPhoto], progress: Progress) -> list[Detections]:
    """Return all that a bundle finds in each photo, but for spare boxes inside crowds, which are not its fault."""
    detector, found = Detector(bundle, threads=torch.get_num_threads()), []
    for done, photo in enumerate(photos):
        progress("Scoring on held-out photos", done / len(photos))
        boxes, scores = detector.detect(read_photo(photo), min_score=0)
        in_crowd = (intersections(boxes, photo.crowds) > areas(boxes)[:, None] / 2).any(axis=1)
        kept = ~in_crowd | (match(boxes, photo.boxes) >= 0)
        found.append(Detections(boxes[kept], scores[kept]))
    return found


def recommend(trained: Scores, baseline: Scores, *, photos: int, boxes: int, composed: bool) -> tuple[bool, str]:
    """Return whether to switch to the trained detector, and the reason in a few sentences."""
    better = trained["ap50"] >= baseline["ap50"] + _MIN_GAIN
    kind = "composed shelf" if composed else "held-out photo"
    exam = f"one {kind}" if photos == 1 else f"{photos} {kind.replace('shelf', 'shelve')}s"
    sentences = [
        f"On {exam} with {boxes:,} products, the new detector has an AP50 of {100 * trained['ap50']:.1f}, and the "
        f"present one {100 * baseline['ap50']:.1f}.",
        "Switch to the new one." if better else "Keep the one that you have.",
    ]
    if composed:
        sentences.append(
            "Composed shelves are easier than real ones: confirm a few scans for a score that holds in a store."
        )
    elif photos < _FEW_PHOTOS:
        sentences.append("With so few photos, the scores may be several points off.")
    return better, " ".join(sentences)
