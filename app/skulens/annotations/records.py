"""What reading a set gives, whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Part = Literal["train", "val", "test"]
Box = tuple[float, float, float, float]  # x, y, width, height
Size = tuple[float, float]  # width, height


@dataclass(frozen=True, kw_only=True, eq=False)
class AnnotatedPhoto:
    """A photo and its boxes. A box is x, y, width and height in pixels of the upright photo, and lies inside it."""

    path: Path
    size: tuple[int, int]  # width and height, upright
    boxes: NDArray[np.float32]  # (n, 4), each around one product
    labels: list[str | None]  # each box's SKU, if its class names one
    crowds: NDArray[np.float32]  # (m, 4), each around several products that were not boxed one by one
    part: Part | None  # None if the set brings no split, or leaves this photo out of it
    group: str  # the photos of one group must stay in one part


class Problem(NamedTuple):
    """Something that could not be used as it was written, and why."""

    file: str  # relative to the set's folder
    detail: str
    row: int | None = None  # a line of a text file, or an annotation's position in a COCO file, from 1

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}: {self.detail}" if self.row else f"{self.file}: {self.detail}"


@dataclass(kw_only=True)
class Annotations:
    """A set of photos with boxes."""

    format: Literal["COCO", "YOLO"]
    photos: list[AnnotatedPhoto] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how what could be read in two ways was read


class FileError(ValueError):
    """A file, or a row of one, that cannot be used. The message names the cause."""
