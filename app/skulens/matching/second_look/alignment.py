"""Geometric verification of thumbnails: block matching, a robust affine fit, and a comparison of the aligned pixels.

Shelf crops are tight boxes of upright packs, so blocks align them about as well as keypoints do, and need nothing
stored but the thumbnail. A pack that is turned over aligns with nothing, and is left to its embedding and its colours.
Positions are (down, across), as shares of the side, from the centre.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skulens.matching.references import Floats
from skulens.matching.second_look.appearance import CHROMA_SCALE, SIDE

_BLOCK = 10  # pixels a side
_CROP_BLOCKS, _REFERENCE_BLOCKS = slice(2, 37, 5), slice(0, 39, 2)  # where their corners are, along each axis
_BLOCK_NOISE = (4.0 * _BLOCK) ** 2  # added to a block's energy, so that two plain blocks are alike
_WINDOW, _WINDOW_NOISE = 7, 15.0  # the same, for the windows in which aligned pixels are compared
_MARGIN = 4  # pixels along each edge that are not compared, as they often show the neighbours
_MIN_OVERLAP = 0.12  # of the compared pixels
_CHANCE_PATTERN = 0.2  # what unrelated pictures reach once they are aligned. Differences below it are noise
_UNALIKE = np.array([_CHANCE_PATTERN, 1.9], np.float32)  # the scores of two pictures that hardly overlap


def _grid(pixels: Floats, side: int) -> Floats:
    """Return each pair of these pixel coordinates as a position with a 1 appended, of shape (pairs, 3)."""
    down, across = np.meshgrid(*[(pixels + 0.5) / side - 0.5] * 2, indexing="ij")
    return np.stack([down.ravel(), across.ravel(), np.ones(down.size)], axis=1).astype(np.float32)


def _mean_filter(size: int, width: int, stride: int = 1) -> Floats:
    """Return the matrix that averages each window of `width` along an axis of `size`, for every `stride`th centre."""
    is_inside = np.abs(np.arange(0, size, stride)[:, None] - np.arange(size)) <= width // 2
    return np.asarray(is_inside / is_inside.sum(axis=1, keepdims=True), np.float32)


_CENTRES = np.arange(SIDE) + (_BLOCK - 1) / 2
_FROM, _TO = _grid(_CENTRES[_CROP_BLOCKS], SIDE), _grid(_CENTRES[_REFERENCE_BLOCKS], SIDE)[:, :2]
_SQUARED_DISTANCE = np.vstack([-2 * _TO.T, np.square(_TO).sum(axis=1)])  # from a position to each, less a constant
_PIXELS = _grid(np.arange(SIDE, dtype=np.float32), SIDE)
_CELLS = _grid(np.arange(SIDE // 2, dtype=np.float32), SIDE // 2)
_IS_INNER = np.abs(_CELLS[:, :2]).max(axis=1) < 0.5 - _MARGIN / SIDE
_WINDOWS = _mean_filter(SIDE, _WINDOW, stride=2)
_SMOOTH = (0.5 * np.eye(SIDE) + 0.5 * _mean_filter(SIDE, 3)).astype(np.float32)
_RIDGE = np.diag([0.01, 0.01, 0.0001]).astype(np.float32)  # pulls the fit towards no shear and no change of scale


def compare(crop: np.void, references: NDArray[np.void]) -> Floats:
    """Align each reference's thumbnail with the crop's, and return two scores for each, of shape (references, 2).

    The *pattern* is the mean normalised cross-correlation of small windows of grey, from 0.2 to 1. The *tint* is minus
    the log of the mean difference in chroma, after half of any overall colour cast is taken off. Higher is more alike.
    """
    grey, others = crop["grey"].astype(np.float32) - 128, references["grey"].astype(np.float32) - 128
    warps = _align(grey, others)
    positions = _CELLS @ warps
    weights = (_IS_INNER & (np.abs(positions) < 0.5).all(axis=2)).astype(np.float32)
    overlap = weights.sum(axis=1)
    weights /= overlap.clip(min=1)[:, None]

    warped = _sample(others, _PIXELS @ warps).reshape(others.shape)
    pattern = (_correlation(grey, warped).reshape(weights.shape) * weights).sum(axis=1)
    differences = np.stack(
        [_sample(references["chroma"][..., i], positions) - crop["chroma"][..., i].ravel() for i in range(2)]
    )
    differences -= (differences * weights).sum(axis=2, keepdims=True) / 2
    tint = -np.log((np.hypot(*differences) * weights).sum(axis=1) / CHROMA_SCALE + 0.01)
    overlaps = overlap[:, None] >= _MIN_OVERLAP * _IS_INNER.sum()
    return np.where(overlaps, np.stack([pattern.clip(min=_CHANCE_PATTERN), tint], axis=1), _UNALIKE)


def _align(grey: Floats, others: Floats) -> Floats:
    """Return the affine maps from positions in `grey` to those in each of `others`, of shape (others, 3, 2).

    Each block is matched twice: near its own place, and then near where the first fit puts it.
    """
    correlations, texture = _correlate_blocks(grey, others)
    warps = np.broadcast_to(np.eye(3, 2, dtype=np.float32), (len(others), 3, 2))
    for stiffness, tolerances in ((0.5, (0.1, 0.06, 0.04, 0.03)), (15.0, (0.04, 0.03))):
        expected = _FROM @ warps
        costs = stiffness * np.concatenate([expected, np.ones_like(expected[..., :1])], axis=2) @ _SQUARED_DISTANCE
        best = np.subtract(correlations, costs, out=costs).argmax(axis=2)
        strength = np.take_along_axis(correlations, best[..., None], 2)[..., 0].clip(min=0.01) ** 4 * texture
        shifts, residuals = _TO[best] - _FROM[:, :2], _TO[best] - expected
        residuals -= np.sort(residuals, axis=1)[:, len(_FROM) // 2, None]  # the median, of an odd number
        for tolerance in tolerances:  # iteratively reweighted least squares, with the Geman-McClure loss
            weighted = _FROM.T * (strength / (1 + np.vecdot(residuals, residuals) / tolerance**2) ** 2)[:, None]
            fitted = np.linalg.solve(weighted @ _FROM + _RIDGE, weighted @ shifts)
            residuals = shifts - _FROM @ fitted
        warps = fitted + np.eye(3, 2, dtype=np.float32)
    return warps


def _correlate_blocks(grey: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Return the correlation of each block of `grey` with each block of each of `others`, and how textured it is."""

    def blocks(pictures: Floats, corners: slice) -> tuple[Floats, Floats]:
        windows = sliding_window_view(_SMOOTH @ pictures @ _SMOOTH.T, (_BLOCK, _BLOCK), axis=(1, 2))
        flat = windows[:, corners, corners].reshape(len(pictures), -1, _BLOCK**2)
        return flat, np.vecdot(flat, flat) - np.square(flat @ np.ones(_BLOCK**2, np.float32)) / _BLOCK**2 + _BLOCK_NOISE

    ((own,), (energy,)), (theirs, energies) = blocks(grey[None], _CROP_BLOCKS), blocks(others, _REFERENCE_BLOCKS)
    scale = 1 / np.sqrt(energy)[:, None]
    products = ((own - own.mean(axis=1, keepdims=True)) * scale) @ theirs.mT
    products += _BLOCK_NOISE * scale
    products *= 1 / np.sqrt(energies)[:, None]
    return products, 1 - _BLOCK_NOISE / energy


def _sample(pictures: NDArray[np.number], positions: Floats) -> Floats:
    """Return each square picture's values at its own positions, by bilinear interpolation."""
    count, side, _ = pictures.shape
    down, across = np.moveaxis(((positions + 0.5) * side - 0.5).clip(0, side - 1.001), 2, 0)
    top, left, values = np.floor(down), np.floor(across), pictures.astype(np.float32).ravel()
    corners = (top * side + left).astype(np.intp) + side**2 * np.arange(count)[:, None]
    upper, upper_right, lower, lower_right = (values[offset:].take(corners) for offset in (0, 1, side, side + 1))
    upper += (across - left) * (upper_right - upper)
    lower += (across - left) * (lower_right - lower)
    return np.asarray(upper + (down - top) * (lower - upper))


def _correlation(grey: Floats, others: Floats) -> Floats:
    """Return the normalised cross-correlation of `grey` with each of `others`, in a window around every other pixel."""

    def mean(pictures: Floats) -> Floats:
        return np.asarray(_WINDOWS @ pictures @ _WINDOWS.T)

    own, theirs = mean(grey), mean(others)
    variances = (mean(grey**2) - own**2 + _WINDOW_NOISE) * (mean(others**2) - theirs**2 + _WINDOW_NOISE)
    return np.asarray((mean(grey * others) - own * theirs + _WINDOW_NOISE) / np.sqrt(variances))
