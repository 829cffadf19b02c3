"""The reader of COCO sets: any number of JSON files, and their photos anywhere in the folder."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from skulens.annotations import limits
from skulens.annotations.assembly import Entry, Shape, assemble
from skulens.annotations.coco_file import CocoFile, Image, load_json, parse_annotations, parse_file
from skulens.annotations.files import Files, shared_ending
from skulens.annotations.frames import Drawing, choose_frame, in_fractions
from skulens.annotations.records import Annotations, FileError, Problem


class _Listed(NamedTuple):
    """An image of a COCO file whose photo was found."""

    image: Image
    photo: str
    drawing: Drawing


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
            boxes = [shape.box for shape in shapes[image.id]]
            drawing = Drawing(image.size, files.header(photo), boxes, partial(files.open, photo))
            listed.append(_Listed(image, photo, drawing))
        except FileError as error:
            found.problems.append(Problem(culprit, str(error)))
    frame, notes = choose_frame(source, [each.drawing for each in listed])
    found.notes += notes
    for each in listed:
        try:
            placed = zip(shapes[each.image.id], in_fractions(each.drawing, frame), strict=True)
        except FileError as error:
            found.problems.append(Problem(each.photo, str(error)))
            continue
        entry = Entry(
            source=source,
            photo=each.photo,
            size=each.drawing.header.size,
            part=files.part_of(source) or files.part_of(posixpath.dirname(each.photo)),
            shapes=[shape._replace(box=box) for shape, box in placed],
            bad_rows=bad_rows[each.image.id],
            group=each.image.group,
        )
        yield entry, shared_ending(each.photo, each.image.file_name)


def _shapes(source: str, file: CocoFile, found: Annotations) -> tuple[dict[str, list[Shape]], Counter[str]]:
    """Return the shapes of each image, and the number of its annotations that could not be read."""
    boxes, faults, notes = parse_annotations(source, file)
    found.problems += [Problem(source, fault, row) for row, fault in faults.items()]
    found.notes += notes
    shapes, bad = defaultdict[str, list[Shape]](list), (file.annotations[row - 1] for row in faults)
    for box in boxes:
        category = file.categories.get(box.category_id)
        if category is None and file.categories:
            detail = f"No category has the id {box.category_id[:40]!r}, so the box has no SKU."
            found.problems.append(Problem(source, detail, box.row))
        name, sku = (category.name, category.sku or None) if category else ("", None)
        shapes[box.image_id].append(Shape(box.row, box.bbox, name, box.iscrowd, sku))
    return shapes, Counter(str(given.get("image_id")) for given in bad if isinstance(given, dict))
