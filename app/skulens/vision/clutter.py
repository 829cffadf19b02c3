"""The test that tells an empty piece of shelf from one that holds something which has no box.

Boxes alone give a gap wherever a product was missed, and between the walls of display cartons. An empty shelf has far
less print and colour than the products around it, and these places do not.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from skulens.vision.patches import cut_patch, sample_boxes

_HEIGHT = 32  # pixels, to which each place is scaled
_MAX_DETAIL = 0.55  # of an empty place, as a share of the median product's
_COLOUR_WEIGHT = 0.6  # of the variety of colour in that detail, against edges
_MIN_COLOUR = 2  # products with less variety of colour are in black and white


def find_occupied(picture: Image.Image, places: ArrayLike, products: ArrayLike) -> list[list[float]]:
    """Return those of some places that look too much like the photo's products to be empty.

    All boxes are x, y, width and height in the picture's pixels, and the places lie inside it.
    """
    places, sample = np.asarray(places, np.float64).reshape(-1, 4), sample_boxes(picture, products)
    if not (len(places) and len(sample)):
        return []
    usual = np.median([_detail(picture, box) for box in sample], axis=0)
    colour_weight = _COLOUR_WEIGHT if usual[1] >= _MIN_COLOUR else 0
    ratios = np.array([_detail(picture, box) for box in places]) / usual
    detail = (ratios ** [1 - colour_weight, colour_weight]).prod(axis=1)
    occupied: list[list[float]] = places[detail > _MAX_DETAIL].tolist()
    return occupied


def _detail(picture: Image.Image, box: NDArray[np.float64]) -> tuple[float, float]:
    """Return the strength of a box's horizontal edges, and the variety of its colours.

    Vertical edges are left out, as an empty shelf has dividers and the sides of its neighbours. So is the rim of the
    box, which may show those neighbours and the price rail.
    """
    patch = cut_patch(picture, box, _HEIGHT / box[3])
    height, width = patch.shape[:2]
    side = min(width, height) // 6
    patch = patch[height // 10 : height - height // 6, side : width - side]
    edges = np.abs(np.diff(patch.mean(axis=2), axis=0)).mean() if len(patch) > 1 else 0
    colours = np.diff(patch, axis=2).std(axis=(0, 1)).mean()
    return float(edges) + 0.5, float(colours) + 0.5  # half a grey level keeps the ratio of plain places finite
