"""The reader of YOLO sets: a text file for each photo, with a box, an oriented box or a polygon on each line."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skulens.annotations.assembly import Entry, Shape, assemble
from skulens.annotations.files import Files, PhotoNotFound, shared_ending
from skulens.annotations.geometry import around_points
from skulens.annotations.records import Annotations, Box, FileError, Problem
from skulens.annotations.yolo_config import Classes, is_name_file, read_classes, read_parts

UNNAMED_CLASSES = "No data.yaml, classes.txt or obj.names names the classes, so they go by their numbers."

_ROW = re.compile(r"^[ \t]*\d[\d.]*(?:[ \t,;]+[-+]?[\d.][\d.eE+-]*){4}", re.MULTILINE)
_MAX_FRACTION = 2  # a shape may reach past the edge, but a larger number is in pixels


def read_yolo(files: Files) -> Annotations | None:
    """Return the set that the folder's label files describe, or None if no photo has one with a box."""
    found = Annotations(format="YOLO")
    texts = [path for path in files.ending_in(".txt") if not is_name_file(path)]
    photo_of, unpaired = _pair(files, texts)
    if not any(_has_rows(files, source) for source in photo_of):
        return None
    found.problems += [Problem(source, cause) for source, cause in unpaired.items() if _has_rows(files, source)]
    classes = read_classes(files, found.problems)
    if not classes:
        found.notes.append(UNNAMED_CLASSES)
    listed_parts = read_parts(files, list(unpaired))
    sources = sorted(photo_of, key=lambda source: -shared_ending(source, photo_of[source]))
    pairs = [*((photo_of[source], source) for source in sources), *_backgrounds(files, set(photo_of.values()), found)]

    def entries() -> Iterator[Entry]:
        for photo, source in pairs:
            culprit = photo
            try:
                size, culprit = files.header(photo).size, source or photo
                part = listed_parts.get(photo) or files.part_of(posixpath.dirname(photo))
                entry = Entry(source=culprit, photo=photo, size=size, part=part)
                if source:
                    _add_shapes(entry, files.text(source), _nearest(classes, source), found.problems)
                yield entry
            except FileError as error:
                found.problems.append(Problem(culprit, str(error)))

    assemble(files, entries(), found)
    if not classes and len({label for photo in found.photos for label in photo.labels}) == 1:
        for photo in found.photos:  # one class with no name stands for any product
            photo.labels[:] = [None] * len(photo.labels)
    return found


def _pair(files: Files, texts: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the photo of each text file that has one, and for each other file the reason."""
    photo_of, unpaired = {}, {}
    for source in texts:
        try:
            photo = files.find_photo(posixpath.basename(source), source=source)
        except FileError as error:
            unpaired[source] = "No photo has its name." if isinstance(error, PhotoNotFound) else str(error)
            continue
        parts = {files.part_of(posixpath.dirname(path)) for path in (source, photo)}
        if len(parts - {None}) > 1:
            unpaired[source] = "No photo in its part has its name."
        else:
            photo_of[source] = photo
    return photo_of, unpaired


def _has_rows(files: Files, source: str) -> bool:
    """Return whether a text file has a line of numbers, as a caption or a README has not."""
    with suppress(FileError):
        return _ROW.search(files.text(source)) is not None
    return False


def _backgrounds(files: Files, labelled: set[str], found: Annotations) -> Iterator[tuple[str, None]]:
    """Yield each photo that has no label file, and lies among photos that have. YOLO takes it to show no product."""
    folders = set(map(posixpath.dirname, labelled))
    for photo in files.photos:
        if posixpath.dirname(photo) not in folders:
            found.problems.append(Problem(photo, "No photo in its folder has labels, so it is left out."))
        elif photo not in labelled:
            yield photo, None


def _nearest(classes: Sequence[Classes], source: str) -> Classes | None:
    """Return the classes of a label file: those in the nearest folder above it, or failing that any."""

    def closeness(each: Classes) -> tuple[bool, int]:
        folders = each.source.split("/")[:-1]
        shared = len(os.path.commonprefix([folders, source.split("/")]))  # noqa: RUF071
        return shared == len(folders), shared

    return max(classes, key=closeness, default=None)


def _add_shapes(entry: Entry, text: str, classes: Classes | None, problems: list[Problem]) -> None:
    for row, line in enumerate(text.splitlines(), 1):
        if not line.strip(" \t,;") or line.lstrip().startswith("#"):
            continue
        try:
            number, box = _parse_row(line, keypoints=classes is not None and classes.keypoints)
        except FileError as error:
            problems.append(Problem(entry.source, str(error), row))
            entry.bad_rows += 1
            continue
        if classes and number not in classes.names:
            detail = f"{classes.source} names no class {number}, so the box has no SKU."
            problems.append(Problem(entry.source, detail, row))
        entry.shapes.append(Shape(row, box, classes.names.get(number, "") if classes else str(number)))


def _parse_row(line: str, *, keypoints: bool) -> tuple[int, Box]:
    """Return a line's class, and its box in fractions of the photo. Raises `FileError`."""
    fields = line.replace(";", " ").split()
    # A comma separates the fields if nothing else does, and otherwise it is a decimal comma.
    fields = [field.strip(",").replace(",", ".") for field in fields] if len(fields) > 1 else line.split(",")
    try:
        number, *values = (float(field) for field in fields if field.strip())
    except ValueError:
        raise FileError(f"A row must be a class's number and then coordinates, and is {line[:60]!r}.") from None
    if number < 0 or not number.is_integer():
        raise FileError(f"A row must start with a class's number, and starts with {number:g}.")
    if len(values) == 5 or keypoints:  # a confidence, a track's number or keypoints may follow a box
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise FileError(f"A box has four numbers after its class, and a polygon has pairs. This has {len(values)}.")
    if not all(abs(value) <= _MAX_FRACTION for value in values):
        raise FileError("Coordinates must be fractions of the photo's width and height, from 0 to 1, and not pixels.")
    if len(values) > 4:
        return int(number), around_points(values)
    x, y, width, height = values
    return int(number), (x - width / 2, y - height / 2, width, height)
