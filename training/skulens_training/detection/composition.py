"""Shelves composed of a catalogue's own pictures, for an installation that has no photos with boxes."""

import math
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image
from scipy import ndimage

from skulens.recipes.errors import TrainingError
from skulens.vision import ImageError
from skulens.vision.crops import looks_like_packshot
from skulens.vision.decoder import decoded

_MAX_PRODUCTS = 1_500
_SIDE = 72  # pixels, of a square as large as a product's picture
_MAX_ELONGATION = 6


def read_products(folder: Path) -> list[Image.Image]:
    """Return a sample of the pictures below `folder`, small and cut out. Files that are no pictures are passed over."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    products = []
    for path in Random(0).sample(files, min(len(files), _MAX_PRODUCTS)):
        with suppress(ImageError, OSError), path.open("rb") as file, decoded(file, min_side=2 * _SIDE) as picture:
            product = cut_out(_scaled(picture, 2 * _SIDE))
            if max(product.size) <= _MAX_ELONGATION * min(product.size):
                products.append(_scaled(product, _SIDE))
    if not products:
        raise TrainingError("no_dataset", f"{folder} has no picture of a product to compose shelves of.")
    return products


def cut_out(picture: Image.Image) -> Image.Image:
    """Return a packshot without its studio background, and a store photo without the rim that shows its neighbours."""
    pixels = np.asarray(picture)
    if not looks_like_packshot(pixels):
        x, y = (round(side * 0.02) for side in picture.size)
        return picture.crop((x, y, picture.width - x, picture.height - y))
    background = np.median(pixels[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    differs = np.abs(pixels - background).max(axis=2) > 12
    # Filling each row between its ends keeps the white parts of a pack on a white background.
    solid = ndimage.binary_opening(differs)
    solid = np.maximum.accumulate(solid, axis=1) & np.maximum.accumulate(solid[:, ::-1], axis=1)[:, ::-1]
    if solid.mean() < 0.1:
        return picture
    product = Image.fromarray(np.dstack([pixels, solid * 255]).astype(np.uint8))
    return product.crop(product.getbbox())


def _scaled(picture: Image.Image, side: int) -> Image.Image:
    scale = side / math.sqrt(picture.width * picture.height)
    return picture.resize((max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)))
