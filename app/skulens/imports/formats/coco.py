"""COCO boxes on shelf photos. Each box becomes a store photo of its category's SKU."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from skulens.imports.cells import Document
from skulens.imports.entries import Entry, Fault, Finding, Picture, Place, Region, Unreadable, Unused

_Pixels = Annotated[float, Field(ge=-(10**9), le=10**9)]


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Part):
    id: str
    file_name: str
    width: _Pixels | None = None
    height: _Pixels | None = None


class _Category(_Part):
    id: str
    name: str
    sku: str | None = None  # these two are not COCO's own
    barcode: str | None = None


class _Annotation(_Part):
    image_id: str
    category_id: str
    bbox: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    iscrowd: bool | None = None


class _File(_Part):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[Any]  # each is checked by itself


def read(document: Document) -> Iterator[Finding] | None:
    content = document.content.removeprefix(b"\xef\xbb\xbf")
    if not (document.name.lower().endswith(".json") or re.match(rb'\s*\{\s*"', content)):
        return None
    try:
        return _findings(document.name, _File.model_validate_json(content))
    except ValidationError as error:
        raise Unreadable(f"It is not COCO, with images, categories and annotations ({_cause(error)}).") from None


def _findings(name: str, file: _File) -> Iterator[Finding]:
    """An annotation's `row` is its place in the list, from 1."""
    images, categories = {image.id: image for image in file.images}, {each.id: each for each in file.categories}
    if len(images) < len(file.images) or len(categories) < len(file.categories):
        raise Unreadable("Two images or two categories have the same id.")
    for number, given in enumerate(file.annotations, 1):
        place = Place(name, None, number)
        try:
            box = _Annotation.model_validate(given)
        except ValidationError as error:
            yield Fault(
                place, f"An annotation needs image_id, category_id and a bbox of four numbers ({_cause(error)})."
            )
            continue
        image, category = images.get(box.image_id), categories.get(box.category_id)
        if image is None or category is None:
            missing = (
                f"category has the id {box.category_id[:40]}" if image else f"image has the id {box.image_id[:40]}"
            )
            yield Fault(place, f"No {missing}.")
        elif box.iscrowd:
            yield Fault(place, "It is a crowd, and a reference shows one product.")
        else:
            canvas = (image.width, image.height) if image.width and image.height else None
            entry = Entry(place, category.sku or category.name, category.name if category.sku else "")
            entry.barcodes = [category.barcode] if category.barcode else []
            entry.pictures = [Picture(image.file_name, Region(box.bbox, canvas), "store")]
            yield entry
    yield from (Unused(image.file_name) for image in file.images)


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
