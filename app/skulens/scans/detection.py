"""Finding the products on a photo with the active detector, for a scan or for `POST /v1/detect`."""

import numpy as np
from PIL import Image

from skulens.core.database import Database
from skulens.registry.active import active_model
from skulens.registry.loader import ModelLoader
from skulens.scans.schemas import Detection, Detections
from skulens.vision.bundle import Task
from skulens.vision.decoder import ImageError, decoded
from skulens.vision.detector import Detector
from skulens.web.uploads import Upload, image_problem


def active_detector(db: Database, models: ModelLoader) -> tuple[str, Detector]:
    """Return the active detector's id, and the detector. Raise `Unavailable` if it cannot be loaded."""
    model_id = active_model(db, Task.DETECTION)
    return model_id, models.detector(model_id)


def find_products(detector: Detector, picture: Image.Image, *, min_score: float | None = None) -> list[Detection]:
    """Return the products on a picture, best first, with boxes of whole pixels that lie inside it."""
    boxes, scores = detector.detect(picture, min_score=min_score)
    size = np.array(picture.size)
    start = boxes[:, :2].round().clip(0, size - 1)
    end = (boxes[:, :2] + boxes[:, 2:]).round().clip(start + 1, size)
    whole = np.hstack([start, end - start]).astype(int).tolist()
    return [Detection(box=box, score=round(score, 4)) for box, score in zip(whole, scores.tolist(), strict=True)]


def detect(db: Database, models: ModelLoader, image: Upload, *, min_score: float | None) -> Detections:
    """Return the products on an uploaded photo, and store nothing."""
    model_id, detector = active_detector(db, models)
    try:
        with decoded(image.file) as picture:
            boxes = find_products(detector, picture, min_score=min_score)
            return Detections(detector=model_id, width=picture.width, height=picture.height, boxes=boxes)
    except ImageError as error:
        raise image_problem(image, error) from error
