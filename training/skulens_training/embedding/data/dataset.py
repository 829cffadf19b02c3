"""The opening of a dataset: list it, read every file once, drop duplicates, filter the SKUs, and split it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skulens.annotations import Annotations
from skulens.recipes.errors import TrainingError
from skulens.recipes.settings import Settings
from skulens.vision import ImageError
from skulens_training.embedding.data.boxes import cut_boxes, find_boxes
from skulens_training.embedding.data.duplicates import Thumbnail, cluster_duplicates, fingerprint
from skulens_training.embedding.data.folders import PARTS, Picture, list_folder
from skulens_training.embedding.data.split import hold_out
from skulens_training.engine.progress import Progress, split_progress

_FILES_AT_A_TIME = 256


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """An audited and split dataset."""

    folder: Path
    pictures: Sequence[Picture]  # those to use, each in its final part
    readable: Sequence[Picture]  # all that could be read, as the folder has them
    skipped: Sequence[tuple[Path, str]]
    unreadable: Sequence[tuple[Path, str]]
    filtered: Sequence[str]  # the SKUs that the class-size filter left out
    photos: int = 0  # that the pictures were cut from, if the dataset has boxes

    def part(self, name: str, *, labelled: bool = False) -> list[Picture]:
        """Return the pictures of `train`, `val` or `test`. With `labelled`, return only those that have a SKU."""
        return [p for p in self.pictures if p.part == name and (p.sku is not None or not labelled)]

    def checksum(self) -> str:
        """Return a checksum that changes if a picture, its label or its part does, but not if the folder moves."""
        return hashlib.sha256(ascii([(p.sha256, p.sku, p.part, p.group) for p in self.pictures]).encode()).hexdigest()


def open_dataset(folder: Path, settings: Settings, progress: Progress) -> Dataset:
    """Read, filter and split the dataset in `folder`, or raise `TrainingError` if nothing usable is left."""
    if boxes := find_boxes(folder):
        cutting, progress = split_progress(progress, 1, 1)
        listing = cut_boxes(folder, boxes, labels=settings.labels, progress=cutting)
    else:
        listing = list_folder(folder, labels=settings.labels, group_by=settings.group_by)
    readable, unreadable = read_pictures(listing.pictures, progress)
    if not readable:
        raise nothing_usable(folder, [*unreadable, *listing.skipped], boxes)
    if settings.group_by and all(picture.group is None for picture in readable):
        raise TrainingError("no_groups", f"group_by is {settings.group_by!r}, and no file's name in {folder} has that.")
    pictures = _without_duplicates(readable)

    sizes = Counter(picture.sku for picture in pictures if picture.sku is not None)
    min_size, max_size = settings.min_images or 0, settings.max_images or len(pictures)
    filtered = {sku for sku, size in sizes.items() if not min_size <= size <= max_size}
    if sizes and len(filtered) == len(sizes):
        span = f"from {min(sizes.values())} to {max(sizes.values())}"
        raise TrainingError("too_few_skus", f"min_images and max_images leave no SKU: those here have {span} pictures.")
    pictures = [picture for picture in pictures if picture.sku not in filtered]

    given_parts = {picture.part for picture in listing.pictures}
    if given_parts == {"train"}:
        pictures = hold_out(pictures, "test", share=settings.test_share, seed=settings.split_seed)
    if "val" not in given_parts:
        pictures = hold_out(pictures, "val", share=settings.val_share, seed=settings.split_seed)
    return Dataset(
        folder=folder,
        pictures=pictures,
        readable=readable,
        skipped=listing.skipped,
        unreadable=unreadable,
        filtered=sorted(filtered),
        photos=listing.photos,
    )


def nothing_usable(folder: Path, unused: Sequence[tuple[Path, str]], boxes: Annotations | None) -> TrainingError:
    """Return the error for a dataset with nothing to use, which gives the reason for one of the `unused` files."""
    if boxes:
        detail = " ".join([f"{folder} is a {boxes.format} set with no usable box.", *boxes.notes[:3]])
    else:
        layouts = "Lay it out as SKU/picture.jpg, or with that in train and test folders, or give COCO or YOLO boxes."
        detail = f"{folder} has no usable picture. {layouts}"
    if unused:
        path, reason = unused[0]
        detail += f" For one, {path.relative_to(folder)} was skipped: {reason.rstrip('.')}."
    return TrainingError("too_few_images", detail)


def group_pictures(pictures: Iterable[Picture], key: Callable[[Picture], Hashable]) -> list[list[Picture]]:
    """Return the pictures in lists that share a `key`, in the order of first appearance."""
    sets = defaultdict(list)
    for picture in pictures:
        sets[key(picture)].append(picture)
    return list(sets.values())


def read_pictures(pictures: Sequence[Picture], progress: Progress) -> tuple[list[Picture], list[tuple[Path, str]]]:
    """Return the readable pictures, with their checksums and duplicate ids, and the unreadable files with reasons."""
    readable, thumbnails, unreadable = [], [], []
    with ThreadPoolExecutor() as pool:
        for start in range(0, len(pictures), _FILES_AT_A_TIME):
            progress("Auditing the pictures", start / len(pictures))
            chunk = pictures[start : start + _FILES_AT_A_TIME]
            for picture, found in zip(chunk, pool.map(_try_fingerprint, chunk), strict=True):
                if isinstance(found, str):
                    unreadable.append((picture.path, found))
                else:
                    readable.append(replace(picture, sha256=found[0]))
                    thumbnails.append(found[1])
    duplicate_ids = cluster_duplicates(np.stack(thumbnails)).tolist() if thumbnails else []
    return [
        replace(picture, duplicate_id=duplicate_id)
        for picture, duplicate_id in zip(readable, duplicate_ids, strict=True)
    ], unreadable


def _try_fingerprint(picture: Picture) -> tuple[str, Thumbnail] | str:
    """Return the picture's fingerprint, or the reason why it cannot be read."""
    try:
        if picture.cut is None and not picture.path.is_file():
            return "It is a broken link, or not a plain file."
        with picture.open() as file:
            return fingerprint(file)
    except ImageError as error:
        return str(error)
    except OSError as error:
        return f"{error.strerror}."


def _without_duplicates(pictures: Sequence[Picture]) -> list[Picture]:
    """Keep one copy of a file in each part. A file under two SKUs loses its label, as one of them is wrong."""
    kept: list[Picture] = []
    for copies in group_pictures(pictures, lambda picture: picture.sha256):
        skus = {picture.sku for picture in copies} - {None}
        sku = skus.pop() if len(skus) == 1 else None
        kept += (replace(same_part[0], sku=sku) for same_part in group_pictures(copies, lambda picture: picture.part))
    return sorted(kept, key=lambda picture: (PARTS.index(picture.part), picture.path))
