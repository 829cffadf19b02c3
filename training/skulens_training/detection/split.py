"""The division of photos with boxes into those to train on and those to score on."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from skulens.annotations import AnnotatedPhoto
from skulens.recipes.errors import TrainingError
from skulens.vision.bundle import file_sha256

_HELD_OUT_SHARE = 0.12
_MAX_HELD_OUT = 40  # photos. They are scored twice, out of the time for training


class Split(NamedTuple):
    """The photos to train on, and those that are held out. `exam` and `checksum` identify the latter and all."""

    train: list[AnnotatedPhoto]
    held_out: list[AnnotatedPhoto]
    exam: str
    checksum: str


def split_photos(photos: Sequence[AnnotatedPhoto]) -> Split:
    """Hold out the set's own `val` or `test` part, or else about an eighth of it, in whole groups.

    Groups are taken in the order of their names' hashes. So as a set grows, much the same photos stay held out, and a
    detector that was trained on it earlier gains little from having seen the rest. A copy of a held-out photo is never
    trained on. Raises `TrainingError` if either side would have no box.
    """
    content = {photo: file_sha256(photo.path) for photo in photos}
    given = [[photo for photo in photos if photo.part == part and len(photo.boxes)] for part in ("val", "test")]
    train = [photo for photo in photos if photo.part not in ("val", "test")]
    if not any(given) or not any(len(photo.boxes) for photo in train):
        train, given = list(photos), [_choose_held_out(photos)]
    chosen = next(filter(None, given), [])
    withheld = {content[photo] for photo in chosen}
    train = [photo for photo in train if content[photo] not in withheld]
    if not any(len(photo.boxes) for photo in train):
        detail = "A detector needs at least two different photos with boxes: one to learn from and one to be scored on."
        raise TrainingError("too_few_photos", detail)
    held_out = sorted(chosen, key=content.__getitem__)[:_MAX_HELD_OUT]

    def checksum(some: Sequence[AnnotatedPhoto]) -> str:
        return _hash("".join(sorted(f"{content[photo]}{photo.boxes.round().tolist()}" for photo in some)))

    return Split(train, held_out, checksum(held_out), checksum(photos))


def _choose_held_out(photos: Sequence[AnnotatedPhoto]) -> list[AnnotatedPhoto]:
    """Return the first groups that make up the share. If no group is small enough, single photos do."""
    boxed = [photo for photo in photos if len(photo.boxes)]
    groups = defaultdict[str, list[AnnotatedPhoto]](list)
    for photo in boxed:
        groups[photo.group].append(photo)
    small = [groups[name] for name in sorted(groups, key=_hash) if len(groups[name]) <= len(boxed) / 2]
    held_out: list[AnnotatedPhoto] = []
    for group in small or [[photo] for photo in sorted(boxed, key=lambda photo: _hash(photo.path.name))]:
        if len(held_out) < min(max(round(_HELD_OUT_SHARE * len(boxed)), 1), _MAX_HELD_OUT):
            held_out += group
    return held_out


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
