"""A picture's appearance: a thumbnail and a colour descriptor, in one record of 4.3 KB that serves any encoder."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skulens.matching.references import Floats, l2_normalise

SIDE = 48  # of the thumbnail. A larger one measured no better
CHROMA_SCALE = 64  # a stored chroma is this many times the log ratio

_BANDS, _LIGHTNESSES, _CHROMAS = 2, 3, 11  # the histogram's bins: from top to bottom, of L*, and of both a* and b*
_GRID = 6  # cells a side of the colour layout
_GRID_WEIGHT = 1 / 300  # beside a histogram of unit length
_WHITE = 245
_RGB_TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]], np.float32)
_XYZ_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)
_OPPONENTS = np.array([[1, -1, 0], [1, 1, -2]], np.float32) / np.sqrt([[2], [6]], dtype=np.float32)

# Records are stored as their bytes. A change to this layout or to `describe` needs a migration that deletes them.
APPEARANCE = np.dtype(
    [
        ("grey", np.uint8, (SIDE, SIDE)),
        ("chroma", np.int8, (SIDE // 2, SIDE // 2, 2)),
        ("colour", np.int8, _BANDS * _LIGHTNESSES * _CHROMAS**2 + 3 * _GRID**2),
    ]
)


def describe(crop: NDArray[np.uint8]) -> bytes:
    """Return the appearance of an sRGB crop of any size, as the bytes of one `APPEARANCE`."""
    thumbnail = _without_margin(Image.fromarray(crop)).resize((SIDE, SIDE), Image.Resampling.BOX)
    # One row for each channel, because NumPy is slow along a short last axis.
    pixels = np.asarray(thumbnail).reshape(-1, 3).T.astype(np.float32, order="C")
    # Log ratios between the channels stay the same in shadow. The offset keeps the noise of dark pixels out of them.
    chroma = _pool(_OPPONENTS @ np.log(pixels + 25), SIDE // 2)
    colour = np.concatenate([_histogram(pixels), _GRID_WEIGHT * _layout(pixels)])
    record = np.zeros((), APPEARANCE)
    record["grey"] = pixels.mean(axis=0).round().reshape(SIDE, SIDE)
    record["chroma"] = (CHROMA_SCALE * chroma).round().clip(-127, 127)
    record["colour"] = (127 * colour / np.abs(colour).max()).round()
    return record.tobytes()


def as_records(appearances: list[bytes]) -> NDArray[np.void]:
    """Return what `describe` gave for some pictures as one array of `APPEARANCE`."""
    return np.frombuffer(b"".join(appearances), APPEARANCE)


def colours_of(records: NDArray[np.void]) -> Floats:
    """Return the records' colour descriptors, as unit vectors."""
    return l2_normalise(records["colour"].astype(np.float32))


def _without_margin(picture: Image.Image) -> Image.Image:
    """Cut off a packshot's white margin, so that the product fills the frame as it does in a box on a shelf."""
    is_ink = np.asarray(picture.convert("L")) < _WHITE
    rows, columns = (np.flatnonzero(is_ink.sum(axis=axis) > 0.02 * is_ink.shape[axis]).tolist() for axis in (1, 0))
    return picture.crop((columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)) if rows and columns else picture


def _histogram(pixels: Floats) -> Floats:
    """Return the square root of a Lab histogram of each band, in which the centre of the picture counts most."""
    brightest = np.interp(0.97 * (SIDE**2 - 1), np.arange(SIDE**2), np.sort(pixels.max(axis=0)))  # a quantile
    lightness, a, b = _lab((pixels * 230 / max(float(brightest), 1)).clip(max=255))
    compression = 1 / np.sqrt(np.sqrt(a**2 + b**2) + 4)  # which gives pale colours as many bins as strong ones
    places = (_band_weights()[:, None] * _soft_bins(lightness, 12, 90, _LIGHTNESSES)).reshape(-1, SIDE**2)
    red_green, yellow_blue = (_soft_bins(axis * compression, -7.5, 7.5, _CHROMAS) for axis in (a, b))
    counts = (places[:, None] * red_green).reshape(-1, SIDE**2) @ yellow_blue.T
    return l2_normalise(np.sqrt(counts).ravel())


@cache
def _band_weights() -> Floats:
    """Return how much each pixel counts in each band, of shape (bands, pixels)."""
    down, across = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].reshape(2, -1).astype(np.float32)
    return np.asarray(_soft_bins(down, -0.7, 0.7, _BANDS) * np.exp(-1.5 * (down**2 + across**2)))


def _layout(pixels: Floats) -> Floats:
    """Return the mean Lab colour of each cell of a grid, with the lightness standardised."""
    cells = _pool(_lab(pixels), _GRID)
    cells[..., 0] = 12 * (cells[..., 0] - cells[..., 0].mean()) / (cells[..., 0].std() + 2)
    return cells.ravel()


def _soft_bins(values: Floats, low: float, high: float, count: int) -> Floats:
    """Share each value between the two nearest of `count` evenly spaced bins. The shape is (count, values)."""
    positions = ((values - low) / (high - low)).clip(0, 1) * (count - 1)
    return np.asarray(np.maximum(1 - np.abs(positions - np.arange(count, dtype=np.float32)[:, None]), 0))


def _lab(pixels: Floats) -> Floats:
    """Convert (3, pixels) of sRGB from 0 to 255 to CIELAB, with plain powers for both of its piecewise curves."""
    xyz = _RGB_TO_XYZ @ np.exp(2.4 * np.log((pixels + 14) / 269))  # several times as fast as a power
    return np.asarray(_XYZ_TO_LAB @ np.exp(np.log(xyz) / 3) - np.array([[16], [0], [0]], np.float32))


def _pool(pixels: Floats, cells: int) -> Floats:
    """Return the mean of each cell of a square grid, from (channels, pixels) to (cells, cells, channels)."""
    means = np.eye(cells, dtype=np.float32).repeat(SIDE // cells, axis=1) * cells / SIDE
    return np.asarray((means @ pixels.reshape(-1, SIDE, SIDE) @ means.T).transpose(1, 2, 0))
