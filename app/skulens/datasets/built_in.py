"""The datasets that need no upload, `catalogue` and `scans`, and the snapshot by which a job reads them.

A snapshot has a line of JSON for each picture. A reference is a list: [its picture's SHA-256, SKU, group]. A confirmed
photo is an object with the fields of `ConfirmedPhoto`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import surviving
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database
from skulens.datasets.schemas import CATALOGUE, SCANS, DatasetSummary
from skulens.matching.matcher import Status
from skulens.scans.dataset import ConfirmedPhoto, confirmed_photos, count_confirmed
from skulens.scans.tables import ItemRow, ScanRow
from skulens.storage import picture_name

Lines = Callable[[Session], Iterable[Any]]

_REFERENCES = select(ReferenceRow.sha256, SkuRow.code, ReferenceRow.group).join(SkuRow)


class Snapshot(NamedTuple):
    """What a job was given of the catalogue and of the scans."""

    references: list[list[Any]]
    photos: list[ConfirmedPhoto]


def catalogue_summary(session: Session) -> DatasetSummary:
    """Return the size of the dataset `catalogue`."""
    pictures, skus = session.execute(select(func.count(), func.count(distinct(ReferenceRow.sku_id)))).one()
    return DatasetSummary(name=CATALOGUE, pictures=pictures, skus=skus, boxes=0, created_at=None)


def scans_summary(session: Session) -> DatasetSummary:
    """Return the size of the dataset `scans`."""
    photos, boxes = count_confirmed(session)
    labelled = ScanRow.confirmed_at.is_not(None) & (ItemRow.corrected | (ItemRow.status == Status.MATCH))
    items = select(func.count(distinct(SkuRow.id))).join_from(ItemRow, ScanRow).where(labelled)
    skus = session.execute(items.join(SkuRow, SkuRow.id == surviving(ItemRow.sku_id))).scalar_one()
    return DatasetSummary(name=SCANS, pictures=photos, skus=skus, boxes=boxes, created_at=None)


def all_references(session: Session) -> Iterator[list[Any]]:
    """Yield a snapshot's line for each reference. The hash is enough, as a picture outlives its reference."""
    return map(list, session.execute(_REFERENCES.order_by(ReferenceRow.id).execution_options(yield_per=10_000)))


def sampled_references(session: Session) -> Iterator[list[Any]]:
    """Yield the lines of as many references as shelves are composed of. No SKU gives a second before each has one."""
    turn = func.row_number().over(partition_by=ReferenceRow.sku_id, order_by=ReferenceRow.sha256)
    return map(list, session.execute(_REFERENCES.order_by(turn, ReferenceRow.sha256).limit(limits.COMPOSED_PICTURES)))


def scanned_photos(session: Session) -> Iterator[dict[str, Any]]:
    """Yield a snapshot's line for each photo of a confirmed scan."""
    return (photo._asdict() for photo in confirmed_photos(session))


BUILT_IN = {CATALOGUE: catalogue_summary, SCANS: scans_summary}
LINES: dict[str, Lines] = {CATALOGUE: all_references, SCANS: scanned_photos}


@contextmanager
def take_snapshot(db: Database, *sources: Lines) -> Iterator[IO[bytes]]:
    """Write the lines of `sources`, all as of one moment, to a temporary file, and yield it."""
    with TemporaryFile() as file:
        with db.read() as session:
            file.writelines(json.dumps(line).encode() + b"\n" for lines in sources for line in lines(session))
        yield file


def read_snapshot(snapshot: bytes) -> Snapshot:
    """Return the content of a snapshot."""
    lines = [json.loads(line) for line in snapshot.splitlines()]
    photos = [ConfirmedPhoto(**line) for line in lines if isinstance(line, dict)]
    return Snapshot([line for line in lines if isinstance(line, list)], photos)


def pictures_in_snapshot(snapshot: bytes) -> list[str]:
    """Return the references' pictures that a snapshot names. A damaged one gives those that are legible.

    A scan's photo is not among them, because it goes when its scan is deleted.
    """
    return [picture_name(sha256.decode()) for sha256 in re.findall(rb'(?m)^\["([0-9a-f]{64})"', snapshot)]
