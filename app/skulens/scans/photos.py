"""A scan's photos: the copy that is stored, and the boxes that lie on one."""

import hashlib
import io
import uuid
from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from skulens.core.problems import Invalid, NotFound
from skulens.scans.tables import FOLDER, SCAN_IDS, Box, PhotoRow
from skulens.shelf.panorama import Panorama
from skulens.shelf.stitching import Placement
from skulens.storage import FileStore
from skulens.vision.decoder import ImageError, decoded
from skulens.web.uploads import Upload, image_problem


class CleanPhoto(NamedTuple):
    """A photo as it is stored: an upright sRGB JPEG that holds nothing but its pixels."""

    content: bytes
    sha256: str
    size: tuple[int, int]


def clean_photo(image: Upload) -> CleanPhoto:
    """Return an upload without its metadata, such as a phone's location. Raise a `Problem` if it is unreadable."""
    file = io.BytesIO()
    try:
        with decoded(image.file) as picture:
            # Where decoding changed no pixel, a JPEG's own quantisation tables lose almost nothing and add no size.
            is_unchanged = picture.format == "JPEG" and "icc_profile" not in picture.info
            picture.info = {}
            picture.save(file, "JPEG", quality="keep" if is_unchanged else 95)
    except ImageError as error:
        raise image_problem(image, error) from error
    content = file.getvalue()
    return CleanPhoto(content, hashlib.sha256(content).hexdigest(), picture.size)


def store_photo(files: FileStore, photo: CleanPhoto) -> str:
    """Store a photo, and return its name. Scans never share a file, so each can delete its own at once."""
    token = uuid.uuid4().hex
    name = f"{FOLDER}/{token[:2]}/{token}_{photo.sha256}.jpg"  # the store checks a file against the hash in its name
    files.put(name, io.BytesIO(photo.content))
    return name


def open_photo(files: FileStore, photo: PhotoRow) -> IO[bytes]:
    """Return a stored photo's file. Raise `NotFound` if it has been cleared."""
    return io.BytesIO(files.read(file_of(photo)))


def file_of(photo: PhotoRow) -> str:
    """Return a photo's name in the store. Raise `NotFound` if it has been cleared."""
    if photo.file is None:
        scan = SCAN_IDS.show(photo.scan_id)
        raise NotFound("photo_cleared", f"The photo of {scan} has been cleared, as its days had passed.")
    return photo.file


def group_of(photo: PhotoRow) -> str:
    """Return the `group` of the pictures that are cut from a photo."""
    return f"scan {photo.sha256[:16]}"


def load_picture(file: IO[bytes]) -> Image.Image:
    """Decode a photo for a caller that keeps it a long time, and that limits how many it holds.

    Its turn at the decoder ends here, so that lookups do not wait for that caller.
    """
    with decoded(file) as picture:
        return picture


def panorama_of(photos: Sequence[PhotoRow]) -> Panorama:
    """Return the panorama of a finished scan's photos."""
    return Panorama(
        [Placement((each.width, each.height), each.part, np.array(each.homography or np.eye(3))) for each in photos]
    )


def clip_box(box: Box, size: tuple[int, int], *, called: str = "The box") -> Box:
    """Return the part of a box that lies on a photo of this size. Raise `Invalid` if that is under a pixel."""
    x, y, width, height = box
    if width < 1 or height < 1:
        raise Invalid("invalid_box", f"{called} is [x, y, width, height], and its width and height must be at least 1.")
    if x < 0 or x + width > size[0]:
        x, width = max(x, 0), min(x + width, size[0]) - max(x, 0)
    if y < 0 or y + height > size[1]:
        y, height = max(y, 0), min(y + height, size[1]) - max(y, 0)
    if width < 1 or height < 1:
        detail = f"{called} lies outside the photo, which is {size[0]} x {size[1]} pixels upright."
        raise Invalid("box_outside_image", detail)
    return [x, y, width, height]
