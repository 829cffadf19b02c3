"""COCO boxes on shelf photos. Each box becomes a store photo of its category's SKU."""

import re
from collections.abc import Iterator

from skulens.annotations.coco_file import CocoFile, load_json, parse_annotation, parse_file
from skulens.annotations.records import FileError
from skulens.imports.cells import Document
from skulens.imports.entries import Entry, Issue, ListedPicture, Location, Picture, ReadError, Record, Region


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a COCO file, or None if the document is not JSON."""
    content = document.content.removeprefix(b"\xef\xbb\xbf")
    if not (document.name.lower().endswith(".json") or re.match(rb'\s*\{\s*"', content)):
        return None
    try:
        file = parse_file(load_json(content))
    except FileError as error:
        raise ReadError(f"It is not COCO, with images, categories and annotations ({error}).") from None
    return _records(document.name, file)


def _records(name: str, file: CocoFile) -> Iterator[Record]:
    """Yield an entry for each annotation. Its row is its position in the list, counted from 1."""
    if file.faults:
        raise ReadError(f"An image or a category cannot be used ({file.faults[0]}).")
    for number, given in enumerate(file.annotations, 1):
        location = Location(name, None, number)
        try:
            box = parse_annotation(given)
        except FileError as error:
            yield Issue(location, str(error))
            continue
        image, category = file.images.get(box.image_id), file.categories.get(box.category_id)
        if image is None:
            yield Issue(location, f"No image has the id {box.image_id[:40]}.")
        elif category is None:
            yield Issue(location, f"No category has the id {box.category_id[:40]}.")
        elif box.iscrowd:
            yield Issue(location, "It is a crowd, and a reference shows one product.")
        else:
            entry = Entry(location, category.sku or category.name, category.name if category.sku else "")
            entry.barcodes = [category.barcode] if category.barcode else []
            entry.pictures = [Picture(image.file_name, Region(box.bbox, image.size), "store")]
            yield entry
    yield from (ListedPicture(image.file_name) for image in file.images.values())
