"""A small z-buffer renderer of textured rectangles, seen through a pinhole camera.

Lengths are in centimetres. x runs along the shelves, y up from the floor, and z from the shelves' edge to their back.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.spatial.transform import Rotation

Texture = NDArray[np.uint32]  # (height, width) of packed RGBA, which is one lookup a pixel
Vector = NDArray[np.float64]

_NEAR = 5.0  # nothing nearer to the camera is drawn
_OPAQUE = 128 << 24


def texture(picture: Image.Image) -> Texture:
    """Return a picture as a texture. Its pixels that are more than half transparent are not drawn."""
    return np.asarray(picture.convert("RGBA")).view("<u4")[..., 0]


class Quad(NamedTuple):
    """A rectangle in space, as its top left corner and the vectors along its top and down its left side."""

    corner: ArrayLike
    across: ArrayLike
    down: ArrayLike
    texture: Texture
    light: float = 1.0
    pack: int = 0  # the number of the pack that it belongs to, from 1, if any


@dataclass
class Camera:
    """A pinhole camera at `position` that looks at `target`. `focal` is in pixels, and `roll` in radians."""

    size: tuple[int, int]
    focal: float
    position: Vector
    target: Vector
    roll: float

    def __post_init__(self) -> None:
        x, y, z = self.target - self.position
        turn = Rotation.from_euler("YXZ", [math.atan2(x, z), -math.atan2(y, math.hypot(x, z)), self.roll])
        lens = np.array([[self.focal, 0, self.size[0] / 2], [0, -self.focal, self.size[1] / 2], [0, 0, 1]])
        self.matrix: Vector = lens @ turn.as_matrix().T

    def sees(self, point: ArrayLike, margin: float) -> bool:
        """Return whether anything within `margin` centimetres of a point may be in the picture."""
        x, y, depth = self.matrix @ np.subtract(point, self.position)
        reach = margin * self.focal
        return bool(
            depth > _NEAR and -reach < x < self.size[0] * depth + reach and -reach < y < self.size[1] * depth + reach
        )


class Canvas:
    """A picture under way, with each pixel's colour, light, nearness to the camera, and pack."""

    def __init__(self, camera: Camera, background: Texture) -> None:
        self.camera = camera
        self.colours = background.copy()
        self.nearness = np.zeros(background.shape, np.float32)  # 1 / depth
        self.light = np.ones(background.shape, np.float32)
        self.packs = np.zeros(background.shape, np.int32)
        self._x, self._y = (np.arange(side, dtype=np.float32) + 0.5 for side in camera.size)

    def draw(self, quad: Quad) -> float:
        """Draw a quad, and return how many pixels it would cover if nothing hid it and the picture had no edge."""
        camera = self.camera
        to_picture = camera.matrix @ np.array([quad.across, quad.down, np.subtract(quad.corner, camera.position)]).T
        x, y, depth = to_picture @ [[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
        if depth.max() < _NEAR:
            return 0.0
        window, area = (slice(None), slice(None)), math.inf
        if depth.min() > _NEAR:
            x, y = (x / depth).tolist(), (y / depth).tolist()
            area = math.fabs((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2
            if area < 2 or max(x) < 0 or max(y) < 0:
                return area
            window = slice(max(int(min(y)), 0), int(max(y)) + 1), slice(max(int(min(x)), 0), int(max(x)) + 1)
        inverse = np.linalg.inv(to_picture).astype(np.float32)[:, :, None, None]
        u, v, nearness = inverse[:, 0] * self._x[window[1]] + (inverse[:, 1] * self._y[window[0], None] + inverse[:, 2])
        shown = (nearness > self.nearness[window]) & (np.minimum(u, v) >= 0) & (np.maximum(u, v) < nearness)
        near, (height, width) = nearness[shown], quad.texture.shape
        rows, columns = (v[shown] / near * height).astype(np.intp), (u[shown] / near * width).astype(np.intp)
        colours = quad.texture.take(rows * width + columns, mode="clip")
        opaque = colours >= _OPAQUE
        shown[shown] = opaque
        self.colours[window][shown] = colours[opaque]
        self.nearness[window][shown] = near[opaque]
        self.light[window][shown] = quad.light
        self.packs[window][shown] = quad.pack
        return area

    def positions(self) -> NDArray[np.float32]:
        """Return the x, y and z of what each pixel shows, of shape (3, height, width). The background is far off."""
        rays = np.linalg.inv(self.camera.matrix).astype(np.float32)[:, :, None, None]
        along = rays[:, 0] * self._x + (rays[:, 1] * self._y[:, None] + rays[:, 2])
        return np.asarray(along / np.maximum(self.nearness, 1e-3) + self.camera.position[:, None, None], np.float32)

    def pixels(self) -> NDArray[np.uint8]:
        """Return the unlit colours, of shape (height, width, 3)."""
        return self.colours[..., None].view(np.uint8)[..., :3]
