"""What was found in a dataset, as data for people and programs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NotRequired, TypedDict

from skulens_training.embedding.data.dataset import Dataset, group_pictures
from skulens_training.embedding.data.folders import PARTS, Picture

_MAX_UNLABELLED = 1_000  # that are named


class Finding(TypedDict):
    """A file that was not used, and why."""

    file: str
    reason: str


class LabelFindings(TypedDict):
    """How many pictures each SKU has, and the SKUs that cannot be both trained on and scored."""

    class_sizes: dict[str, int]
    single_picture_skus: list[str]
    held_out_skus: list[str]  # that have no picture in `train`


class Audit(LabelFindings):
    """The findings in a dataset. Paths are relative to its folder, and each inner list is a set of like files."""

    dataset: str
    files: int  # or the boxes, if it has those
    cut_from: NotRequired[int]  # the photos that the boxes are on
    parts: dict[str, int]
    unlabelled: int
    unlabelled_files: list[str]  # the first of them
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
    unlabelled = [picture for picture in dataset.pictures if picture.sku is None]
    return Audit(
        dataset=str(dataset.folder),
        files=len(dataset.readable) + len(dataset.unreadable),
        cut_from=dataset.photos,
        parts={part: len(dataset.part(part)) for part in PARTS},
        unlabelled=len(unlabelled),
        **audit_labels((picture.sku, picture.part) for picture in dataset.pictures),
        unlabelled_files=[name(picture.path) for picture in unlabelled[:_MAX_UNLABELLED]],
        filtered_skus=list(dataset.filtered),
        unreadable=[Finding(file=name(path), reason=reason) for path, reason in dataset.unreadable],
        skipped=[Finding(file=name(path), reason=reason) for path, reason in dataset.skipped],
        duplicates_within_parts=named(group_pictures(dataset.readable, lambda picture: (picture.sha256, picture.part))),
        duplicates_across_parts=named(_inconsistent(copies, lambda picture: picture.part)),
        near_duplicates=named(_inconsistent(near_copies, lambda picture: picture.sha256)),
        under_two_skus=named(_inconsistent(near_copies, lambda picture: picture.sku)),
        groups_across_parts=[str(crops[0].group) for crops in _inconsistent(groups, lambda picture: picture.part)],
    )


def audit_labels(labels: Iterable[tuple[str | None, str]]) -> LabelFindings:
    """Return the findings about SKUs, given each picture's SKU and part."""
    sizes, trained = Counter[str](), set[str]()
    for sku, part in labels:
        if sku is not None:
            sizes[sku] += 1
            trained.update([sku] * (part == "train"))
    singles = sorted(sku for sku in trained if sizes[sku] == 1)
    return LabelFindings(
        class_sizes=dict(sizes), single_picture_skus=singles, held_out_skus=sorted(sizes.keys() - trained)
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
        "SKUs with only one picture, which cannot be scored": audit.get("single_picture_skus", []),
        "SKUs with no training picture, which are neither trained on nor scored": audit.get("held_out_skus", []),
        "Files that a part holds more than once, used once": _format_sets(audit["duplicates_within_parts"]),
        "Files in more than one part": _format_sets(audit["duplicates_across_parts"]),
        "Sets of near-duplicates": _format_sets(audit["near_duplicates"]),
        "Pictures under two SKUs": _format_sets(audit["under_two_skus"]),
        "Photos with crops in more than one part": audit["groups_across_parts"],
    }
    lines = [(f"{what}: {len(found):,}.", found[:examples]) for what, found in findings.items() if found]
    if audit.get("unlabelled_files"):  # an earlier release's result has neither these nor the SKUs above
        sentence = f"Pictures with no label, which only self-supervised methods learn from: {audit['unlabelled']:,}."
        lines.append((sentence, audit["unlabelled_files"][:examples]))
    return [(f"{overview}.", []), *lines]


def _inconsistent(sets: Iterable[list[Picture]], value: Callable[[Picture], str | None]) -> Iterator[list[Picture]]:
    """Return the sets whose pictures disagree on `value`, None aside."""
    return (pictures for pictures in sets if len(set(map(value, pictures)) - {None}) > 1)


def _format_sets(sets: list[list[str]]) -> list[str]:
    return [" = ".join([*files[:3], "…"] if len(files) > 3 else files) for files in sets]
