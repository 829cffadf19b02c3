"""Training views: square cuts of photos, at about the scale that is served, with their colours varied."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from skulens.annotations import AnnotatedPhoto
from skulens.recipes.errors import TrainingError
from skulens.vision import ImageError
from skulens.vision.boxes import Boxes, as_boxes, typical_side
from skulens.vision.decoder import decoded
from skulens.vision.detector import PRODUCT_SIDE
from skulens_training.detection.loss import cell_targets
from skulens_training.detection.network import MEAN, STD

VIEW_SIDE = 256

_ZOOM, _STRETCH = 1.8, 1.25  # the most by which a view's scale, and its proportions, differ from the served ones
_KEPT_PHOTOS = 400  # in memory, decoded
_MAX_KEPT_PIXELS = 6_000_000


def read_photo(photo: AnnotatedPhoto, *, scale: float = 1.0) -> Image.Image:
    """Return a photo upright, and scaled by `scale`. Raises `TrainingError` if it cannot be decoded."""
    width, height = (max(round(side * scale), 1) for side in photo.size)
    try:
        with photo.path.open("rb") as file, decoded(file, min_side=max(width, height)) as picture:
            return picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
    except (ImageError, OSError) as error:
        raise TrainingError("unusable_dataset", f"{photo.path} cannot be read: {error}") from error


class Views:
    """A source of random views of `photos`. A photo is drawn in proportion to the root of its number of boxes."""

    def __init__(self, photos: Sequence[AnnotatedPhoto]) -> None:
        self._photos = photos
        weights = np.sqrt([len(photo.boxes) + 4 for photo in photos])
        self._chances = weights / weights.sum()
        self._read = lru_cache(_KEPT_PHOTOS)(self._read_reduced)

    def preload(self) -> None:
        """Decode every photo now, if all fit in memory, so that the first steps are no slower than the rest."""
        if len(self._photos) <= _KEPT_PHOTOS:
            for photo in self._photos:
                self._read(photo)

    def draw(self, seed: Sequence[int]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Return the pixels and the targets of the view that follows from `seed`."""
        rng = np.random.default_rng(seed)
        photo = self._photos[rng.choice(len(self._photos), p=self._chances)]
        picture = self._read(photo)
        stretch = _STRETCH ** rng.uniform(-0.5, 0.5)
        scale = _served_scale(photo) * _ZOOM ** rng.triangular(-1, 0, 1) * np.array([stretch, 1 / stretch])
        size = np.maximum(np.round(photo.size * scale), 1).astype(int)
        scale, shown = size / photo.size, np.minimum(size, VIEW_SIDE)
        # Overshooting and clipping shows the photo's edges about as often as its middle.
        start = rng.integers(-VIEW_SIDE // 4, size - shown + VIEW_SIDE // 4).clip(0, size - shown)
        window = np.concatenate([start, start + shown]) / np.tile(size, 2) * np.tile(picture.size, 2)
        view = Image.new("RGB", (VIEW_SIDE, VIEW_SIDE), "grey")
        view.paste(picture.resize(tuple(shown.tolist()), Image.Resampling.BILINEAR, tuple(window.tolist())))
        mirrored = rng.random() < 0.5

        def moved(boxes: Boxes) -> Boxes:
            boxes = as_boxes(boxes * np.tile(scale, 2) - [*start, 0, 0])
            if mirrored:
                boxes[:, 0] = VIEW_SIDE - boxes[:, 0] - boxes[:, 2]
            return boxes

        pixels = np.asarray(view)[:, :: -1 if mirrored else 1]
        return pixels, cell_targets(moved(photo.boxes), moved(photo.crowds), VIEW_SIDE)

    @staticmethod
    def _read_reduced(photo: AnnotatedPhoto) -> Image.Image:
        limit = math.sqrt(_MAX_KEPT_PIXELS / math.prod(photo.size))
        return read_photo(photo, scale=min(_served_scale(photo) * _ZOOM, limit, 1))


def _served_scale(photo: AnnotatedPhoto) -> float:
    """Return the scale at which the detector would look at a photo."""
    return PRODUCT_SIDE / max(typical_side(photo.boxes), 4) if len(photo.boxes) else 768 / max(photo.size)


def recolour(pixels: Tensor) -> Tensor:
    """Return (batch, side, side, 3) bytes as the network's input, with hue, saturation, contrast and light varied.

    All of that is one affine map of each view's colours, so it costs next to nothing.
    """

    def uniform(low: float, high: float, columns: int = 1) -> Tensor:
        return torch.empty(len(pixels), 1, columns, device=pixels.device).uniform_(low, high)

    identity, grey = torch.eye(3, device=pixels.device), torch.full((3, 3), 1 / 3, device=pixels.device)
    turn = (identity.roll(1, 0) - identity.roll(-1, 0)) / math.sqrt(3)  # a quarter turn about the grey axis
    hue = torch.where(uniform(0, 1) < 0.3, uniform(-math.pi, math.pi), uniform(-0.2, 0.2))
    matrix = grey + uniform(0.6, 1.35) * (hue.cos() * (identity - grey) + hue.sin() * turn)
    contrast, light = uniform(0.75, 1.3), uniform(0.75, 1.3) * uniform(0.95, 1.05, 3)
    colours = torch.baddbmm((1 - contrast) * 0.4 * light, pixels.flatten(1, 2).float(), matrix * contrast * light / 255)
    return normalise(colours.clamp_(0, 1).view(pixels.shape))


def normalise(colours: Tensor) -> Tensor:
    """Return (batch, height, width, 3) colours from 0 to 1 as the network's input."""
    return ((colours - colours.new_tensor(MEAN)) / colours.new_tensor(STD)).permute(0, 3, 1, 2)
