"""COCO boxes on shelf photos. Each box becomes a store photo of its category's SKU."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from skulens.imports.cells import Document
from skulens.imports.entries import Entry, Issue, ListedPicture, Location, Picture, ReadError, Record, Region

_Pixels = Annotated[float, Field(ge=-(10**9), le=10**9)]
_Text = Annotated[str, Field(coerce_numbers_to_str=True)]  # ids and codes are often numbers


class _Image(BaseModel):
    id: _Text
    file_name: _Text
    width: _Pixels | None = None
    height: _Pixels | None = None


class _Category(BaseModel):
    id: _Text
    name: _Text
    sku: _Text | None = None  # `sku` and `barcode` are our additions to COCO
    barcode: _Text | None = None


class _Annotation(BaseModel):
    image_id: _Text
    category_id: _Text
    bbox: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    iscrowd: bool | None = None


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[Any]  # validated one by one, so that a bad one does not reject the file


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a COCO file, or None if the document is not JSON."""
    content = document.content.removeprefix(b"\xef\xbb\xbf")
    if not (document.name.lower().endswith(".json") or re.match(rb'\s*\{\s*"', content)):
        return None
    try:
        return _records(document.name, _File.model_validate_json(content))
    except ValidationError as error:
        raise ReadError(f"It is not COCO, with images, categories and annotations ({_cause(error)}).") from None


def _records(name: str, file: _File) -> Iterator[Record]:
    """Yield an entry for each annotation. Its row is its position in the list, counted from 1."""
    images = {image.id: image for image in file.images}
    categories = {category.id: category for category in file.categories}
    if len(images) < len(file.images) or len(categories) < len(file.categories):
        raise ReadError("Two images or two categories have the same id.")
    for number, given in enumerate(file.annotations, 1):
        location = Location(name, None, number)
        try:
            box = _Annotation.model_validate(given)
        except ValidationError as error:
            needs = "An annotation needs image_id, category_id and a bbox of four numbers"
            yield Issue(location, f"{needs} ({_cause(error)}).")
            continue
        image, category = images.get(box.image_id), categories.get(box.category_id)
        if image is None:
            yield Issue(location, f"No image has the id {box.image_id[:40]}.")
        elif category is None:
            yield Issue(location, f"No category has the id {box.category_id[:40]}.")
        elif box.iscrowd:
            yield Issue(location, "It is a crowd, and a reference shows one product.")
        else:
            canvas = (image.width, image.height) if image.width and image.height else None
            entry = Entry(location, category.sku or category.name, category.name if category.sku else "")
            entry.barcodes = [category.barcode] if category.barcode else []
            entry.pictures = [Picture(image.file_name, Region(box.bbox, canvas), "store")]
            yield entry
    yield from (ListedPicture(image.file_name) for image in file.images)


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
