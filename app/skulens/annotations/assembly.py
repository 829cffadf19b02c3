"""The steps that the formats share: checking each box, settling photos that are listed twice, and the limits."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skulens.annotations import limits
from skulens.annotations.classes import is_product, sku_of
from skulens.annotations.files import Files
from skulens.annotations.geometry import clipped, scaled
from skulens.annotations.records import AnnotatedPhoto, Annotations, Box, Part, Problem
from skulens.recipes.errors import TrainingError

_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.\w+\.\w+")  # its augmented copies of one photo differ in a hash


class Shape(NamedTuple):
    """One annotation."""

    row: int
    box: Box  # in fractions of the upright photo
    name: str  # of its class; empty if it has none
    crowd: bool = False
    sku: str | None = None  # if the file states one apart from the name


@dataclass(kw_only=True)
class Entry:
    """What one file says of one photo."""

    source: str
    photo: str
    size: tuple[int, int]
    part: Part | None
    shapes: list[Shape] = field(default_factory=list)
    bad_rows: int = 0  # that the format has reported, and left out of `shapes`
    group: str | None = None


def assemble(files: Files, entries: Iterable[Entry], found: Annotations) -> Annotations:
    """Add a photo to `found` for each usable entry, and return it. Of two entries for a photo, the first counts."""
    chosen: dict[str, Entry] = {}
    left_out, boxes = Counter[str](), 0
    for entry in entries:
        first = chosen.setdefault(entry.photo, entry)
        if first is not entry:
            if _differ(first, entry):
                detail = f"{entry.photo} already has its boxes and its part from {first.source}, and keeps those."
                found.problems.append(Problem(entry.source, detail))
            continue
        left_out.update(shape.name for shape in entry.shapes if not _is_product(shape))
        if photo := _photo(files, entry, found.problems):
            found.photos.append(photo)
            boxes += len(photo.boxes)
        if boxes > limits.BOXES:
            raise TrainingError("too_many_boxes", f"{files.folder} holds more than {limits.BOXES:,} boxes, the limit.")
    for name, count in left_out.items():
        found.notes.append(f"The class {name!r} is no product, so its boxes are left out: {count:,}.")
    if len({photo.part for photo in found.photos}) == 1:  # one part is no split, whatever its folder is called
        found.photos = [replace(photo, part=None) for photo in found.photos]
    found.photos.sort(key=lambda photo: photo.path)
    found.problems.sort(key=lambda problem: (problem.file, problem.row or 0))
    return found


def _photo(files: Files, entry: Entry, problems: list[Problem]) -> AnnotatedPhoto | None:
    """Return an entry's photo with its sound boxes, or None if it would mislead a detector."""
    if len(entry.shapes) > limits.BOXES_PER_PHOTO:
        detail = f"It has {len(entry.shapes):,} boxes; the limit is {limits.BOXES_PER_PHOTO:,}. Cut it into parts."
        problems.append(Problem(entry.photo, detail))
        return None
    kept: dict[Box, Shape] = {}
    bad_rows = entry.bad_rows
    for shape in filter(_is_product, entry.shapes):
        box = scaled(clipped(shape.box, (1, 1)), *entry.size)
        if min(box[2:]) < 0.999:
            bad_rows += 1
            fault = "is less than a pixel wide or high" if min(shape.box[2:]) <= 0 or min(box[2:]) > 0 else "is outside"
            problems.append(Problem(entry.source, f"The box on {entry.photo} {fault}.", shape.row))
        elif box in kept:
            problems.append(Problem(entry.source, f"It repeats the box of row {kept[box].row}.", shape.row))
        else:
            kept[box] = shape
    if bad_rows and not kept:
        problems.append(Problem(entry.photo, "None of its boxes could be read, so it is left out."))
        return None
    singles = {box: shape for box, shape in kept.items() if not shape.crowd}
    original = _ROBOFLOW_COPY.fullmatch(posixpath.basename(entry.photo))
    return AnnotatedPhoto(
        path=files.folder / entry.photo,
        size=entry.size,
        boxes=_as_array(list(singles)),
        labels=[shape.sku or sku_of(shape.name) for shape in singles.values()],
        crowds=_as_array([box for box in kept if box not in singles]),
        part=entry.part,
        group=entry.group or (original[1] if original else entry.photo),
    )


def _is_product(shape: Shape) -> bool:
    return shape.sku is not None or is_product(shape.name)


def _differ(first: Entry, second: Entry) -> bool:
    """Return whether a second entry for a photo says anything that the first does not."""
    same_boxes = {shape.box for shape in second.shapes} <= {shape.box for shape in first.shapes}
    return not same_boxes or second.part not in (None, first.part)


def _as_array(boxes: Sequence[Box]) -> NDArray[np.float32]:
    return np.array(boxes, np.float32).reshape(-1, 4)
