"""Which boxes on a photo stand next to each other."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MAX_GAP = 0.5  # of the smaller box, along the axis on which two boxes follow each other
_MIN_OVERLAP = 0.4  # of the smaller box, along the other axis


def adjacent(boxes: ArrayLike) -> NDArray[np.bool_]:
    """Return, for (n, 4) boxes, whether each is directly beside, above or below each other one. The shape is (n, n)."""
    gaps = _gaps(boxes)
    is_adjacent: NDArray[np.bool_] = (gaps.max(axis=2) < _MAX_GAP) & (gaps.min(axis=2) < -_MIN_OVERLAP)
    np.fill_diagonal(is_adjacent, False)
    return is_adjacent


def level(boxes: ArrayLike) -> NDArray[np.bool_]:
    """Return whether each box stands at the height of each other one, as two on one shelf do."""
    return _gaps(boxes)[..., 1] < -_MIN_OVERLAP


def _gaps(boxes: ArrayLike) -> NDArray[np.float64]:
    """Return the gap between each two boxes along x and y, as a share of the smaller. An overlap is negative."""
    sized = np.asarray(boxes, np.float64).reshape(-1, 4)
    starts, sizes = sized[:, :2], sized[:, 2:]
    gaps = np.maximum(starts[:, None], starts) - np.minimum((starts + sizes)[:, None], starts + sizes)
    return np.asarray(gaps / np.minimum(sizes[:, None], sizes))
