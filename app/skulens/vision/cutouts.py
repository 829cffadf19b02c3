"""A product as it is looked up: its crop, and what only the picture at its own size can tell."""

from collections.abc import Sequence
from typing import IO, NamedTuple

from PIL import Image

from skulens.vision.barcodes import READ_SIDE, read_pack_barcode
from skulens.vision.crops import Crop, resize_to_crop
from skulens.vision.cutting import Box, Detail, Pyramid, cut_boxes
from skulens.vision.decoder import ImageError, decoded, jpeg_size
from skulens.vision.quality import MIN_CROP_PIXELS, CropFlaw, inspect_crop


class Cutout(NamedTuple):
    """One product's crop, with any flaw of its picture and the barcode on its pack."""

    crop: Crop
    flaw: CropFlaw | None
    barcode: str | None  # a GTIN-14


def read_cutout(image: IO[bytes], size: int) -> Cutout:
    """Decode an image file into the crop that `read_crop` makes. Raises `ImageError` if the file cannot be used."""
    full_size = jpeg_size(image)
    with decoded(image, min_side=2 * size) as picture:
        return _examine(picture, size, full_size)


def read_cutouts(image: IO[bytes], boxes: Sequence[Box], size: int) -> list[Cutout | ImageError]:
    """Return a cutout for each box on a photo, or an `ImageError` for a box that cannot be cut."""
    return cut_boxes(image, boxes, _detail_for(size), lambda cut: _examine(cut, size))


def cut_out(photo: Pyramid, box: Box, size: int) -> Cutout:
    """Return the cutout of one box on a decoded photo. Raises `ImageError` if it cannot be cut."""
    return _examine(photo.cut(box, _detail_for(size)), size)


def _detail_for(size: int) -> Detail:
    return Detail(READ_SIDE, max(size, MIN_CROP_PIXELS))


def _examine(picture: Image.Image, size: int, full_size: tuple[int, int] | None = None) -> Cutout:
    crop = resize_to_crop(picture, size)
    return Cutout(crop, inspect_crop(crop, full_size or picture.size), read_pack_barcode(picture))
