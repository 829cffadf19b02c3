"""The flaws of a shelf photo that make its counts unreliable, and those of a crop that make its answer unsure."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from skulens.vision.patches import Patch, cut_patch, sample_boxes

_SIDE = 64  # pixels, to which each product is scaled down, so that blur is judged against it and not the sensor
_TILES = 12  # along the photo's longer side, in place of products when none was found
_MIN_CONTRAST = 4  # the standard deviation of grey, under which a patch is too plain to show blur

_MIN_SHARPNESS = 0.48  # sharp phone photos have 0.6 to 1, and a blur of 1.5% of a product's size gives 0.3
_MIN_BRIGHTNESS = 75  # of 255. Well-lit photos have over 200.
_MIN_PIXELS = 40  # across the median product
MIN_CROP_PIXELS = 56  # across a crop. With fewer, the print on a pack cannot be read

CropFlaw = Literal["small", "blurred"]


class Flaw(NamedTuple):
    """One reason not to trust a photo's counts. `code` is stable, and `detail` tells a person what to do."""

    code: Literal["nothing_found", "blurred", "dark", "too_far"]
    detail: str


def inspect_photo(picture: Image.Image, boxes: ArrayLike) -> list[Flaw]:
    """Return the flaws of an upright photo, given its products' boxes as (n, 4) x, y, width and height in its pixels.

    Light and sharpness are measured on the products, so a dark ceiling or a blurred foreground is no flaw.
    """
    products = np.asarray(boxes, np.float64).reshape(-1, 4)
    patches = _patches(picture, products) or _patches(picture, _tiles(picture))
    flaws = []
    if not len(products):
        flaws.append(Flaw("nothing_found", "No product was found. Take the photo from the front of the shelf."))
    elif (side := np.median(np.sqrt(products[:, 2] * products[:, 3]))) < _MIN_PIXELS:
        detail = f"A typical product is only {side:.0f} pixels across. Move closer, or send the photo at its full size."
        flaws.append(Flaw("too_far", detail))
    if patches and _brightness(patches) < _MIN_BRIGHTNESS:
        flaws.append(Flaw("dark", "The photo is dark, so products may be missed or mistaken. Take it in more light."))
    if _sharpness(patches) < _MIN_SHARPNESS:
        detail = "The photo is blurred, so products may be missed or mistaken. Hold still, and let the camera focus."
        flaws.append(Flaw("blurred", detail))
    return flaws


def inspect_crop(crop: NDArray[np.uint8], size: tuple[int, int]) -> CropFlaw | None:
    """Return the flaw of a crop that was made from a picture of this width and height, or None."""
    if size[0] * size[1] < MIN_CROP_PIXELS**2:
        return "small"
    patch = np.asarray(Image.fromarray(crop).resize([min(side, _SIDE, len(crop)) for side in size]), np.float32)
    return "blurred" if _sharpness([patch]) < _MIN_SHARPNESS else None


def _tiles(picture: Image.Image) -> NDArray[np.float64]:
    """Return square boxes that cover the picture."""
    side = max(picture.size) / _TILES
    corners = [(x, y) for y in np.arange(0, picture.height, side) for x in np.arange(0, picture.width, side)]
    return np.array([(x, y, side, side) for x, y in corners])


def _patches(picture: Image.Image, boxes: NDArray[np.float64]) -> list[Patch]:
    """Cut a sample of the boxes, each scaled down to the area of a `_SIDE` square."""
    return [cut_patch(picture, box, _SIDE / np.sqrt(box[2] * box[3])) for box in sample_boxes(picture, boxes)]


def _brightness(patches: list[Patch]) -> float:
    """Return the level of the brightest parts. Black packs in good light still have bright lettering."""
    return float(np.quantile([np.quantile(patch.max(axis=2), 0.98) for patch in patches], 0.75))


def _sharpness(patches: list[Patch]) -> float:
    """Return the median sharpness in the direction where it is least, or infinity if most patches are plain."""
    greys = [patch.mean(axis=2) for patch in patches]
    usable = [grey for grey in greys if min(grey.shape) >= 12 and grey.std() >= _MIN_CONTRAST]
    if len(usable) <= len(patches) / 3:
        return np.inf
    return float(np.median([_directional_sharpness(patch) for patch in usable], axis=0).min())


def _directional_sharpness(grey: NDArray[np.float32]) -> list[float]:
    """Return the ratio of fine detail to coarse detail across, down and along both diagonals.

    The ratio does not depend on contrast. Defocus lowers it in all directions, and a moving camera in one. A direction
    with no detail at all, as along a stripe, counts as sharp.
    """
    height, width = grey.shape

    def shifted(down: int, across: int) -> NDArray[np.float32]:
        return grey[2 + down : height - 2 + down, 2 + across : width - 2 + across]

    ratios = []
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        fine = shifted(down, across) + shifted(-down, -across) - 2 * shifted(0, 0)
        coarse = shifted(2 * down, 2 * across) - shifted(-2 * down, -2 * across)
        fine_energy, coarse_energy = (fine**2).mean(), (coarse**2).mean()
        ratios.append(float(np.sqrt(fine_energy / coarse_energy)) if coarse_energy > 1 else 1.0)
    return ratios
