"""Functions that cut an image, or boxes in it, into square crops for an encoder or into image files."""

import io
from collections.abc import Sequence
from functools import partial
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skulens.vision.cutting import Box as Box
from skulens.vision.cutting import Detail, cut_boxes
from skulens.vision.decoder import MAX_SIDE, ImageError, decoded

Crop = NDArray[np.uint8]  # (size, size, 3), sRGB

REFERENCE_SIDE = 1_024  # a box that is kept as a reference is scaled down to fit this many pixels a side


def read_crop(image: bytes | IO[bytes], size: int) -> Crop:
    """Decode an image file and resize all of it to `size` x `size`.

    Raises `ImageError` if the file cannot be used.
    """
    with decoded(io.BytesIO(image) if isinstance(image, bytes) else image, min_side=2 * size) as picture:
        return resize_to_crop(picture, size)


def save_boxes(image: IO[bytes], boxes: Sequence[Box | None], *, max_side: int, lossless: bool) -> list[bytes]:
    """Return what `save_cut` makes of each box, where None is the whole picture. Raises `ImageError` if it cannot."""
    save = partial(save_cut, max_side=max_side, lossless=lossless)
    if not any(boxes):
        with decoded(image, min_side=max_side) as picture:
            return [save(picture)] * len(boxes)
    saved = []
    for each in cut_boxes(image, [box or (0, 0, MAX_SIDE, MAX_SIDE) for box in boxes], Detail(2 * max_side), save):
        if isinstance(each, ImageError):
            raise each
        saved.append(each)
    return saved


def save_cut(cut: Image.Image, *, max_side: int, lossless: bool) -> bytes:
    """Return a picture as a PNG or a JPEG file with no metadata, after scaling it in place to fit `max_side`."""
    cut.thumbnail((max_side, max_side))
    cut.info = {}
    file = io.BytesIO()
    cut.save(file, "PNG" if lossless else "JPEG", quality=92, subsampling=0)
    return file.getvalue()


def looks_like_packshot(crop: Crop) -> bool:
    """Return whether a crop seems to come from a studio.

    A studio leaves an edge that is white, transparent or of one flat colour, as a shelf seldom does.
    """
    edge = np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    flat = np.abs(edge - np.median(edge, axis=0)).max(axis=1) <= 3
    return bool((edge.min(axis=1) >= 240).mean() >= 0.25 or flat.mean() >= 0.6)


def resize_to_crop(picture: Image.Image, size: int) -> Crop:
    """Squeeze all of a picture into a square, because a centre crop would cut off the brand."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC))
