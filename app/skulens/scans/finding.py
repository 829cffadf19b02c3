"""Finding the products on a scan's photos, each once, and the places that only seem to be empty."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PIL import Image

from skulens.core import limits
from skulens.recognition import long_shelves
from skulens.scans.detection import find_products
from skulens.scans.shelves import Shelf
from skulens.scans.tables import Box, PhotoRow
from skulens.shelf.compliance import Compliance
from skulens.vision.clutter import find_occupied
from skulens.vision.detector import Detector
from skulens.vision.quality import inspect_photo

Pictures = Callable[[PhotoRow], Image.Image]

_SURVEYED = 0.6  # the share of the work on several photos that comes before they are joined


class Found(NamedTuple):
    """The products on each photo, and the detail of each reason not to trust them, by its code."""

    boxes: list[list[Box]]
    flaws: dict[str, str]


def find_items(
    photos: Sequence[PhotoRow], picture_of: Pictures, detector: Detector | None, report: Callable[[float, str], None]
) -> Found:
    """Return the products of a scan. Several photos are joined, and each is given its `part` and its `homography`."""
    if len(photos) > 1:
        assert detector
        boxes, flaws = _find_on_several(photos, picture_of, detector, report)
    else:
        report(0, "Finding the products")
        picture = picture_of(photos[0])
        boxes = [[each.box for each in find_products(detector, picture)] if detector else photos[0].boxes or []]
        flaws = dict(inspect_photo(picture, boxes[0]))
    if detector and sum(map(len, boxes)) >= limits.SCAN_ITEMS:
        flaws["too_many_items"] = f"Only {limits.SCAN_ITEMS:,} products are counted. Scan the shelf in parts."
        for number, own in enumerate(boxes):
            del own[limits.SCAN_ITEMS - sum(map(len, boxes[:number])) :]
    return Found(boxes, flaws)


def mark_occupied(shelf: Shelf, compliance: Compliance | None, picture_of: Pictures) -> None:
    """Set each photo's `occupied`, from the gaps and the empty positions that its pixels belie."""
    places = [gap.box for gap in shelf.layout.gaps]
    places += [
        each.box for row in (compliance.rows if compliance else []) for each in row if each.box and each.has_room
    ]
    by_photo = defaultdict[int, list[list[float]]](list)
    for number, box in filter(None, map(shelf.panorama.to_photo, places)):
        if min(box[2:]) >= 1:
            by_photo[number].append(box)
    for number, own in by_photo.items():
        photo, products = shelf.photos[number], [item.box for item in shelf.items if item.photo == number]
        photo.occupied = find_occupied(picture_of(photo), own, products)


def _find_on_several(
    photos: Sequence[PhotoRow], picture_of: Pictures, detector: Detector, report: Callable[[float, str], None]
) -> Found:
    threshold, surveys, found = max(detector.bundle.threshold, 0.01), [], []
    flawed = defaultdict[tuple[str, str], list[int]](list)
    for photo in photos:
        report(
            _SURVEYED * photo.number / len(photos), f"Finding the products on photo {photo.number + 1} of {len(photos)}"
        )
        picture = picture_of(photo)
        detections = find_products(detector, picture, min_score=long_shelves.DOUBTFUL * threshold)
        found.append([each.box for each in detections])
        surveys.append(long_shelves.survey(picture, found[-1], [each.score / threshold for each in detections]))
        for flaw in inspect_photo(picture, [each.box for each in detections if each.score >= threshold]):
            flawed[flaw].append(photo.number)

    placements, kept = long_shelves.join(
        surveys, lambda done: report(_SURVEYED + (1 - _SURVEYED) * done, "Joining the photos")
    )
    parts = defaultdict[int, list[int]](list)
    for photo, placement in zip(photos, placements, strict=True):
        photo.part, photo.homography = placement.part, placement.homography.tolist()
        parts[placement.part].append(photo.number)
    flaws = dict[str, str]()
    for (code, detail), numbers in flawed.items():
        flaws[code] = f"{flaws.get(code, '')} {_named(numbers).capitalize()}: {detail}".strip()
    if len(parts) > 1:
        flaws["no_overlap"] = (
            f"No overlap was found between {' and '.join(map(_named, parts.values()))}, so they are counted apart, and "
            "a product may be counted twice or not at all. Let each photo share a third of its width with the next."
        )
    return Found([[boxes[i] for i in own] for boxes, own in zip(found, kept, strict=True)], flaws)


def _named(numbers: Sequence[int]) -> str:
    """Name some photos as a person counts them, such as "photos 1, 2"."""
    return f"photo{'s' * (len(numbers) > 1)} {', '.join(str(number + 1) for number in numbers)}"
