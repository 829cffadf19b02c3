"""Checking an uploaded detector, and activating one."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skulens.jobs.context import Context, Outcome, Report
from skulens.vision import Bundle, BundleError
from skulens.vision.bundle import GRAPH, graph_input
from skulens.vision.detector import STRIDE, Detector
from skulens.vision.runtime import load_graph

_SHAPES = [(96, 160), (192, 64)]  # height and width


def check(bundle: Bundle) -> None:
    """Raise `BundleError` unless the graph gives a map of scores and distances for a picture of any shape."""
    with _as_bundle_error():
        graph = load_graph(bundle.folder / GRAPH, threads=0, singly=True)
        maps = [np.array(graph.run(graph_input(bundle, [_noise(*shape)]))) for shape in _SHAPES]
    if [each.shape for each in maps] != [(1, 5, height // STRIDE, width // STRIDE) for height, width in _SHAPES]:
        raise BundleError(f"{GRAPH} does not give a score and four distances for each cell of {STRIDE} pixels a side.")
    if not all(np.isfinite(each).all() and each[0, 0].min() >= 0 and each[0, 0].max() <= 1 for each in maps):
        raise BundleError(f"{GRAPH} gives NaN, or scores that are not from 0 to 1.")
    with _as_bundle_error():
        Detector(bundle).detect(Image.fromarray(_noise(*_SHAPES[0])))


def prepare(context: Context, model: str, bundle: Bundle, report: Report) -> Outcome:
    """Do nothing, because nothing that is stored depends on the detector. Earlier scans keep their boxes."""
    return Outcome({})


@contextmanager
def _as_bundle_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the runtime's own
        cause = str(error).strip().rpartition("\n")[2][:300]
        raise BundleError(f"{GRAPH} does not run on a picture of any size, as a detector must: {cause}") from error


def _noise(height: int, width: int) -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
