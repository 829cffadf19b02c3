"""Placing a COCO file's boxes on phone photos whose stated size is from before their EXIF turn.

Tools that state such a size draw in one of three frames, and the file does not say which. So the boxes decide.
"""

import enum
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skulens.annotations.geometry import scaled, swaps_axes, transposed
from skulens.annotations.records import Box, FileError, Size
from skulens.vision.decoder import ASPECT_TOLERANCE, Header, ImageError, decoded

_OVERSHOOT = 1.02  # a box that reaches this far past a photo's edge is still on it
_PHOTOS_SEEN = 5  # of a file, those with the most boxes
_SIDE = 200  # pixels, to which a photo is scaled down, so that print counts for little and a loose box still fits


class Frame(enum.Enum):
    """What boxes were drawn on. A value ends the sentence "Its boxes are taken to be drawn on"."""

    UPRIGHT = "the upright photos"
    STORED = "the photos as they are stored, and are turned with them"
    STRETCHED = "the upright photos, and then scaled to those sizes"  # as Label Studio does


class Drawing(NamedTuple):
    """A photo, and its boxes as a file gives them."""

    stated: Size | None
    header: Header
    boxes: Sequence[Box]
    open: Callable[[], IO[bytes]]

    @property
    def states_stored_size(self) -> bool:
        """Whether the stated size has the shape of the photo before its EXIF turn, and not of the upright one."""
        if self.stated is None or not swaps_axes(self.header.transpose):
            return False
        return _same_shape(self.stated, self.header.size[::-1]) and not _same_shape(self.stated, self.header.size)


def choose_frame(source: str, drawings: Sequence[Drawing]) -> tuple[Frame, list[str]]:
    """Return the frame of one file's boxes, with a note that names it if there was any doubt.

    It is the frame in which most boxes lie within their photos, and of those the one in which their sides follow edges.
    """
    sideways = sorted((each for each in drawings if each.states_stored_size), key=lambda each: -len(each.boxes))
    if not sideways:
        return Frame.UPRIGHT, []
    inside = dict.fromkeys(Frame, 0)
    for frame in Frame:
        for each in sideways:
            inside[frame] += sum(_is_inside(box) for box in _unturned(each, frame))
    edges = {frame: 0.0 for frame in Frame if inside[frame] == max(inside.values())}
    for each in sideways[: _PHOTOS_SEEN if len(edges) > 1 else 0]:
        with suppress(FileError, ImageError, OSError), each.open() as file, decoded(file, min_side=_SIDE) as photo:
            grey = np.asarray(photo.resize((_SIDE, _SIDE)).convert("L"), np.float32)
            for frame in edges:
                edges[frame] += _edge_strength(grey, in_fractions(each, frame))
    frame = max(edges, key=edges.__getitem__)
    sizes = f"{source} states sizes from before the EXIF turn, for {len(sideways):,} of its photos."
    return frame, [f"{sizes} Its boxes are taken to be drawn on {frame.value}."]


def in_fractions(drawing: Drawing, frame: Frame) -> list[Box]:
    """Return the boxes in fractions of the upright photo. Raises `FileError` if they are of another photo."""
    size, transpose = drawing.header
    canvas, as_stored = drawing.stated or size, frame == Frame.STORED
    if not drawing.states_stored_size:
        if not _same_shape(canvas, size):
            drawn = f"Its boxes were drawn on {canvas[0]:g} x {canvas[1]:g} pixels"
            remedy = "Use the photo that they were drawn on."
            raise FileError(f"{drawn}, and upright it has {size[0]} x {size[1]}. {remedy}")
        if swaps_axes(transpose) and not _same_shape(canvas, canvas[::-1]):
            as_stored = False  # this photo's size is stated upright, whatever the others' are
    boxes = _unturned(drawing, frame)
    return [transposed(box, transpose) for box in boxes] if as_stored and transpose is not None else boxes


def _unturned(drawing: Drawing, frame: Frame) -> list[Box]:
    """Return the boxes in fractions of the canvas that they were drawn on."""
    width, height = drawing.stated or drawing.header.size
    if frame == Frame.UPRIGHT and drawing.states_stored_size:
        width, height = height, width
    return [scaled(box, 1 / width, 1 / height) for box in drawing.boxes]


def _is_inside(box: Box) -> bool:
    return max(box[0] + box[2], box[1] + box[3]) <= _OVERSHOOT


def _edge_strength(grey: NDArray[np.float32], boxes: Sequence[Box]) -> float:
    """Return the sum, over the boxes' sides, of the mean step in brightness across each."""
    down, across = np.asarray(np.gradient(grey))
    strength = 0.0
    for x, y, width, height in boxes:
        left, top, right, bottom = (np.array([x, y, x + width, y + height]) * _SIDE).clip(0, _SIDE - 1).astype(int)
        if left < right and top < bottom:
            sides = down[top, left:right], down[bottom, left:right], across[top:bottom, left], across[top:bottom, right]
            strength += sum(abs(float(side.mean())) for side in sides)
    return strength


def _same_shape(first: Size, second: Size) -> bool:
    """Return whether one size could be that of a resized copy of the other."""
    return min(first) >= 1 and abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= ASPECT_TOLERANCE
