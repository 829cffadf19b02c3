"""The layouts that a dataset may have: `SKU/picture`, loose pictures, or those inside `train`, `val` and `test`.

Photos with COCO or YOLO boxes are a dataset too, which `boxes.py` lists.
"""

import io
import json
import mimetypes
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skulens.recipes.errors import TrainingError

MAX_FILES = 2_000_000
PARTS = ("train", "val", "test")
# The worker lays out the catalogue with this list, as codes make poor names for folders. A line is [file, SKU, group].
LABELS = ".labels.jsonl"
# With this file the worker keeps a dataset to the layouts above, if it was audited before boxes were read.
NO_BOXES = ".no-boxes"

_PART_FOLDERS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"} | {p: p for p in PARTS}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


@dataclass(frozen=True, slots=True)
class Picture:
    """A file of a dataset, with its label and its part. `sha256` and `duplicate_id` are set once it has been read.

    A box that was cut from a photo is one too. Its `path` is then the photo's with the box's number, and names no file.
    """

    path: Path
    sku: str | None
    part: str
    group: str | None  # the photo that it was cut from
    sha256: str = ""
    duplicate_id: int = -1  # shared by its exact duplicates and near-duplicates
    cut: memoryview | None = field(default=None, compare=False, repr=False)  # a box, as an image file

    def open(self) -> io.BufferedReader | io.BytesIO:
        """Open the picture's content. Raises `OSError`."""
        return self.path.open("rb") if self.cut is None else io.BytesIO(self.cut)


@dataclass
class Listing:
    """The files of a dataset, before any is read."""

    pictures: list[Picture] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # each with the reason
    photos: int = 0  # that the pictures were cut from, if the dataset has boxes


def list_folder(folder: Path, *, labels: bool, group_by: str | None) -> Listing:
    """List the pictures in `folder`. Without part folders, every picture is in `train`."""
    if not folder.is_dir():
        raise TrainingError("no_dataset", f"{folder} is not a folder. A dataset is a folder of pictures.")
    if (folder / LABELS).is_file():
        lines = map(json.loads, (folder / LABELS).read_bytes().splitlines())
        return Listing([Picture(folder / file, sku if labels else None, "train", group) for file, sku, group in lines])
    entries, listing = _entries(folder), Listing()
    if parts := _part_folders([entry for entry in entries if entry.is_dir()]):
        if "train" not in parts.values():
            raise TrainingError("no_dataset", f"{folder} has {min(parts).name}, but no train folder beside it.")
        listing.skipped += [(entry, "it is outside train, val and test") for entry in entries if entry not in parts]
    for top, part in (parts or {folder: "train"}).items():
        for path in _walk(top, depth=1 if labels else 32):
            if path.is_dir():
                listing.skipped.append((path, "pictures must lie directly in their SKU's folder"))
            elif not _may_be_picture(path):
                listing.skipped.append((path, "it is not a picture"))
            else:
                sku = _tidy(path.parent.name) if labels and path.parent != top else None
                photo, found, _ = path.name.partition(group_by) if group_by else ("", "", "")
                listing.pictures.append(Picture(path, sku, part, _tidy(photo) if found else None))
            if len(listing.pictures) + len(listing.skipped) > MAX_FILES:
                raise TrainingError("too_many_images", f"{folder} holds more than {MAX_FILES:,} files, the limit.")
    return listing


def _part_folders(folders: list[Path]) -> dict[Path, str]:
    """Return the part that each folder holds, or nothing if the dataset brings no split.

    A folder of pictures among other such folders is a class, even if it is named `train`, as one of CIFAR's is.
    """
    parts = {folder: _PART_FOLDERS[folder.name.lower()] for folder in folders if folder.name.lower() in _PART_FOLDERS}
    is_split = len(parts) == len(folders) or any(entry.is_dir() for part in parts for entry in _entries(part))
    return parts if is_split else {}


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    """Yield the files below `folder`, and the folders that are too deep to enter."""
    for entry in _entries(folder):
        if depth and entry.is_dir():
            yield from _walk(entry, depth - 1)
        else:
            yield entry


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _CLUTTER)


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _may_be_picture(file: Path) -> bool:
    """Return False only if the name, such as `skus.csv`, says that it is no picture. Pictures are read by content."""
    return (mimetypes.guess_type(f"file{file.suffix}")[0] or "image/").startswith(("image/", "application/octet"))
