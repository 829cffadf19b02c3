"""Small copies of boxes in a photo, on which its light, sharpness and texture are measured."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Patch = NDArray[np.float32]  # (height, width, 3), sRGB from 0 to 255

_SAMPLES = 40


def sample_boxes(picture: Image.Image, boxes: ArrayLike) -> NDArray[np.float64]:
    """Return an evenly spread sample of the boxes that show in the picture, which does not depend on their order."""
    boxes = np.unique(np.asarray(boxes, np.float64).reshape(-1, 4), axis=0)
    visible = np.minimum(boxes[:, :2] + boxes[:, 2:], picture.size) - boxes[:, :2].clip(min=0)
    boxes = boxes[(visible >= 1).all(axis=1)]
    sample: NDArray[np.float64] = boxes[np.linspace(0, len(boxes) - 1, min(len(boxes), _SAMPLES)).astype(int)]
    return sample


def cut_patch(picture: Image.Image, box: NDArray[np.float64], scale: float) -> Patch:
    """Return the part of a box that lies in the picture, scaled down by `scale` but never up."""
    edges = np.append(np.floor(box[:2]), np.ceil(box[:2] + box[2:]))
    left, top, right, bottom = edges.clip(0, np.tile(picture.size, 2)).tolist()
    size = max(1, round((right - left) * min(scale, 1))), max(1, round((bottom - top) * min(scale, 1)))
    cut = picture.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom), reducing_gap=3)
    return np.asarray(cut.convert("RGB"), np.float32)
