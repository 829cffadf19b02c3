"""The reader of COCO sets: any number of JSON files, and their photos anywhere in the folder."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skulens.annotations import limits
from skulens.annotations.assembly import Entry, Shape, assemble
from skulens.annotations.coco_file import CocoFile, Image, load_json, parse_annotation, parse_file, parse_number
from skulens.annotations.files import Files, shared_ending
from skulens.annotations.geometry import around_points, around_rotated, scaled, swaps_axes, transposed
from skulens.annotations.records import Annotations, FileError, Problem, Size
from skulens.vision.decoder import ASPECT_TOLERANCE, Header

_OVERSHOOT = 1.02  # a box that reaches this far past a photo's edge is still on it


class _Listed(NamedTuple):
    """An image of a COCO file whose photo was found. Its shapes are in pixels of what they were drawn on."""

    image: Image
    photo: str
    header: Header
    shapes: list[Shape]


def read_coco(files: Files) -> Annotations | None:
    """Return the set that the folder's COCO files describe, or None if there is no such file with a box."""
    found, entries = Annotations(format="COCO"), list[tuple[Entry, int]]()
    for source in files.ending_in(".json"):
        try:
            if file := _open(files, source):
                entries += _entries(files, source, file, found)
        except FileError as error:
            found.problems.append(Problem(source, str(error)))
    if not entries and not found.problems:
        return None
    # A photo may be listed twice, as by `all.json` and `train.json`. The closer path wins, then the one with a part.
    entries.sort(key=lambda pair: (-pair[1], pair[0].part is None, -len(pair[0].shapes)))
    return assemble(files, (entry for entry, _ in entries), found)


def _open(files: Files, source: str) -> CocoFile | None:
    """Return a COCO file that has boxes, or None for any other JSON. Raises `FileError` for a damaged COCO file."""
    content = files.read(source, limits.COCO_BYTES)
    try:
        document = load_json(content)
        annotations = document.get("annotations") if isinstance(document, dict) and "images" in document else None
        if not isinstance(annotations, list) or not any(map(_has_outline, annotations)):
            return None
        return parse_file({"categories": []} | document)
    except FileError as error:
        if b'"file_name"' not in content and b'"image_id"' not in content:
            return None
        raise FileError(f"It cannot be read as COCO ({error}). Export it again.") from None


def _has_outline(given: Any) -> bool:
    return isinstance(given, dict) and ("bbox" in given or "segmentation" in given)


def _entries(files: Files, source: str, file: CocoFile, found: Annotations) -> Iterator[tuple[Entry, int]]:
    """Yield an entry for each usable image of a file, with how closely its path matched the photo's."""
    found.problems += [Problem(source, f"An entry is left out ({fault}).") for fault in file.faults]
    shapes, bad_rows = _shapes(source, file, found)
    listed = []
    for image in file.images.values():
        culprit = source
        try:
            culprit = photo = files.find_photo(image.file_name, source=source)
            listed.append(_Listed(image, photo, files.header(photo), shapes[image.id]))
        except FileError as error:
            found.problems.append(Problem(culprit, str(error)))
    as_stored = _is_drawn_as_stored(source, listed, found)
    for each in listed:
        try:
            placed = _in_fractions(each, as_stored=as_stored)
        except FileError as error:
            found.problems.append(Problem(each.photo, str(error)))
            continue
        entry = Entry(
            source=source,
            photo=each.photo,
            size=each.header.size,
            part=files.part_of(source) or files.part_of(posixpath.dirname(each.photo)),
            shapes=placed,
            bad_rows=bad_rows[each.image.id],
            group=each.image.group,
        )
        yield entry, shared_ending(each.photo, each.image.file_name)


def _shapes(source: str, file: CocoFile, found: Annotations) -> tuple[dict[str, list[Shape]], Counter[str]]:
    """Return the shapes of each image, and the number of its annotations that could not be read."""
    shapes, bad_rows = defaultdict[str, list[Shape]](list), Counter[str]()
    for row, given in enumerate(file.annotations, 1):
        try:
            box = parse_annotation(_completed(given) if isinstance(given, dict) else given)
            if box.image_id not in file.images:
                raise FileError(f"No image has the id {box.image_id[:40]}.")
            attributes = given["attributes"] if isinstance(given.get("attributes"), dict) else {}  # CVAT's
            straight = around_rotated(box.bbox, parse_number(attributes.get("rotation") or 0, "rotation"))
        except FileError as error:
            found.problems.append(Problem(source, str(error), row))
            bad_rows[str(given.get("image_id")) if isinstance(given, dict) else ""] += 1
            continue
        category = file.categories.get(box.category_id)
        if category is None and file.categories:
            detail = f"No category has the id {box.category_id[:40]!r}, so the box has no SKU."
            found.problems.append(Problem(source, detail, row))
        # CVAT marks every mask as a crowd, because COCO allows run-length masks for crowds alone.
        crowd = box.iscrowd and not ("occluded" in attributes and isinstance(given.get("segmentation"), dict))
        name, sku = (category.name, category.sku or None) if category else ("", None)
        shapes[box.image_id].append(Shape(row, straight, name, crowd, sku))
    if shapes and all(shape.crowd for own in shapes.values() for shape in own):
        found.notes.append(f"{source} marks every box as a crowd, as some tools do. They are read as single products.")
        shapes.update({id: [shape._replace(crowd=False) for shape in own] for id, own in shapes.items()})
    return shapes, bad_rows


def _completed(given: dict[str, Any]) -> dict[str, Any]:
    """Return an annotation with what some tools leave out: its category, and the box around its polygons."""
    completed = {"category_id": ""} | given
    if not given.get("bbox"):
        with suppress(LookupError, TypeError, ValueError):
            points = [parse_number(value, "segmentation") for polygon in given["segmentation"] for value in polygon]
            completed["bbox"] = list(around_points(points))
    return completed


def _is_drawn_as_stored(source: str, listed: Sequence[_Listed], found: Annotations) -> bool:
    """Return whether a file's boxes were drawn on its photos as they are stored, before their EXIF turn.

    Some tools state the stored size but show the upright photo, and others ignore EXIF altogether. The stated size is
    the same for both, so the boxes decide: on a wide photo they reach further to the right than on a tall one.
    """
    sideways = [each for each in listed if _states_stored_size(each)]
    votes = 0
    for each in sideways:
        assert each.image.size
        votes += _fit(each.shapes, each.image.size) - _fit(each.shapes, each.image.size[::-1])
    if sideways:
        frame = "the photos as they are stored, and are turned with them" if votes > 0 else "the upright photos"
        sizes = f"{source} states sizes from before the EXIF turn, for {len(sideways):,} of its photos."
        found.notes.append(f"{sizes} Its boxes are taken to be drawn on {frame}.")
    return votes > 0


def _states_stored_size(listed: _Listed) -> bool:
    """Return whether the stated size has the shape of the photo before its EXIF turn, and not of the upright one."""
    stated, (width, height) = listed.image.size, listed.header.size
    if stated is None or not swaps_axes(listed.header.transpose):
        return False
    return _same_shape(stated, (height, width)) and not _same_shape(stated, (width, height))


def _in_fractions(listed: _Listed, *, as_stored: bool) -> list[Shape]:
    """Return an image's shapes in fractions of the upright photo. Raises `FileError` if they are of another photo."""
    size, transpose = listed.header
    canvas = listed.image.size or size
    if _states_stored_size(listed):
        canvas = canvas if as_stored else canvas[::-1]
    elif not _same_shape(canvas, size):
        drawn = f"Its boxes were drawn on {canvas[0]:g} x {canvas[1]:g} pixels"
        raise FileError(f"{drawn}, and upright it has {size[0]} x {size[1]}. Use the photo that they were drawn on.")
    elif swaps_axes(transpose) and not _same_shape(canvas, canvas[::-1]):
        as_stored = False  # this photo's size is stated upright, whatever the others' are
    boxes = [scaled(shape.box, 1 / canvas[0], 1 / canvas[1]) for shape in listed.shapes]
    if as_stored and transpose is not None:
        boxes = [transposed(box, transpose) for box in boxes]
    return [shape._replace(box=box) for shape, box in zip(listed.shapes, boxes, strict=True)]


def _fit(shapes: Sequence[Shape], canvas: Size) -> int:
    """Return how many of the shapes lie within a canvas."""
    boxes = (shape.box for shape in shapes)
    return sum(x + w <= canvas[0] * _OVERSHOOT and y + h <= canvas[1] * _OVERSHOOT for x, y, w, h in boxes)


def _same_shape(first: Size, second: Size) -> bool:
    """Return whether one size could be that of a resized copy of the other."""
    return min(first) >= 1 and abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= ASPECT_TOLERANCE
