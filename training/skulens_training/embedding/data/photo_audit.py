"""The audit of a set of photos with boxes as whole photos, which is quick however many boxes it has."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skulens.annotations import AnnotatedPhoto, Annotations
from skulens_training.embedding.data.audit import audit_dataset, audit_labels, summarise
from skulens_training.embedding.data.boxes import list_problems, parts_of
from skulens_training.embedding.data.dataset import Dataset, nothing_usable, read_pictures
from skulens_training.embedding.data.folders import Picture
from skulens_training.engine.progress import Progress

_EXAMPLES = 3


def audit_photos(folder: Path, found: Annotations, progress: Progress) -> dict[str, Any]:
    """Decode every photo of a set, and return an `Audit` of them with a `summary`. Raises `TrainingError`.

    `class_sizes` and `unlabelled` count boxes. It also has `format`, `photos`, `boxes`, `crowds` and `notes`.
    """
    parts = parts_of(found.photos)
    pictures = [Picture(photo.path, None, part, photo.group) for photo, part in zip(found.photos, parts, strict=True)]
    readable, unreadable = read_pictures(pictures, progress)
    skipped, damaged = list_problems(folder, found), dict(unreadable)
    photos = [photo for photo in found.photos if photo.path not in damaged]
    labels = Counter(label for photo in photos for label in photo.labels)
    if not labels:
        raise nothing_usable(folder, [*unreadable, *skipped], found)
    audit = audit_dataset(
        Dataset(
            folder=folder, pictures=readable, readable=readable, skipped=skipped, unreadable=unreadable, filtered=[]
        )
    )
    part_of = {picture.path: picture.part for picture in pictures}
    of_boxes = audit_labels((label, part_of[photo.path]) for photo in photos for label in photo.labels)
    audit = {**audit, **of_boxes, "unlabelled": labels[None], "unlabelled_files": []}
    problems = [f"{path.relative_to(folder).as_posix()}: {reason}" for path, reason in unreadable]
    problems += map(str, found.problems)
    summary = [_overview(found.format, photos, audit["parts"], labels), *found.notes]
    if empty := sum(not len(photo.boxes) and not len(photo.crowds) for photo in photos):
        summary.append(f"Photos with no box, which a detector takes to show no product: {empty:,}.")
    if problems:
        summary += [f"Problems: {len(problems):,}.", *problems[:_EXAMPLES]]
    copies = audit | {"unreadable": [], "skipped": [], "duplicates_within_parts": [], "groups_across_parts": []}
    summary += [sentence for sentence, _ in summarise(copies)[1:]]
    if straddling := audit["groups_across_parts"]:
        summary.append(f"Groups of photos that are in more than one part: {len(straddling):,}.")
    counts = {"photos": len(photos), "boxes": labels.total(), "crowds": sum(len(photo.crowds) for photo in photos)}
    return {**audit, **counts, "format": found.format, "notes": found.notes, "summary": summary}


def _overview(format: str, photos: Sequence[AnnotatedPhoto], parts: dict[str, int], labels: Counter[str | None]) -> str:
    """Return a sentence that counts a set's photos, boxes and classes."""
    overview = f"A {format} set. Photos: {len(photos):,}"
    if parts["train"] < len(photos):
        overview += f" ({', '.join(f'{count:,} {part}' for part, count in parts.items() if count)})"
    overview += f". Boxes: {labels.total():,}"
    skus = len(labels.keys() - {None})
    if not skus:
        return f"{overview}. Its classes name no SKU, so an encoder can only learn from it without labels."
    unlabelled = f", of which {labels[None]:,} with no SKU" if labels[None] else ""
    return f"{overview}{unlabelled}. Classes that are SKUs: {skus:,}."
