"""Cutting an import's boxes out of their photo."""

import io
from collections.abc import Iterator, Sequence

from skulens.imports.entries import Region
from skulens.vision.crops import REFERENCE_SIDE, Box, save_cut
from skulens.vision.cutting import corners_of
from skulens.vision.decoder import ASPECT_TOLERANCE, ImageError, decoded


def cut_regions(photo: bytes, regions: Sequence[Region]) -> Iterator[bytes | ImageError]:
    """Yield each region as an image file, or the error of its box. Raises `ImageError` if the photo is unusable."""
    with decoded(io.BytesIO(photo)) as picture:
        for region in regions:
            try:
                cut = picture.crop(corners_of(_in_pixels(region, *picture.size), picture.size))
                yield save_cut(cut, max_side=REFERENCE_SIDE, lossless=True)
            except ImageError as error:
                yield ImageError(error.code, str(error))


def _in_pixels(region: Region, width: int, height: int) -> Box:
    """Return a region's box in the photo's pixels. The photo may have been resized since the box was drawn."""
    canvas = (1, 1) if region.relative else region.canvas or (width, height)
    scale_x, scale_y = width / canvas[0], height / canvas[1]
    if not region.relative and abs(scale_x / scale_y - 1) > ASPECT_TOLERANCE:
        drawn = f"The box was drawn on {canvas[0]:g} x {canvas[1]:g} pixels"
        actual = f"upright the photo has {width} x {height}"
        raise ImageError("invalid_box", f"{drawn}, and {actual}. Draw the boxes on the upright photo.")
    return [round(number * scale, 6) for number, scale in zip(region.box, (scale_x, scale_y) * 2, strict=True)]
