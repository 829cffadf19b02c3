"""The parser of a COCO file, which sets of photos and imports share. It checks values, and opens nothing."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from skulens.annotations import limits
from skulens.annotations.geometry import around_points, around_rotated
from skulens.annotations.records import Box, FileError, Size

_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no", "none"), False)


class Image(NamedTuple):
    """An entry of `images`."""

    id: str
    file_name: str
    size: Size | None  # that the boxes were drawn on
    group: str | None  # our addition to COCO


class Category(NamedTuple):
    """An entry of `categories`."""

    id: str
    name: str
    sku: str | None  # `sku` and `barcode` are our additions to COCO
    barcode: str | None


class Annotation(NamedTuple):
    """An entry of `annotations`."""

    row: int  # its position in the list, from 1
    image_id: str
    category_id: str
    bbox: Box  # straight, around a box that is rotated
    iscrowd: bool


_Listed = TypeVar("_Listed", Image, Category)


@dataclass(frozen=True, kw_only=True)
class CocoFile:
    """A COCO file's images and categories by their ids."""

    images: Mapping[str, Image]
    categories: Mapping[str, Category]
    annotations: list[Any]  # as written, for `parse_annotations`, so that a bad one does not reject the file
    faults: list[str]  # why an image or a category is left out


def load_json(content: bytes) -> Any:
    """Return the value in a JSON file. Raises `FileError`."""
    try:
        return json.loads(content)
    except UnicodeDecodeError:
        raise FileError("it is not saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"invalid JSON: {error}") from None


def parse_file(document: Any) -> CocoFile:
    """Return the content of a COCO document. Raises `FileError` unless it has the three lists."""
    for key in ("images", "categories", "annotations"):
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise FileError(f"{key}: it must be a list")
    faults: list[str] = []
    images = _by_id(document, "images", _image, faults)
    categories = _by_id(document, "categories", _category, faults)
    return CocoFile(images=images, categories=categories, annotations=document["annotations"], faults=faults)


def parse_annotations(source: str, file: CocoFile) -> tuple[list[Annotation], dict[int, str], list[str]]:
    """Return a file's sound annotations, each as its tool meant it, the fault of each other by its row, and notes."""
    boxes, faults = [], {}
    for row, given in enumerate(file.annotations, 1):
        try:
            box = _annotation(row, _completed(given) if isinstance(given, dict) else given)
            if box.image_id not in file.images:
                raise FileError(f"No image has the id {box.image_id[:40]}.")
            boxes.append(box)
        except FileError as error:
            faults[row] = str(error)
    if boxes and all(box.iscrowd for box in boxes):
        note = f"{source} marks every box as a crowd, as some tools do. They are read as single products."
        return [box._replace(iscrowd=False) for box in boxes], faults, [note]
    return boxes, faults, []


def parse_number(value: Any, key: str) -> float:
    """Return a number, which may be written as text. Raises `FileError`, naming `key`."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise FileError(f"{key}: {str(value)[:40]!r} is not a number") from None
    if not abs(number) <= limits.COORDINATE:
        raise FileError(f"{key}: {number} is out of range")
    return number


def _annotation(row: int, given: Any) -> Annotation:
    try:
        image_id, category_id, bbox = _text(given, "image_id"), _text(given, "category_id"), given.get("bbox")
        if not isinstance(bbox, list) or len(bbox) != 4:
            raise FileError("bbox: it must be a list of four")
        x, y, width, height = (parse_number(value, "bbox") for value in bbox)
        iscrowd = _FLAGS.get(str(given.get("iscrowd")).lower())
        if iscrowd is None:
            raise FileError("iscrowd: it must be 0 or 1")
    except FileError as error:
        raise FileError(f"An annotation needs image_id, category_id and a bbox of four numbers ({error}).") from None
    attributes = given["attributes"] if isinstance(given.get("attributes"), dict) else {}  # CVAT's
    straight = around_rotated((x, y, width, height), parse_number(attributes.get("rotation") or 0, "rotation"))
    # CVAT marks every mask as a crowd, because COCO allows run-length masks for crowds alone.
    is_mask = "occluded" in attributes and isinstance(given.get("segmentation"), dict)
    return Annotation(row, image_id, category_id, straight, iscrowd and not is_mask)


def _completed(given: dict[str, Any]) -> dict[str, Any]:
    """Return an annotation with what some tools leave out: its category, and the box around its polygons."""
    completed = {"category_id": ""} | given
    if not given.get("bbox"):
        with suppress(LookupError, TypeError, ValueError):
            points = [parse_number(value, "segmentation") for polygon in given["segmentation"] for value in polygon]
            completed["bbox"] = list(around_points(points))
    return completed


def _by_id(document: Any, key: str, parse: Callable[[Any], _Listed], faults: list[str]) -> dict[str, _Listed]:
    """Return the sound entries of one list, and add a fault for each other. Those that share an id are left out."""
    entries = []
    for index, given in enumerate(document[key]):
        try:
            entries.append(parse(given))
        except FileError as error:
            faults.append(f"{key}.{index}.{error}")
    counts = Counter(entry.id for entry in entries)
    faults += [f"{key}: {count} have the same id, {id[:40]}" for id, count in counts.items() if count > 1]
    return {entry.id: entry for entry in entries if counts[entry.id] == 1}


def _image(given: Any) -> Image:
    id, file_name = _text(given, "id"), _text(given, "file_name")
    width, height = (parse_number(given.get(key) or 0, key) for key in ("width", "height"))
    group = given.get("group")
    return Image(id, file_name, (width, height) if width and height else None, str(group) if group else None)


def _category(given: Any) -> Category:
    id, name = _text(given, "id"), _text(given, "name")
    sku, barcode = (None if given.get(key) is None else _text(given, key) for key in ("sku", "barcode"))
    return Category(id, name, sku, barcode)


def _text(entry: Any, key: str) -> str:
    """Return a field as text. Ids and codes are often numbers."""
    value = entry.get(key) if isinstance(entry, dict) else None
    if type(value) not in (str, int, float):
        raise FileError(f"{key}: it must be text or a number")
    return str(value).encode(errors="replace").decode()  # JSON can spell half a surrogate pair
