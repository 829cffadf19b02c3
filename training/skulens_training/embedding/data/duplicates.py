"""The search for duplicates and near-duplicates: pictures that were resized, saved again or converted."""

import hashlib
from io import BufferedReader, BytesIO

import numpy as np
from numpy.typing import NDArray

from skulens.vision import read_crop

Thumbnail = NDArray[np.uint8]  # 16 x 16 x 3, flat

# The root of the mean squared difference of two thumbnails, in grey levels. Copies at half the size and JPEG quality 50
# mostly lie below 6. No two of 2,600 different store photos lay below 16.
NEAR = 8.0
_BLOCK = 1024


def fingerprint(file: BufferedReader | BytesIO) -> tuple[str, Thumbnail]:
    """Return a file's SHA-256 and its thumbnail. Raises `ImageError` or `OSError`."""
    crop = read_crop(file, 64)
    file.seek(0)
    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return sha256, crop.reshape(16, 4, 16, 4, 3).mean(axis=(1, 3)).round().astype(np.uint8).ravel()


def cluster_duplicates(thumbnails: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return, for each picture, the lowest index among those that a chain of near-duplicates joins it to."""
    brightness = thumbnails.mean(axis=1)
    order = np.argsort(brightness)
    brightness = brightness[order]
    parents = np.arange(len(order))
    for start in range(0, len(order), _BLOCK):
        rows = order[start : start + _BLOCK]
        # Near pictures are as near in mean brightness, so only a stretch of this order needs comparing.
        end = np.searchsorted(brightness, brightness[start + len(rows) - 1] + NEAR, side="right")
        for other in range(start, end, 8 * _BLOCK):
            columns = order[other : min(other + 8 * _BLOCK, end)]
            near = _near(thumbnails[rows], thumbnails[columns]) & (rows[:, None] != columns)
            for i in np.flatnonzero(near.any(axis=1)):
                members = np.append(columns[near[i]], rows[i])
                roots = _roots(parents, members)
                parents[roots] = parents[members] = roots.min()
    return _roots(parents, np.arange(len(order)))


def _near(rows: NDArray[np.uint8], columns: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Return whether each thumbnail of `rows` is within `NEAR` of each of `columns`."""
    a, b = rows.astype(np.float32) - 128, columns.astype(np.float32) - 128
    squared = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * (a @ b.T)
    return np.asarray(squared <= NEAR**2 * a.shape[1])


def _roots(parents: NDArray[np.int64], members: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the root of each of `members` in the union-find forest `parents`."""
    while not np.array_equal(parents[members], members):
        members = parents[members]
    return members
