"""Painting several photos of a shelf into one picture."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_BACKGROUND = (32, 39, 43)


class Tile(NamedTuple):
    """A photo, and where it goes."""

    picture: Image.Image
    homography: NDArray[np.float64]  # from its pixels to the mosaic's
    claimed: NDArray[np.float64]  # (n, 4) boxes in the mosaic that no other photo may paint over


def paint_mosaic(tiles: Iterable[Tile], size: tuple[int, int]) -> Image.Image:
    """Return the mosaic. Each pixel comes from the photo that claims it, or else from the one whose edge is furthest.

    Photos are not blended, as parallax would show a product twice. With its box claimed, no seam runs through one.
    """
    width, height = size
    mosaic, priorities = np.full((height, width, 3), _BACKGROUND, np.uint8), np.zeros((height, width), np.float32)
    for picture, homography, claimed in tiles:
        corners = cv2.perspectiveTransform(np.multiply([[(0.0, 0), (1, 0), (1, 1), (0, 1)]], picture.size), homography)[
            0
        ]
        low, high = np.floor(corners.min(axis=0)).clip(0, size).astype(int), np.ceil(corners.max(axis=0)).clip(0, size)
        (left, top), (across, down) = low.tolist(), (high - low).astype(int).tolist()
        if not (across and down):
            continue
        local = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ homography
        ramps = [np.minimum(np.arange(1, n + 1), np.arange(n, 0, -1), dtype=np.float32) / n for n in picture.size]
        priority = cv2.warpPerspective(np.outer(ramps[1], ramps[0]), local, (across, down), flags=cv2.INTER_NEAREST)
        for x, y, w, h in (claimed - (left, top, 0, 0)).round().astype(int).tolist():
            inside = priority[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)]
            inside[inside > 0] = 1
        pixels = cv2.warpPerspective(np.asarray(picture), local, (across, down), borderMode=cv2.BORDER_REPLICATE)
        area = np.s_[top : top + down, left : left + across]
        wins = priority > priorities[area]
        mosaic[area][wins], priorities[area][wins] = pixels[wins], priority[wins]
    return Image.fromarray(mosaic)
