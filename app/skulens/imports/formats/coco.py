"""COCO boxes on shelf photos. Each box becomes a store photo of its category's SKU."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import IO

from skulens.annotations.classes import is_product, sku_of
from skulens.annotations.coco_file import Annotation, CocoFile, load_json, parse_annotations, parse_file
from skulens.annotations.frames import Drawing, choose_frame, in_fractions
from skulens.annotations.records import FileError
from skulens.imports.cells import Document
from skulens.imports.entries import (
    Entry,
    Issue,
    ListedPicture,
    Location,
    Note,
    Picture,
    ReadError,
    Record,
    Region,
    Remark,
)
from skulens.vision.decoder import ImageError, read_header


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a COCO file, or None if the document is not JSON."""
    content = document.content.removeprefix(b"\xef\xbb\xbf")
    if not (document.name.lower().endswith(".json") or re.match(rb'\s*\{\s*"', content)):
        return None
    try:
        file = parse_file(load_json(content))
    except FileError as error:
        raise ReadError(f"It is not COCO, with images, categories and annotations ({error}).") from None
    return _records(document, file)


def no_sku(photo: str) -> Remark:
    """Return the remark for a box of a class such as `product` or `price tag`."""
    return Remark("Photos with boxes that were left out, as their class is no SKU", photo)


def _records(document: Document, file: CocoFile) -> Iterator[Record]:
    """Yield an entry for each annotation. Its row is its position in the list, counted from 1."""
    if file.faults:
        raise ReadError(f"An image or a category cannot be used ({file.faults[0]}).")
    boxes, faults, notes = parse_annotations(document.name, file)
    turned, on_frames = _on_turned_photos(document, file, boxes)
    yield from map(Note, notes + on_frames)
    yield from (Issue(Location(document.name, None, row), fault) for row, fault in faults.items())
    for box in boxes:
        location = Location(document.name, None, box.row)
        image, category = file.images[box.image_id], file.categories.get(box.category_id)
        if category is None:
            yield Issue(location, f"No category has the id {box.category_id[:40]}.")
        elif box.iscrowd:
            yield Issue(location, "It is a crowd, and a reference shows one product.")
        elif not (category.sku or (sku_of(category.name) and is_product(category.name))):
            yield no_sku(image.file_name)
        else:
            entry = Entry(location, category.sku or category.name, category.name if category.sku else "")
            entry.barcodes = [category.barcode] if category.barcode else []
            entry.pictures = [Picture(image.file_name, turned.get(box.row) or Region(box.bbox, image.size), "store")]
            yield entry
    yield from (ListedPicture(image.file_name) for image in file.images.values())


def _on_turned_photos(
    document: Document, file: CocoFile, boxes: Sequence[Annotation]
) -> tuple[Mapping[int, Region], list[str]]:
    """Return the regions on the photos that have an EXIF turn, by row, and a note if their frame was in doubt.

    Whatever is wrong with a photo is reported later, when its boxes are cut.
    """

    def open_photo(path: str) -> IO[bytes]:
        try:
            return io.BytesIO(document.read_picture(path))
        except ReadError as error:
            raise FileError(str(error)) from error

    by_image, drawings = defaultdict[str, list[Annotation]](list), dict[str, Drawing]()
    for box in boxes:
        by_image[box.image_id].append(box)
    for id, own in by_image.items():
        opener = partial(open_photo, file.images[id].file_name)
        with suppress(FileError, ImageError):
            drawings[id] = Drawing(file.images[id].size, read_header(opener()), [box.bbox for box in own], opener)
    frame, notes = choose_frame(document.name, list(drawings.values()))
    regions = dict[int, Region]()
    for id, drawing in drawings.items():
        with suppress(FileError):
            if notes and drawing.header.transpose is not None:
                placed = zip(by_image[id], in_fractions(drawing, frame), strict=True)
                regions |= {box.row: Region(fractions, relative=True) for box, fractions in placed}
    return regions, notes
