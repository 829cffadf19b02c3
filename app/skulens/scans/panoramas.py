"""A scan's photos as one straightened picture. It is painted when it is asked for, so it follows corrections."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from skulens.core.database import Database
from skulens.scans.photos import open_photo
from skulens.scans.service import find_result
from skulens.scans.shelves import Shelf
from skulens.shelf.planes import scaling
from skulens.storage import FileStore
from skulens.vision.decoder import decoded
from skulens.vision.mosaic import Tile, paint_mosaic
from skulens.web.callers import Caller

MAX_SIDE = 16_384

_MAX_PIXELS = 16_000_000  # the most that a phone's browser draws


def read_panorama(db: Database, files: FileStore, caller: Caller, *, scan_id: str, size: int) -> bytes:
    """Return a scan's panorama as a JPEG of at most `size` pixels a side."""
    with db.read() as session:
        shelf = Shelf.read(session, find_result(session, caller, scan_id))
    width, height = shelf.panorama.size
    scale = min(1, size / max(width, height), (_MAX_PIXELS / (width * height)) ** 0.5)
    mosaic = paint_mosaic(_tiles(shelf, files, scale), (max(round(scale * width), 1), max(round(scale * height), 1)))
    mosaic.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def _tiles(shelf: Shelf, files: FileStore, scale: float) -> Iterator[Tile]:
    """Yield each photo at about the size that it has in the mosaic, so that warping does not alias it."""
    for photo, placement, frame in zip(shelf.photos, shelf.panorama.placements, shelf.panorama.frames, strict=True):
        shrink = min(1, scale * frame[3] / photo.height)
        size = max(round(shrink * photo.width), 1), max(round(shrink * photo.height), 1)
        with decoded(open_photo(files, photo), min_side=min(size)) as picture:
            small = picture.resize(size, Image.Resampling.LANCZOS)
        enlarge = np.diag([photo.width / size[0], photo.height / size[1], 1])
        own = np.equal([item.photo for item in shelf.items], photo.number)
        yield Tile(small, scaling(scale) @ placement.homography @ enlarge, scale * shelf.boxes[own])
