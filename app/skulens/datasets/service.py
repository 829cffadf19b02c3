"""Reading and deleting datasets, and the snapshot by which a job reads the catalogue as one."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict, NotFound
from skulens.datasets.schemas import CATALOGUE, Dataset, DatasetSummary
from skulens.datasets.tables import DatasetRow
from skulens.jobs.submission import refuse_if_used
from skulens.storage import FileStore, picture_name


def check_room(session: Session, name: str) -> None:
    """Raise `Conflict` if the name is taken, or there are too many datasets."""
    if name == CATALOGUE or find_dataset(session, name):
        raise Conflict("dataset_exists", f"There is already a dataset {name!r}. Choose another name.")
    if count_rows(session, select(DatasetRow.id)) >= limits.DATASETS:
        raise Conflict("too_many_datasets", f"There are {limits.DATASETS:,} datasets already. Delete some first.")


def list_datasets(db: Database, *, paging: Paging) -> Page[DatasetSummary]:
    """Return one page of the datasets. The catalogue heads the first page."""
    with db.read() as session:
        catalogue = _catalogue(session)
        query = select(DatasetRow)
        return paginate(session, query, paging, by=DatasetRow.id, show=DatasetSummary.from_row, first=catalogue)


def get_dataset(db: Database, *, name: str) -> Dataset:
    """Return a dataset with its audit."""
    with db.read() as session:
        if name == CATALOGUE:
            return Dataset(**dict(_catalogue(session)), audit=None)
        return Dataset.from_row(require_dataset(session, name))


def delete_dataset(db: Database, files: FileStore, *, name: str) -> None:
    """Delete an uploaded dataset and its ZIP. Raise `Conflict` if a job is using it."""
    if name == CATALOGUE:
        raise Conflict("dataset_built_in", "The dataset catalogue is the current references, and cannot be deleted.")
    files.check()  # or its ZIP would stay, with no row to name it
    with db.write(exclusive=True) as session:
        row = require_dataset(session, name)
        refuse_if_used(session, dataset=name)
        session.delete(row)
    files.delete(row.file)


def summary_of(session: Session, name: str) -> DatasetSummary:
    """Return the summary of an uploaded dataset or of the catalogue, or raise `NotFound`."""
    return _catalogue(session) if name == CATALOGUE else DatasetSummary.from_row(require_dataset(session, name))


@contextmanager
def catalogue_snapshot(db: Database) -> Iterator[IO[bytes]]:
    """Write the catalogue's references to a temporary file, and yield it.

    Each line is JSON: [the picture's SHA-256, SKU, group]. The hash is enough, as a picture outlives its reference.
    """
    references = select(ReferenceRow.sha256, SkuRow.code, ReferenceRow.group).join(SkuRow).order_by(ReferenceRow.id)
    with TemporaryFile() as file:
        with db.read() as session:
            rows = session.execute(references.execution_options(yield_per=10_000))
            file.writelines(json.dumps(list(row)).encode() + b"\n" for row in rows)
        yield file


def pictures_in_snapshot(snapshot: bytes) -> list[str]:
    """Return the stored files that a snapshot of the catalogue names. A damaged one gives those that are legible."""
    return [picture_name(sha256.decode()) for sha256 in re.findall(rb'(?m)^\["([0-9a-f]{64})"', snapshot)]


def find_dataset(session: Session, name: str) -> DatasetRow | None:
    """Return the row of the uploaded dataset with this name, or None."""
    return session.scalar(select(DatasetRow).where(DatasetRow.name == name))


def require_dataset(session: Session, name: str) -> DatasetRow:
    """Return an uploaded dataset's row, or raise `NotFound`."""
    if row := find_dataset(session, name):
        return row
    raise NotFound("dataset_not_found", f"There is no dataset {name!r}. An upload is one once its job has succeeded.")


def _catalogue(session: Session) -> DatasetSummary:
    pictures, skus = session.execute(select(func.count(), func.count(distinct(ReferenceRow.sku_id)))).one()
    return DatasetSummary(name=CATALOGUE, pictures=pictures, skus=skus, created_at=None)
