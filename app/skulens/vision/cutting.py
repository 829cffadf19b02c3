"""Cutting boxes out of a photo, each at no more than the resolution that it needs.

A box's scale depends on that box alone, so its pixels do not depend on the others.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import IO, NamedTuple, TypeVar

from PIL import Image

from skulens.vision.decoder import MAX_JPEG_REDUCTION, ImageError, decoded, jpeg_size

Box = Sequence[float]  # x, y, width, height, in pixels of the upright picture
Corners = tuple[int, int, int, int]

T = TypeVar("T")


class Detail(NamedTuple):
    """The pixels that a cut must keep along its longer and its shorter side, if it has as many."""

    longer: int
    shorter: int = 1

    def reduction(self, corners: Corners) -> int:
        """Return the largest power of two by which a box may be scaled down."""
        shorter, longer = sorted((corners[2] - corners[0], corners[3] - corners[1]))
        return 1 << max(min(longer // self.longer, shorter // self.shorter).bit_length() - 1, 0)


class Pyramid:
    """A decoded picture, and the smaller copies of it that large boxes are cut from.

    If it was decoded at a `reduction`, `size` is its full size, in which boxes are given.
    """

    def __init__(self, picture: Image.Image, *, reduction: int = 1, size: tuple[int, int] | None = None) -> None:
        self._levels, self._size = {reduction: picture}, size or picture.size

    def cut(self, box: Box, detail: Detail) -> Image.Image:
        """Return the part of a box that lies in the picture. Raises `ImageError` if there is none."""
        left, top, right, bottom = corners = corners_of(box, self._size)
        reduction, finest = detail.reduction(corners), min(self._levels)
        if reduction not in self._levels:
            self._levels[reduction] = self._levels[finest].reduce(reduction // finest)
        scaled = left // reduction, top // reduction, math.ceil(right / reduction), math.ceil(bottom / reduction)
        return self._levels[reduction].crop(scaled)


def cut_boxes(
    file: IO[bytes], boxes: Sequence[Box], detail: Detail, use: Callable[[Image.Image], T]
) -> list[T | ImageError]:
    """Return what `use` makes of each box, or the error of a box that cannot be cut.

    A JPEG is decoded once for each scale that its boxes need, and any other picture once. Raises `ImageError` if the
    file cannot be used.
    """
    size, by_reduction = jpeg_size(file), defaultdict[int, list[int]](list)
    for index, box in enumerate(boxes):
        try:
            reduction = min(detail.reduction(corners_of(box, size)), MAX_JPEG_REDUCTION) if size else 1
        except ImageError:
            reduction = MAX_JPEG_REDUCTION  # the cheapest, as only its error is wanted
        by_reduction[reduction].append(index)
    results = dict[int, T | ImageError]()
    for reduction, indices in by_reduction.items():
        with decoded(file, reduction=reduction) as picture:
            pyramid = Pyramid(picture, reduction=reduction, size=size)
            for index in indices:
                try:
                    results[index] = use(pyramid.cut(boxes[index], detail))
                except ImageError as error:
                    results[index] = ImageError(error.code, str(error))  # its traceback would keep the picture
            del picture, pyramid  # before another thread takes this one's turn
    return [results[index] for index in range(len(boxes))]


def corners_of(box: Box, size: tuple[int, int]) -> Corners:
    """Return the whole pixels that a box covers of a picture. Raises `ImageError` if there are none."""
    x, y, width, height = box
    if width < 1 or height < 1:
        detail = "A box is [x, y, width, height] in pixels, and its width and height are at least 1."
        raise ImageError("invalid_box", detail)
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    if right <= left or bottom <= top:
        detail = f"The box lies wholly outside the picture, which is {size[0]} x {size[1]} pixels upright."
        raise ImageError("box_outside_image", detail)
    return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)
