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
_SCALE_TOLERANCE = 1.2
_MIN_SCORE = 0.05
_SUPPRESSION_IOU, _VOTING_IOU = 0.5, 0.6

# Takes (height, width, 3) pixels, and gives the (5, height / STRIDE, width / STRIDE) map that `Bundle` describes.
Network = Callable[[NDArray[np.uint8]], NDArray[np.float32]]


class Detections(NamedTuple):
    """Boxes in a picture's pixels, and their scores from 0 to 1. A detector gives them best first."""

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
        self._graph = load_graph(bundle.folder / GRAPH, threads=threads or 0, singly=True)
        self._lock = threading.Lock()

    def detect(self, picture: Image.Image, *, min_score: float | None = None) -> Detections:
        """Return the products in an upright RGB picture that score `min_score`, or else the bundle's threshold."""
        least = self.bundle.threshold if min_score is None else min_score
        return find_products(picture, self._run, first_side=self.bundle.input_size, min_score=least)

    def _run(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        with self._lock:
            return np.array(self._graph.run(graph_input(self.bundle, [pixels]))[0])


def find_products(picture: Image.Image, network: Network, *, first_side: int, min_score: float = 0) -> Detections:
    """Return what `network` finds in a picture, at the scale at which its products are about `PRODUCT_SIDE` large.

    The first pass sees the picture at `first_side` pixels on its long side, and each pass estimates the products' size
    for the next. So the cost follows the number of products, and not the camera's resolution.
    """
    width, height = picture.size
    smallest = _MIN_SIDE / max(width, height)
    largest = min(_MAX_SIDE / max(width, height), math.sqrt(_MAX_PIXELS / (width * height)))
    scale = first_side / max(width, height)
    for _ in range(_MAX_PASSES):
        cells, heights = _look(picture, network, scale)
        if not len(cells.boxes):
            break
        # A large product has more cells than a small one, so fragments that are taken for products hardly sway this.
        side = typical_side(cells.above(cells.scores.max() / 2).boxes)
        wanted = min(max(PRODUCT_SIDE / side, smallest), largest)
        if 1 / _SCALE_TOLERANCE < wanted / scale < _SCALE_TOLERANCE:
            break
        scale = wanted
    return _suppress(cells, heights, min_score)


def _look(picture: Image.Image, network: Network, scale: float) -> tuple[Detections, NDArray[np.float32]]:
    """Run the network on the scaled picture, and return its cells' boxes from the top down, with each cell's y."""
    width, height = (max(round(side * scale / SIDE_MULTIPLE), 1) * SIDE_MULTIPLE for side in picture.size)
    output = network(np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)))
    output = np.nan_to_num(output).clip(0, _MAX_SIDE)  # an uploaded graph may give anything
    rows, columns = np.nonzero(output[0] >= _MIN_SCORE)
    scores, left, top, right, bottom = output[:, rows, columns]
    x, y = (np.array([columns, rows], np.float32) + 0.5) * STRIDE
    to_picture = np.array([picture.width / width, picture.height / height] * 2, np.float32)
    boxes = clip(from_corners(np.column_stack([x - left, y - top, x + right, y + bottom]) * to_picture), picture.size)
    usable = boxes[:, 2:].min(axis=1) >= 1
    return Detections(boxes[usable], scores[usable].clip(max=1)), y[usable] * to_picture[1]


def _suppress(cells: Detections, heights: NDArray[np.float32], min_score: float) -> Detections:
    """Reduce the cells' boxes to one for each product, by non-maximum suppression with box voting.

    A box is compared only with those of the cells at its own height, which keeps a crowded photo quick.
    """
    free = np.ones(len(cells.boxes), bool)
    boxes, scores = [], []
    order = np.argsort(-cells.scores, kind="stable")
    for best in order[cells.scores[order] >= min_score]:
        if not free[best]:
            continue
        _, top, _, height = box = cells.boxes[best]
        first, last = np.searchsorted(heights, [top, top + height])
        level = slice(min(first, best), max(last, best + 1))
        overlaps = iou(box, cells.boxes[level])[0] * free[level]
        votes = (overlaps >= _VOTING_IOU) * cells.scores[level] ** 2
        boxes.append(votes @ cells.boxes[level] / votes.sum())
        scores.append(cells.scores[best])
        free[level] &= overlaps < _SUPPRESSION_IOU
        if len(boxes) == MAX_BOXES:
            break
    return Detections(as_boxes(boxes), np.array(scores, np.float32))
