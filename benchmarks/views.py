"""Overlapping views of one photo, at other angles, distances and light. They have no parallax, as real ones would."""

import cv2
import numpy as np
from PIL import Image, ImageEnhance


def side_by_side(photo: Image.Image, seed: int) -> list[Image.Image]:
    """Return two views that share 30% of the photo's width."""
    return _views(photo, [(0, 0.65), (0.35, 1)], [(0, 1)], seed)


def in_a_grid(photo: Image.Image, seed: int) -> list[Image.Image]:
    """Return three views by two, in a random order."""
    return _views(photo, [(0, 0.45), (0.28, 0.72), (0.55, 1)], [(0, 0.65), (0.35, 1)], seed)


def _views(
    photo: Image.Image, columns: list[tuple[float, float]], rows: list[tuple[float, float]], seed: int
) -> list[Image.Image]:
    rng, views = np.random.default_rng(seed), []
    for left, right in columns:
        for top, bottom in rows:
            corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)
            corners += rng.uniform(-0.035, 0.035, (4, 2)) * (corners % 1 > 0)  # the photo's own edges stay in view
            width, height = (rng.uniform(0.85, 1.15) * np.multiply((right - left, bottom - top), photo.size)).astype(
                int
            )
            own = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
            warp = cv2.getPerspectiveTransform(own, np.float32(corners * photo.size)).ravel()[:8]
            view = photo.transform((width, height), Image.Transform.PERSPECTIVE, warp, Image.Resampling.BICUBIC)
            views.append(ImageEnhance.Brightness(view).enhance(rng.uniform(0.7, 1.1)))
    return [views[i] for i in rng.permutation(len(views))]
