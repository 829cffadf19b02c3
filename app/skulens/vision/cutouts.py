"""A product as it is looked up: its crop, and what only the picture at its own size can tell."""

from collections.abc import Sequence
from typing import IO, NamedTuple

from PIL import Image

from skulens.vision.barcodes import read_pack_barcode
from skulens.vision.crops import Box, Crop, cut_box, resize_to_crop
from skulens.vision.decoder import ImageError, decoded, read_header
from skulens.vision.quality import CropFlaw, inspect_crop


class Cutout(NamedTuple):
    """One product's crop, with any flaw of its picture and the barcode on its pack."""

    crop: Crop
    flaw: CropFlaw | None
    barcode: str | None  # a GTIN-14


def read_cutout(image: IO[bytes], size: int) -> Cutout:
    """Decode an image file into the crop that `read_crop` makes. Raises `ImageError` if the file cannot be used."""
    upright_size = read_header(image).size
    with decoded(image, min_side=2 * size) as picture:
        return _examine(picture, upright_size, size)


def read_cutouts(image: IO[bytes], boxes: Sequence[Box], size: int) -> list[Cutout | ImageError]:
    """Decode a photo once and return a cutout for each box, or an `ImageError` for a box that cannot be cut."""
    # Decode at full scale, because a scale chosen from the boxes would make one box's pixels depend on the others.
    with decoded(image) as picture:
        cuts = (cut_box(picture, box) for box in boxes)
        return [cut if isinstance(cut, ImageError) else _examine(cut, cut.size, size) for cut in cuts]


def cut_out(picture: Image.Image, box: Box, size: int) -> Cutout:
    """Return what `read_cutouts` makes of one box, from a decoded picture. Raises `ImageError` if it cannot."""
    cut = cut_box(picture, box)
    if isinstance(cut, ImageError):
        raise cut
    return _examine(cut, cut.size, size)


def _examine(picture: Image.Image, original_size: tuple[int, int], size: int) -> Cutout:
    crop = resize_to_crop(picture, size)
    return Cutout(crop, inspect_crop(crop, original_size), read_pack_barcode(picture))
