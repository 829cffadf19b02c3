"""Functions that cut an image, or boxes in it, into square crops for an encoder or into image files."""

import io
import math
from collections.abc import Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skulens.vision.decoder import ImageError, decoded

Crop = NDArray[np.uint8]  # (size, size, 3), sRGB
Box = Sequence[float]  # x, y, width, height, in pixels of the upright picture

REFERENCE_SIDE = 1_024  # a box that is kept as a reference is scaled down to fit this many pixels a side


def read_crop(image: bytes | IO[bytes], size: int) -> Crop:
    """Decode an image file and resize all of it to `size` x `size`.

    Raises `ImageError` if the file cannot be used.
    """
    with decoded(io.BytesIO(image) if isinstance(image, bytes) else image, min_side=2 * size) as picture:
        return resize_to_crop(picture, size)


def save_boxes(image: IO[bytes], boxes: Sequence[Box | None], *, max_side: int, lossless: bool) -> list[bytes]:
    """Decode a photo once and return what `save_box` makes of each box. A box of None means the whole picture."""
    with decoded(image, min_side=None if any(boxes) else max_side) as picture:
        return [save_box(picture, box or (0, 0, *picture.size), max_side=max_side, lossless=lossless) for box in boxes]


def save_box(picture: Image.Image, box: Box, *, max_side: int, lossless: bool) -> bytes:
    """Return a box as the bytes of a PNG or JPEG file, in its own proportions and with no metadata.

    It is scaled down until no side exceeds `max_side`. Raises `ImageError` if the box cannot be cut.
    """
    cut = cut_box(picture, box)
    if isinstance(cut, ImageError):
        raise cut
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


def cut_box(picture: Image.Image, box: Box) -> Image.Image | ImageError:
    """Return the part of the box that lies in the picture, or the error that says why there is none."""
    x, y, width, height = box
    if width < 1 or height < 1:
        return ImageError(
            "invalid_box", "A box is [x, y, width, height] in pixels, and its width and height are at least 1."
        )
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + width, picture.width), min(y + height, picture.height)
    if right <= left or bottom <= top:
        return ImageError(
            "box_outside_image",
            f"The box lies wholly outside the picture, which is {picture.width} x {picture.height} pixels upright.",
        )
    return picture.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))


def resize_to_crop(picture: Image.Image, size: int) -> Crop:
    """Squeeze all of a picture into a square, because a centre crop would cut off the brand."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC))
