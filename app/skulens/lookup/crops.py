"""A request's images and boxes as crops. A bad image or box spoils only its own."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field, JsonValue, Strict, StrictInt, TypeAdapter, ValidationError

from skulens.core import limits
from skulens.core.problems import Invalid, TooLarge
from skulens.vision.cutouts import Cutout, read_cutout, read_cutouts
from skulens.vision.decoder import ImageError
from skulens.web.uploads import Upload

_FORMAT = "`boxes` is JSON such as [[x, y, width, height], ...], in pixels."
_Bounded = Field(ge=-(10**9), le=10**9)
_Number = Annotated[StrictInt, _Bounded] | Annotated[float, Strict(), _Bounded]
BoxField = Annotated[list[_Number], Field(min_length=4, max_length=4)]
_box = TypeAdapter[list[int | float]](BoxField)
_list = TypeAdapter(list[JsonValue])


Boxes = list[list[int | float] | None]  # None stands for a box that is not four numbers


class InputCrop(NamedTuple):
    """One input of a lookup: its image, its box if it has one, and its cutout or the reason that there is none."""

    image: Upload
    box: list[int | float] | None
    cutout: Cutout | ImageError


def crops_from_images(images: Sequence[Upload], size: int) -> Iterator[InputCrop]:
    """Yield a crop of side `size` for each image, decoding it only when it is asked for."""
    for image in images:
        try:
            yield InputCrop(image, None, read_cutout(image.file, size))
        except ImageError as error:
            # A new error: the caught one's traceback would keep the half-read picture in memory.
            yield InputCrop(image, None, ImageError(error.code, str(error)))


def crops_from_boxes(image: Upload, boxes: Boxes, size: int) -> Iterator[InputCrop]:
    """Return a crop of side `size` for each box. Raise `Invalid` if the image itself is unusable."""
    try:
        crops = iter(read_cutouts(image.file, [box for box in boxes if box], size))
    except ImageError as error:
        raise Invalid(error.code, f"{image.filename}: {error}") from error
    malformed = ImageError("invalid_box", f"A box is a list of four numbers. {_FORMAT}")
    return (InputCrop(image, box, next(crops) if box else malformed) for box in boxes)


def parse_boxes(text: str, *, images: int, limit: int = limits.BOXES, may_be_empty: bool = False) -> Boxes:
    """Parse the form field `boxes` of a request with this many images. Raise a `Problem` unless it is a usable list."""
    if images != 1:
        raise Invalid("invalid_boxes", f"`boxes` goes with one image, and there are {images}. Send one at a time.")
    try:
        boxes = _list.validate_json(text)
    except ValidationError:
        raise Invalid("invalid_boxes", f"`boxes` is not a JSON list. {_FORMAT}") from None
    if not boxes and not may_be_empty:
        raise Invalid("invalid_boxes", "`boxes` is empty. Leave it out to look up the whole image.")
    if len(boxes) > limit:
        raise TooLarge("too_many_boxes", f"There are {len(boxes):,} boxes; the limit is {limit:,} a request.")
    return [_box_or_none(box) for box in boxes]


def parse_box(text: str) -> list[int | float]:
    """Parse the form field `box`, or raise `Invalid`."""
    try:
        return _box.validate_json(text)
    except ValidationError:
        raise Invalid("invalid_box", "`box` is JSON such as [x, y, width, height], in pixels.") from None


def _box_or_none(box: JsonValue) -> list[int | float] | None:
    try:
        return _box.validate_python(box)
    except ValidationError:
        return None
