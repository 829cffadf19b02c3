"""A picture's appearance: a thumbnail and a colour descriptor, in one record of 4.3 KB that serves any encoder."""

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
    thumbnail = Image.fromarray(_without_margin(crop)).resize((SIDE, SIDE), Image.Resampling.BOX)
    pixels = np.asarray(thumbnail, np.float32)
    # Log ratios between the channels stay the same in shadow. The offset keeps the noise of dark pixels out of them.
    chroma = _pool(np.log(pixels + 25) @ _OPPONENTS.T, SIDE // 2)
    colour = np.concatenate([_histogram(pixels), _GRID_WEIGHT * _layout(pixels)])
    record = np.zeros((), APPEARANCE)
    record["grey"] = pixels.mean(axis=2).round()
    record["chroma"] = (CHROMA_SCALE * chroma).round().clip(-127, 127)
    record["colour"] = (127 * colour / np.abs(colour).max()).round()
    return record.tobytes()


def as_records(appearances: list[bytes]) -> NDArray[np.void]:
    """Return what `describe` gave for some pictures as one array of `APPEARANCE`."""
    return np.frombuffer(b"".join(appearances), APPEARANCE)


def colours_of(records: NDArray[np.void]) -> Floats:
    """Return the records' colour descriptors, as unit vectors."""
    return l2_normalise(records["colour"].astype(np.float32))


def _without_margin(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Cut off a packshot's white margin, so that the product fills the frame as it does in a box on a shelf."""
    is_ink = np.asarray(Image.fromarray(crop).convert("L")) < _WHITE
    rows, columns = (np.flatnonzero(is_ink.mean(axis=axis) > 0.02) for axis in (1, 0))
    return crop[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) and len(columns) else crop


def _histogram(pixels: Floats) -> Floats:
    """Return the square root of a Lab histogram of each band, in which the centre of the picture counts most."""
    exposed = (pixels * 230 / max(float(np.quantile(pixels.max(axis=2), 0.97)), 1)).clip(max=255)
    lightness, a, b = _lab(exposed).reshape(-1, 3).T
    compression = 1 / np.sqrt(np.hypot(a, b) + 4)  # which gives pale colours as many bins as strong ones
    down, across = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].reshape(2, -1).astype(np.float32)
    bands = _soft_bins(down, -0.7, 0.7, _BANDS) * np.exp(-1.5 * (down**2 + across**2))[:, None]
    places = bands[:, :, None] * _soft_bins(lightness, 12, 90, _LIGHTNESSES)[:, None]
    red_green, yellow_blue = (_soft_bins(axis * compression, -7.5, 7.5, _CHROMAS) for axis in (a, b))
    counts = (places.reshape(SIDE**2, -1).T[:, None] * red_green.T).reshape(-1, SIDE**2) @ yellow_blue
    return l2_normalise(np.sqrt(counts).ravel())


def _layout(pixels: Floats) -> Floats:
    """Return the mean Lab colour of each cell of a grid, with the lightness standardised."""
    cells = _pool(_lab(pixels), _GRID)
    cells[..., 0] = 12 * (cells[..., 0] - cells[..., 0].mean()) / (cells[..., 0].std() + 2)
    return cells.ravel()


def _soft_bins(values: Floats, low: float, high: float, count: int) -> Floats:
    """Share each value between the two nearest of `count` evenly spaced bins. The shape is (values, count)."""
    positions = ((values - low) / (high - low)).clip(0, 1) * (count - 1)
    return np.asarray((1 - np.abs(positions[:, None] - np.arange(count, dtype=np.float32))).clip(min=0))


def _lab(pixels: Floats) -> Floats:
    """Convert sRGB from 0 to 255 to CIELAB, with plain powers for both of its piecewise curves."""
    return np.asarray(
        np.cbrt(((pixels + 14) / 269) ** 2.4 @ _RGB_TO_XYZ.T) @ _XYZ_TO_LAB.T - np.array([16, 0, 0], np.float32)
    )


def _pool(pixels: Floats, cells: int) -> Floats:
    """Return the mean of each cell of a square grid."""
    return np.asarray(pixels.reshape(cells, SIDE // cells, cells, SIDE // cells, -1).mean(axis=(1, 3)))
