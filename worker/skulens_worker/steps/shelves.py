"""What a detector learns from, laid out as the trainer reads it."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skulens.annotations import AnnotatedPhoto, read_annotations, write_coco
from skulens.datasets.schemas import CATALOGUE, SCANS
from skulens.datasets.service import find_dataset
from skulens.jobs.context import Context, JobFailed, Report, subrange
from skulens.storage.links import link_or_copy
from skulens_worker.steps.inputs import dataset_folder
from skulens_worker.steps.snapshots import fetch_scans, lay_out_catalogue, snapshot_of


class Shelves(NamedTuple):
    """The trainer's `data` or its `products`, and the datasets that they come from."""

    data: str | None
    products: str | None
    datasets: list[str]


def lay_out_shelves(context: Context, dataset: str | None, report: Report) -> Shelves:
    """Lay out the dataset that the job names, or else all that it was given when it was submitted."""
    uploads = list(context.job.datasets)
    if dataset in uploads:
        return Shelves(str(_unpacked(context, str(dataset), report)), None, uploads)
    snapshot = snapshot_of(context)
    if snapshot.references and not uploads:
        folder = Path("datasets", CATALOGUE)
        lay_out_catalogue(context, folder, report)
        return Shelves(None, str(folder), [CATALOGUE])

    folder, steps = Path("shelves"), len(uploads) + 1
    folder.mkdir()
    photos = fetch_scans(context, folder, subrange(report, 0, 1 / steps))
    datasets = [SCANS, *uploads] if photos else uploads
    for step, name in enumerate(uploads, 1):
        unpacked = _unpacked(context, name, subrange(report, step / steps, (step + 1) / steps))
        photos += _linked(unpacked, folder / str(step))
    if not photos:
        raise JobFailed("no_boxes", "The photos that this job was given have been deleted. Submit it again.")
    write_coco(folder, photos)
    return Shelves(str(folder), None, datasets)


def _unpacked(context: Context, name: str, report: Report) -> Path:
    """Unpack an uploaded set, and empty the photos that its audit could not decode, so that they are not read.

    Reading a set only opens the headers. If such a photo were deleted, its boxes could go to another of its name.
    """
    folder = dataset_folder(context, name, report)
    with context.db.read() as session:
        row = find_dataset(session, name)
        for finding in row.audit["unreadable"] if row else ():
            (folder / finding["file"]).write_bytes(b"")
    return folder


def _linked(dataset: Path, folder: Path) -> list[AnnotatedPhoto]:
    """Link a set's photos into a new folder, so that sets of either format become one, and return them there."""
    found, photos = read_annotations(dataset), []
    folder.mkdir()
    for number, photo in enumerate(found.photos if found else ()):
        link = folder / f"{number}{photo.path.suffix}"
        link_or_copy(photo.path.resolve(), link)
        photos.append(replace(photo, path=link))
    return photos
