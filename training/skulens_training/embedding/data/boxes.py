"""Photos with COCO or YOLO boxes as a dataset for encoders: each box is a picture, and its class is its SKU."""

import mmap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

from skulens.annotations import AnnotatedPhoto, Annotations, read_annotations
from skulens.recipes.errors import TrainingError
from skulens.vision import ImageError
from skulens.vision.crops import REFERENCE_SIDE, save_boxes
from skulens_training.embedding.data.folders import LABELS, MAX_FILES, NO_BOXES, Listing, Picture
from skulens_training.engine.progress import Progress

_PHOTOS_AT_A_TIME = 16


def find_boxes(folder: Path) -> Annotations | None:
    """Return the photos with boxes in a dataset's folder, or None if it has another layout."""
    return None if any((folder / name).is_file() for name in (LABELS, NO_BOXES)) else read_annotations(folder)


def cut_boxes(folder: Path, found: Annotations, *, labels: bool, progress: Progress) -> Listing:
    """List a picture for each box, in its photo's part and group.

    Each photo is decoded once. The crops lie in one temporary file with no name, so nothing is left if the run is
    killed, and they take no memory that the system cannot take back.
    """
    photos = [photo for photo in found.photos if len(photo.boxes)]
    if sum(len(photo.boxes) for photo in photos) > MAX_FILES:
        raise TrainingError("too_many_images", f"{folder} holds more than {MAX_FILES:,} boxes, an encoder's limit.")
    listing, places, parts = Listing(skipped=list_problems(folder, found)), [], parts_of(photos)
    with TemporaryFile() as file, ThreadPoolExecutor() as pool:
        for start in range(0, len(photos), _PHOTOS_AT_A_TIME):
            progress("Cutting out the boxes", start / len(photos))
            chunk = photos[start : start + _PHOTOS_AT_A_TIME]
            for photo, part, crops in zip(chunk, parts[start:], pool.map(_try_cut, chunk), strict=False):
                if isinstance(crops, str):
                    listing.skipped.append((photo.path, crops))
                    continue
                listing.photos += 1
                for number, (crop, sku) in enumerate(zip(crops, photo.labels, strict=True), 1):
                    path = photo.path.with_name(f"{photo.path.name}#{number}")
                    listing.pictures.append(Picture(path, sku if labels else None, part, photo.group))
                    places.append(slice(file.tell(), file.tell() + len(crop)))
                    file.write(crop)
        file.flush()
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if places else b"")
    listing.pictures = [replace(p, cut=content[place]) for p, place in zip(listing.pictures, places, strict=True)]
    return listing


def parts_of(photos: Sequence[AnnotatedPhoto]) -> list[str]:
    """Return each photo's part. One with none is in `train`, and so are all if there would be none to train on."""
    parts: list[str] = [photo.part or "train" for photo in photos]
    return parts if "train" in parts else ["train"] * len(parts)


def list_problems(folder: Path, found: Annotations) -> list[tuple[Path, str]]:
    """Return the problems of a set as a listing holds them: each file with the reason."""
    return [(folder / file, f"row {row}: {detail}" if row else detail) for file, detail, row in found.problems]


def _try_cut(photo: AnnotatedPhoto) -> list[bytes] | str:
    """Return a photo's boxes as JPEG files, or the reason why it cannot be read."""
    boxes = photo.boxes.astype(float).round(2).tolist()  # or a whole number that float32 missed would add a pixel
    try:
        with photo.path.open("rb") as file:
            return save_boxes(file, boxes, max_side=REFERENCE_SIDE, lossless=False)
    except ImageError as error:
        return str(error)
    except OSError as error:
        return f"{error.strerror}."
