"""The detector, which finds the products in a photo of a shelf."""

import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skulens.vision.boxes import Boxes, as_boxes, clip, from_corners, iou, typical_side
from skulens.vision.bundle import GRAPH, Bundle, BundleError, Task, graph_input
from skulens.vision.runtime import load_graph

BUILT_IN_ID = "shelf-detector-1"
BUILT_IN_FOLDER = Path(__file__).with_name("shelf_detector")

MAX_BOXES = 2_000
STRIDE = 8  # pixels of the graph's input for each cell of its output
PRODUCT_SIDE = 48  # the side, in pixels of the graph's input, that detectors are trained to expect of a product
SIDE_MULTIPLE = 32  # of the graph's input

_MIN_SIDE, _MAX_SIDE, _MAX_PIXELS = 96, 4_096, 5_000_000  # of the graph's input
_MAX_PASSES = 3
_SCALE_TOLERANCE = 1.15
_MIN_SCORE = 0.03
_MAX_CANDIDATES = 30_000
_SUPPRESSION_IOU, _VOTING_IOU = 0.45, 0.6

# Takes (height, width, 3) pixels, and gives the (5, height / STRIDE, width / STRIDE) map that `Bundle` describes.
Network = Callable[[NDArray[np.uint8]], NDArray[np.float32]]


class Detections(NamedTuple):
    """The boxes found in one picture, in its pixels and best first, and their scores from 0 to 1."""

    boxes: Boxes
    scores: NDArray[np.float32]

    def above(self, min_score: float) -> "Detections":
        """Return those that score `min_score` or more."""
        kept = self.scores >= min_score
        return Detections(self.boxes[kept], self.scores[kept])


class Detector:
    """A loaded bundle that finds products. Threads may share one, and take turns."""

    def __init__(self, bundle: Bundle, *, threads: int | None = None) -> None:
        if bundle.task != Task.DETECTION:
            raise BundleError(f"{bundle.folder} is for {bundle.task}, and is not a detector.")
        self.bundle = bundle
        self._graph = load_graph(bundle.folder / GRAPH, threads=threads or 0)
        self._lock = threading.Lock()

    def detect(self, picture: Image.Image, *, min_score: float | None = None) -> Detections:
        """Return the products in an upright RGB picture that score `min_score`, or else the bundle's threshold."""
        found = find_products(picture, self._run, first_side=self.bundle.input_size)
        return found.above(self.bundle.threshold if min_score is None else min_score)

    def _run(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        with self._lock:
            return np.array(self._graph.run(graph_input(self.bundle, [pixels]))[0])


def find_products(picture: Image.Image, network: Network, *, first_side: int) -> Detections:
    """Return what `network` finds in a picture, at the scale at which its products are about `PRODUCT_SIDE` large.

    The first pass sees the picture at `first_side` pixels on its long side, and each pass estimates the products' size
    for the next. So the cost follows the number of products, and not the camera's resolution.
    """
    width, height = picture.size
    smallest = _MIN_SIDE / max(width, height)
    largest = min(_MAX_SIDE / max(width, height), math.sqrt(_MAX_PIXELS / (width * height)))
    scale = first_side / max(width, height)
    for _ in range(_MAX_PASSES):
        found = _suppress(_candidates(picture, network, scale))
        if not len(found.boxes):
            break
        likely = found.above(found.scores[0] / 2)
        wanted = min(max(PRODUCT_SIDE / typical_side(likely.boxes), smallest), largest)
        if 1 / _SCALE_TOLERANCE < wanted / scale < _SCALE_TOLERANCE:
            break
        scale = wanted
    return found


def _candidates(picture: Image.Image, network: Network, scale: float) -> Detections:
    """Run the network on the scaled picture, and return the box of each cell that may lie on a product."""
    width, height = (max(round(side * scale / SIDE_MULTIPLE), 1) * SIDE_MULTIPLE for side in picture.size)
    output = network(np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)))
    rows, columns = np.nonzero((output[0] >= _MIN_SCORE) & np.isfinite(output).all(axis=0))
    scores, left, top, right, bottom = output[:, rows, columns]
    x, y = (columns + 0.5) * STRIDE, (rows + 0.5) * STRIDE
    corners = np.stack([x - left, y - top, x + right, y + bottom], axis=1)
    boxes = clip(from_corners(as_boxes(corners * ([picture.width / width, picture.height / height] * 2))), picture.size)
    best = np.argsort(-scores, kind="stable")[:_MAX_CANDIDATES]
    best = best[boxes[best, 2:].min(axis=1) >= 1]
    return Detections(boxes[best], scores[best])


def _suppress(candidates: Detections) -> Detections:
    """Apply non-maximum suppression with box voting: a kept box is the weighted mean of those that agree with it."""
    boxes, scores = candidates
    kept_boxes, kept_scores = [], []
    while len(boxes) and len(kept_boxes) < MAX_BOXES:
        overlaps = iou(boxes[0], boxes)[0]
        voters = overlaps >= _VOTING_IOU
        kept_boxes.append(np.average(boxes[voters], axis=0, weights=scores[voters] ** 2))
        kept_scores.append(scores[0])
        boxes, scores = boxes[overlaps < _SUPPRESSION_IOU], scores[overlaps < _SUPPRESSION_IOU]
    return Detections(as_boxes(kept_boxes), np.array(kept_scores, np.float32))
