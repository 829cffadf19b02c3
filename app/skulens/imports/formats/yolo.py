"""A YOLO set, which is many files and not one document. Each box becomes a store photo of its class's SKU."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from skulens.annotations import Annotations
from skulens.annotations.files import Files
from skulens.annotations.records import FileError
from skulens.annotations.yolo import UNNAMED_CLASSES, read_yolo
from skulens.imports.contents import Contents
from skulens.imports.entries import Entry, Issue, ListedPicture, Location, Note, Picture, ReadError, Record, Region
from skulens.imports.formats.coco import no_sku
from skulens.recipes.errors import TrainingError
from skulens.vision.decoder import MAX_BYTES

SUFFIXES = (".txt", ".yaml", ".yml", ".names", ".labels", ".data", ".cache")  # of a set's own files, beside its photos


class _Upload(Files):
    """An import's files, as the readers of annotations take them."""

    def __init__(self, contents: Contents) -> None:
        super().__init__(Path(), contents.paths)
        self._contents = contents

    def open(self, path: str) -> IO[bytes]:
        try:
            return io.BytesIO(self._contents.read(path, MAX_BYTES))
        except ReadError as error:
            raise FileError(str(error)) from error


def read(contents: Contents) -> list[Record] | None:
    """Return the records of the set in an upload, or None if it holds none."""
    files = _Upload(contents)
    try:
        found = read_yolo(files)
    except TrainingError as error:
        records: list[Record] = [Issue(Location(files.paths[0]), f"The YOLO set is too large. {error}")]
    else:
        if found is None:
            return None
        records = list(_records(found))
    return [*records, *map(ListedPicture, files.ending_in(*SUFFIXES) + files.photos)]


def _records(found: Annotations) -> Iterator[Record]:
    if UNNAMED_CLASSES in found.notes:
        detail = "Nothing names the classes of these YOLO labels. Add data.yaml or classes.txt, with a SKU for each."
        yield Issue(Location(found.photos[0].path.as_posix() if found.photos else "labels"), detail)
        return
    yield from map(Note, found.notes)
    yield from (Issue(Location(each.file, None, each.row), each.detail) for each in found.problems)
    for photo in found.photos:
        path = photo.path.as_posix()
        for (x, y, width, height), label in zip(photo.boxes.astype(float).round(2).tolist(), photo.labels, strict=True):
            picture = Picture(path, Region((x, y, width, height)), "store")
            yield Entry(Location(path), label, pictures=[picture]) if label else no_sku(path)
