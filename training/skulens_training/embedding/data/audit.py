"""What was found in a dataset, as data for people and programs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NotRequired, TypedDict

from skulens_training.embedding.data.dataset import Dataset, group_pictures
from skulens_training.embedding.data.folders import PARTS, Picture


class Finding(TypedDict):
    """A file that was not used, and why."""

    file: str
    reason: str


class Audit(TypedDict):
    """The findings in a dataset. Paths are relative to its folder, and each inner list is a set of like files."""

    dataset: str
    files: int  # or the boxes, if it has those
    cut_from: NotRequired[int]  # the photos that the boxes are on
    parts: dict[str, int]
    unlabelled: int
    class_sizes: dict[str, int]
    filtered_skus: list[str]
    unreadable: list[Finding]
    skipped: list[Finding]
    duplicates_within_parts: list[list[str]]
    duplicates_across_parts: list[list[str]]
    near_duplicates: list[list[str]]
    under_two_skus: list[list[str]]
    groups_across_parts: list[str]


def audit_dataset(dataset: Dataset) -> Audit:
    """Return the findings in an opened dataset."""

    def name(path: Path) -> str:
        return path.relative_to(dataset.folder).as_posix()

    def named(sets: Iterable[list[Picture]]) -> list[list[str]]:
        return [[name(picture.path) for picture in pictures] for pictures in sets if len(pictures) > 1]

    copies = group_pictures(dataset.readable, lambda picture: picture.sha256)
    near_copies = group_pictures(dataset.readable, lambda picture: picture.duplicate_id)
    groups = group_pictures((p for p in dataset.pictures if p.group is not None), lambda picture: picture.group)
    return Audit(
        dataset=str(dataset.folder),
        files=len(dataset.readable) + len(dataset.unreadable),
        cut_from=dataset.photos,
        parts={part: len(dataset.part(part)) for part in PARTS},
        unlabelled=sum(picture.sku is None for picture in dataset.pictures),
        class_sizes=dict(Counter(p.sku for p in dataset.pictures if p.sku is not None)),
        filtered_skus=list(dataset.filtered),
        unreadable=[Finding(file=name(path), reason=reason) for path, reason in dataset.unreadable],
        skipped=[Finding(file=name(path), reason=reason) for path, reason in dataset.skipped],
        duplicates_within_parts=named(group_pictures(dataset.readable, lambda picture: (picture.sha256, picture.part))),
        duplicates_across_parts=named(_inconsistent(copies, lambda picture: picture.part)),
        near_duplicates=named(_inconsistent(near_copies, lambda picture: picture.sha256)),
        under_two_skus=named(_inconsistent(near_copies, lambda picture: picture.sku)),
        groups_across_parts=[str(crops[0].group) for crops in _inconsistent(groups, lambda picture: picture.part)],
    )


def summarise(audit: Audit, *, examples: int = 3) -> list[tuple[str, list[str]]]:
    """Return an overview and a sentence for each kind of finding, each with up to `examples` examples."""
    sizes = sorted(audit["class_sizes"].values())
    parts = ", ".join(f"{count:,} {part}" for part, count in audit["parts"].items() if count)
    photos = audit.get("cut_from")
    overview = f"{audit['files']:,} {f'boxes on {photos:,} photos' if photos else 'files'}: {parts}"
    if sizes:
        overview += f"; {len(sizes):,} SKUs of {sizes[0]} to {sizes[-1]} pictures, median {sizes[len(sizes) // 2]}"
    if audit["unlabelled"]:
        overview += f"; {audit['unlabelled']:,} pictures with no label"
    findings = {
        "Unreadable, and skipped": [f"{each['file']}: {each['reason']}" for each in audit["unreadable"]],
        "Not read": [f"{each['file']}: {each['reason']}" for each in audit["skipped"]],
        "SKUs left out for their size": audit["filtered_skus"],
        "Files that a part holds more than once, used once": _format_sets(audit["duplicates_within_parts"]),
        "Files in more than one part": _format_sets(audit["duplicates_across_parts"]),
        "Sets of near-duplicates": _format_sets(audit["near_duplicates"]),
        "Pictures under two SKUs": _format_sets(audit["under_two_skus"]),
        "Photos with crops in more than one part": audit["groups_across_parts"],
    }
    lines = [(f"{what}: {len(found):,}.", found[:examples]) for what, found in findings.items() if found]
    return [(f"{overview}.", []), *lines]


def _inconsistent(sets: Iterable[list[Picture]], value: Callable[[Picture], str | None]) -> Iterator[list[Picture]]:
    """Return the sets whose pictures disagree on `value`, None aside."""
    return (pictures for pictures in sets if len(set(map(value, pictures)) - {None}) > 1)


def _format_sets(sets: list[list[str]]) -> list[str]:
    return [" = ".join([*files[:3], "…"] if len(files) > 3 else files) for files in sets]
