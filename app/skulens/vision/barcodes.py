"""Reading the barcode on a pack, and not one on a shelf tag or a neighbour that reaches into its box."""

import numpy as np
import zxingcpp
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

_MIN_SIDE, READ_SIDE = 120, 1_200  # pixels along the longer side. A barcode has 95 modules
_SIDE_MARGIN = 0.12  # of the width. A box may overlap its neighbours by this much
_MASK_SIDE = 160
_WHITE_PACK = 0.45  # of the box. Paper that covers more is the pack itself


def read_pack_barcode(picture: Image.Image) -> str | None:
    """Return the GTIN-14 on the pack that a picture shows, or None if there is none or several differ."""
    if max(picture.size) < _MIN_SIDE:
        return None
    grey = picture.convert("L")
    grey.thumbnail((READ_SIDE, READ_SIDE), Image.Resampling.BOX)
    # Not a constant: the library reports an object that outlives the last garbage collection as a leak.
    formats, codes = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.EANUPC), set[str]()
    for found in zxingcpp.read_barcodes(np.asarray(grey), formats=formats, try_invert=False):
        place = found.position
        corners = (place.top_left, place.top_right, place.bottom_right, place.bottom_left)
        if _is_on_pack(grey, np.array([(corner.x, corner.y) for corner in corners]) / grey.size):
            codes.add(found.text.zfill(14))
    return codes.pop() if len(codes) == 1 else None


def _is_on_pack(grey: Image.Image, corners: NDArray[np.float64]) -> bool:
    """Return whether a barcode, given by its corners as shares of the width and the height, belongs to the pack.

    A neighbour's lies at the side of the box. A tag's is printed on light paper that runs out of the top or the bottom
    of the box, whereas a pack's light panel ends within it.
    """
    (left, top), (right, bottom) = corners.min(axis=0).clip(0, 1), corners.max(axis=0).clip(0, 1)
    if not _SIDE_MARGIN < (left + right) / 2 < 1 - _SIDE_MARGIN:
        return False
    pixels = np.asarray(grey.resize((_MASK_SIDE, _MASK_SIDE), Image.Resampling.NEAREST))
    bars = tuple(
        slice(max(int(low * _MASK_SIDE) - 1, 0), int(high * _MASK_SIDE) + 2)
        for low, high in ((top, bottom), (left, right))
    )
    is_paper = pixels >= 0.8 * np.quantile(pixels[bars], 0.9)
    is_paper[bars] = True
    regions, _ = ndimage.label(is_paper)
    paper = regions == regions[bars].flat[0]
    if paper.mean() >= _WHITE_PACK:  # which a tag would merge into, so keep clear of where tags hang
        return bool(top > _SIDE_MARGIN and bottom < 1 - _SIDE_MARGIN)
    return not (paper[0].any() or paper[-1].any())
