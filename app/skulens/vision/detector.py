"""The detector, which finds the products in a photo of a shelf."""

import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import maximum_filter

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
_MAX_PEAKS = 2_500
_SUPPRESSION_IOU = 0.45
_VOTING_TOLERANCE = 0.2  # how far off a voter's edges may be, as a share of the box's side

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
        found = _look(picture, network, scale)
        if not len(found.boxes):
            break
        likely = found.above(found.scores[0] / 2)
        wanted = min(max(PRODUCT_SIDE / typical_side(likely.boxes), smallest), largest)
        if 1 / _SCALE_TOLERANCE < wanted / scale < _SCALE_TOLERANCE:
            break
        scale = wanted
    return _suppress(found)


def _look(picture: Image.Image, network: Network, scale: float) -> Detections:
    """Run the network on the scaled picture, and return the box at each peak of its scores."""
    width, height = (max(round(side * scale / SIDE_MULTIPLE), 1) * SIDE_MULTIPLE for side in picture.size)
    cells = network(np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)))
    cells = np.nan_to_num(cells).clip(0, _MAX_SIDE)  # an uploaded graph may give anything
    cells[0] = cells[0].clip(max=1)
    corners, scores = _peaks(cells)
    corners *= [picture.width / width, picture.height / height] * 2
    boxes = clip(from_corners(corners), picture.size)
    usable = boxes[:, 2:].min(axis=1) >= 1
    return Detections(boxes[usable], scores[usable])


def _peaks(cells: NDArray[np.float32]) -> tuple[Boxes, NDArray[np.float32]]:
    """Return the corners and the score of each cell that outscores its eight neighbours, best first.

    Each box is averaged with those of its neighbours that agree with it, which is box voting.
    """
    y, x = (np.indices(cells.shape[1:], np.float32) + 0.5) * STRIDE
    scores, left, top, right, bottom = cells
    padded = np.pad([scores, x - left, y - top, x + right, y + bottom], ((0, 0), (1, 1), (1, 1)))
    around = sliding_window_view(padded, (3, 3), axis=(1, 2))
    rows, columns = np.nonzero((scores >= _MIN_SCORE) & (scores == maximum_filter(scores, 3)))
    best = np.argsort(-scores[rows, columns], kind="stable")[:_MAX_PEAKS]
    voters = around[:, rows[best], columns[best]].reshape(5, len(best), 9)
    own = voters[:, :, 4:5]
    sides = np.tile(own[3:] - own[1:3], (2, 1, 1))
    weights = voters[0] ** 2 * (np.abs(voters[1:] - own[1:]) <= _VOTING_TOLERANCE * np.abs(sides)).all(axis=0)
    return as_boxes(((voters[1:] * weights).sum(axis=2) / weights.sum(axis=1)).T), own[0, :, 0]


def _suppress(found: Detections) -> Detections:
    """Drop each box that overlaps a better one too much, which is non-maximum suppression."""
    clashes = np.triu(iou(found.boxes, found.boxes) >= _SUPPRESSION_IOU, 1)
    kept = np.ones(len(clashes), bool)
    for index in np.flatnonzero(clashes.any(axis=1)):
        if kept[index]:
            kept &= ~clashes[index]
    return Detections(found.boxes[kept][:MAX_BOXES], found.scores[kept][:MAX_BOXES])
