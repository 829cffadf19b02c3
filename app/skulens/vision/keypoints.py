"""SIFT keypoints of a photo, and the homographies that those of two photos support."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_PIXELS = 1_000_000  # that a photo is scaled down to
_MAX_KEYPOINTS = 4_000
_REPEATS = 3  # a keypoint may match this many, as a pack has several facings
_RATIO = 0.8  # of its distance to a match, and to the first that is none
_MAX_TURN = 35  # degrees, as both photos are upright
_MAX_ZOOM = 4
_CANDIDATES = 6
_MIN_SUPPORT = 12  # matches
_ROUGH, _CLOSE = 0.03, 0.008  # of a photo's size: how far a match may be off a similarity, and off a homography

Floats = NDArray[np.float64]


class Keypoints(NamedTuple):
    """The keypoints of one photo."""

    size: tuple[int, int]
    positions: Floats  # (n, 2), in the photo's pixels
    angles: Floats
    descriptors: NDArray[np.float32]  # (n, 128) unit vectors: RootSIFT (Arandjelović and Zisserman, 2012)


def find_keypoints(picture: Image.Image) -> Keypoints:
    """Return an upright photo's strongest keypoints."""
    scale = min(1.0, (_PIXELS / (picture.width * picture.height)) ** 0.5)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    grey = np.asarray(picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=2).convert("L"))
    found, descriptors = cv2.SIFT.create(_MAX_KEYPOINTS, contrastThreshold=0.02).detectAndCompute(grey, None)
    counts = np.asarray(descriptors if found else [], np.float32).reshape(-1, 128)[:_MAX_KEYPOINTS]
    table = np.reshape([(*each.pt, each.angle) for each in found[:_MAX_KEYPOINTS]], (-1, 3))
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(min=1))
    return Keypoints(picture.size, (table[:, :2] + 0.5) * np.divide(picture.size, size), table[:, 2], roots)


def find_homographies(a: Keypoints, b: Keypoints) -> list[tuple[Floats, int]]:
    """Return the homographies from `a` to `b` that their keypoints support, each with its number of matches.

    On a shelf there are often several, so this is sequential RANSAC. Each round starts from a similarity, which two
    matches fix, and so is found where few are right.
    """
    own, theirs = _match(a, b)
    found, is_free, side = [], np.ones(len(own), bool), max(b.size)
    for _ in range(_CANDIDATES):
        if is_free.sum() < _MIN_SUPPORT:
            break
        free = np.flatnonzero(is_free)
        _, agrees = cv2.estimateAffinePartial2D(own[free], theirs[free], None, cv2.RANSAC, _ROUGH * side, 2_000, 0.999)
        seeds = free[agrees.ravel() > 0]
        if len(seeds) < _MIN_SUPPORT:
            break
        homography, support = _grow(own, theirs, seeds, side)
        is_free[support if is_free[support].sum() >= _MIN_SUPPORT else seeds] = False
        if homography is not None and len(support) >= _MIN_SUPPORT and _is_plausible(homography, own[support]):
            found.append((homography, len(support)))
    return found


def _match(a: Keypoints, b: Keypoints) -> tuple[Floats, Floats]:
    """Return the positions of the matches in each photo."""
    if min(len(a.positions), len(b.positions)) <= _REPEATS:
        return np.empty((0, 2)), np.empty((0, 2))
    cosines, rows = a.descriptors @ b.descriptors.T, np.arange(len(a.positions))
    nearest, distances = [], []
    for _ in range(_REPEATS + 1):
        nearest.append(cosines.argmax(axis=1))
        distances.append(np.sqrt((2 - 2 * cosines[rows, nearest[-1]]).clip(min=0)))
        cosines[rows, nearest[-1]] = -1
    ranks, i = np.nonzero(np.array(distances[:-1]) < np.minimum(_RATIO * distances[-1], distances[0] / _RATIO + 0.02))
    j = np.array(nearest)[ranks, i]
    is_upright = np.abs((a.angles[i] - b.angles[j] + 180) % 360 - 180) <= _MAX_TURN
    return a.positions[i[is_upright]], b.positions[j[is_upright]]


def _grow(own: Floats, theirs: Floats, chosen: NDArray[np.intp], side: int) -> tuple[Floats | None, NDArray[np.intp]]:
    """Fit a homography to some matches, and again to those that agree with it. Return it, and its support."""
    for reach in (_ROUGH, _ROUGH, _CLOSE):
        homography = cv2.findHomography(own[chosen], theirs[chosen], cv2.RANSAC, _CLOSE * side)[0]
        if homography is None:
            return None, chosen
        errors = np.linalg.norm(cv2.perspectiveTransform(own[None], homography)[0] - theirs, axis=1)
        chosen = np.flatnonzero(errors <= reach * side)
        if len(chosen) < _MIN_SUPPORT:
            break
    homography = np.asarray(homography, np.float64)
    return homography * np.sign(homography[2] @ [*own[chosen].mean(axis=0), 1] if len(chosen) else 1), chosen


def _is_plausible(homography: Floats, support: Floats) -> bool:
    """Return whether a homography could join two upright photos of a shelf, judged all around its support."""
    low, high = support.min(axis=0), support.max(axis=0)
    for point in ((*low, 1), (*high, 1), (low[0], high[1], 1), (high[0], low[1], 1)):
        mapped = homography @ point
        if mapped[2] <= 0:
            return False
        jacobian = (homography[:2, :2] - np.outer(mapped[:2] / mapped[2], homography[2, :2])) / mapped[2]
        most, least = np.linalg.svd(jacobian, compute_uv=False)
        if jacobian.diagonal().min() <= 0 or most > min(_MAX_ZOOM, 2.5 * least) or least < 1 / _MAX_ZOOM:
            return False
    return True
