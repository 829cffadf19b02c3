"""Laying out the built-in datasets as folders, from the snapshot that was taken when the job was submitted."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from skulens.annotations import AnnotatedPhoto, write_coco
from skulens.datasets.built_in import Snapshot, read_snapshot
from skulens.jobs.context import Context, JobFailed, Report
from skulens.storage import picture_name
from skulens_training.embedding.data.folders import LABELS
from skulens_worker.steps.prefetch import read_ahead

log = logging.getLogger(__name__)


def snapshot_of(context: Context) -> Snapshot:
    """Return what the job was given of the catalogue and of the scans."""
    return read_snapshot(context.files.read(context.job.upload) if context.job.upload else b"")


def lay_out_catalogue(context: Context, folder: Path, report: Report) -> None:
    """Lay out the references as a dataset. The trainer's audit reports any picture that is missing."""
    references = snapshot_of(context).references
    folder.mkdir(parents=True)
    lines = (json.dumps([picture_name(sha256), sku, group]) + "\n" for sha256, sku, group in references)
    (folder / LABELS).write_text("".join(lines), encoding="ascii")
    names = (picture_name(sha256) for sha256, _, _ in references)
    _fetch(context, {name: folder / name for name in names}, report, "Fetching the catalogue's pictures")


def lay_out_scans(context: Context, folder: Path, report: Report) -> None:
    """Lay out the confirmed scans as a COCO set."""
    photos = fetch_scans(context, folder, report)
    if not photos:
        raise JobFailed("no_boxes", "The confirmed scans that this job was given are gone. Submit it again.")
    write_coco(folder, photos)


def fetch_scans(context: Context, folder: Path, report: Report) -> list[AnnotatedPhoto]:
    """Put the photos of the confirmed scans into `folder`, and return those that are still in the store."""
    confirmed = {photo.file: photo for photo in snapshot_of(context).photos}
    paths = {file: folder / f"{Path(file).stem}.jpg" for file in confirmed}
    _fetch(context, paths, report, "Fetching the scans' photos")
    photos = [
        AnnotatedPhoto(
            path=paths[file],
            size=photo.size,
            boxes=np.array(photo.boxes, np.float32).reshape(-1, 4),
            labels=photo.skus,
            crowds=np.empty((0, 4), np.float32),
            part=None,
            group=photo.group,
        )
        for file, photo in confirmed.items()
        if paths[file].is_file()
    ]
    if len(photos) < len(confirmed):
        log.warning("Photos of scans that have since been deleted or lost: %d.", len(confirmed) - len(photos))
    return photos


def _fetch(context: Context, paths: Mapping[str, Path], report: Report, message: str) -> None:
    """Make each stored file readable at its path, unless it is missing or damaged."""

    def fetch(name: str) -> None:
        with suppress(FileNotFoundError):
            context.files.lend(name, paths[name])

    for done, _ in enumerate(read_ahead(fetch, list(paths), threads=16)):
        report(done / len(paths), message)
