from typing import Annotated

from skulens.core import limits
from skulens.core.paging import Page
from skulens.datasets import service
from skulens.datasets.schemas import Dataset, DatasetForm, DatasetName, DatasetSummary
from skulens.jobs.routes import IdempotencyKey
from skulens.jobs.schemas import Job
from skulens.web.callers import Role
from skulens.web.guard import guarded_router
from skulens.web.state import Db, Files, PageQuery
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.ADMIN, tag="datasets", max_bytes=limits.DATASET_BYTES)


@router.post("/datasets", status_code=202)
def add_dataset(form: Annotated[DatasetForm, MULTIPART], db: Db, files: Files, key: IdempotencyKey = None) -> Job:
    """The job's result is the audit."""
    return service.add_dataset(db, files, name=form.name, file=form.file.file, idempotency_key=key)


@router.get("/datasets")
def list_datasets(paging: PageQuery, db: Db) -> Page[DatasetSummary]:
    return service.list_datasets(db, paging=paging)


@router.get("/datasets/{name}")
def get_dataset(name: DatasetName, db: Db) -> Dataset:
    return service.get_dataset(db, name=name)


@router.delete("/datasets/{name}", status_code=204)
def delete_dataset(name: DatasetName, db: Db, files: Files) -> None:
    """Models that were trained on it stay."""
    service.delete_dataset(db, files, name=name)
