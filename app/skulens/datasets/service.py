"""Reading and deleting datasets.

An upload that an earlier release let a user call `scans` keeps that name, and hides the built-in dataset.
"""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict, NotFound
from skulens.datasets.built_in import BUILT_IN, catalogue_summary, scans_summary
from skulens.datasets.schemas import CATALOGUE, SCANS, Dataset, DatasetSummary
from skulens.datasets.tables import DatasetRow
from skulens.jobs.submission import refuse_if_used
from skulens.storage import FileStore


def check_room(session: Session, name: str) -> None:
    """Raise `Conflict` if the name is taken, or there are too many datasets."""
    if name in BUILT_IN or find_dataset(session, name):
        raise Conflict("dataset_exists", f"There is already a dataset {name!r}. Choose another name.")
    if count_rows(session, select(DatasetRow.id)) >= limits.DATASETS:
        raise Conflict("too_many_datasets", f"There are {limits.DATASETS:,} datasets already. Delete some first.")


def list_datasets(db: Database, *, paging: Paging) -> Page[DatasetSummary]:
    """Return one page of the datasets. The catalogue comes first, and then the scans if any is confirmed."""
    with db.read() as session:
        first, scans = [catalogue_summary(session)], scans_summary(session)
        if scans.pictures and is_built_in(session, SCANS):
            first.append(scans)
        query = select(DatasetRow)
        return paginate(session, query, paging, by=DatasetRow.id, show=DatasetSummary.from_row, first=first)


def get_dataset(db: Database, *, name: str) -> Dataset:
    """Return a dataset with its audit."""
    with db.read() as session:
        if is_built_in(session, name):
            return Dataset(**dict(BUILT_IN[name](session)), audit=None)
        return Dataset.from_row(require_dataset(session, name))


def delete_dataset(db: Database, files: FileStore, *, name: str) -> None:
    """Delete an uploaded dataset and its ZIP. Raise `Conflict` if it is built in, or a job is using it."""
    files.check()  # or its ZIP would stay, with no row to name it
    with db.write(exclusive=True) as session:
        if is_built_in(session, name):
            content = "the current references" if name == CATALOGUE else "the confirmed scans"
            raise Conflict("dataset_built_in", f"The dataset {name} is {content}, and cannot be deleted.")
        row = require_dataset(session, name)
        refuse_if_used(session, dataset=name)
        session.delete(row)
    files.delete(row.file)


def is_built_in(session: Session, name: str) -> bool:
    """Return whether a name stands for a dataset that needs no upload."""
    return name in BUILT_IN and find_dataset(session, name) is None


def summary_of(session: Session, name: str) -> DatasetSummary:
    """Return the summary of any dataset, or raise `NotFound`."""
    if is_built_in(session, name):
        return BUILT_IN[name](session)
    return DatasetSummary.from_row(require_dataset(session, name))


def uploads_with_boxes(session: Session) -> list[DatasetRow]:
    """Return the rows of the uploaded datasets that have boxes, oldest first."""
    return list(session.scalars(select(DatasetRow).where(DatasetRow.boxes > 0).order_by(DatasetRow.id)))


def find_dataset(session: Session, name: str) -> DatasetRow | None:
    """Return the row of the uploaded dataset with this name, or None."""
    return session.scalar(select(DatasetRow).where(DatasetRow.name == name))


def require_dataset(session: Session, name: str) -> DatasetRow:
    """Return an uploaded dataset's row, or raise `NotFound`."""
    if row := find_dataset(session, name):
        return row
    raise NotFound("dataset_not_found", f"There is no dataset {name!r}. An upload is one once its job has succeeded.")
