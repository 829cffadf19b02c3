"""Writing photos with boxes as a COCO set, which `read_annotations` reads back as it was."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skulens.annotations.records import AnnotatedPhoto


def write_coco(folder: Path, photos: Sequence[AnnotatedPhoto]) -> None:
    """Write a COCO file into `folder` for each part of `photos`, whose files must lie below it."""
    for part in {photo.part for photo in photos}:
        document = _document(folder, [photo for photo in photos if photo.part == part])
        (folder / f"{part or 'annotations'}.json").write_text(json.dumps(document), encoding="ascii")


def _document(folder: Path, photos: Sequence[AnnotatedPhoto]) -> dict[str, Any]:
    images, annotations, categories = [], [], dict[str | None, int]()
    for number, photo in enumerate(photos):
        name, (width, height) = photo.path.relative_to(folder).as_posix(), photo.size
        images.append({"id": number, "file_name": name, "width": width, "height": height, "group": photo.group})
        singles = [(box, label, 0) for box, label in zip(photo.boxes.tolist(), photo.labels, strict=True)]
        for box, label, iscrowd in [*singles, *((box, None, 1) for box in photo.crowds.tolist())]:
            category = categories.setdefault(label, len(categories))
            annotations.append({"image_id": number, "category_id": category, "bbox": box, "iscrowd": iscrowd})
    # With `sku`, a code such as "unknown" or "gap" stays a SKU.
    named = [{"id": id, "name": label or "product", "sku": label} for label, id in categories.items()]
    return {"images": images, "categories": named, "annotations": annotations}
