"""The routes under `/v1/datasets`."""

from typing import Annotated

from skulens.core import limits
from skulens.core.archives import require_zip
from skulens.core.paging import Page
from skulens.datasets import service
from skulens.datasets.jobs import ADD_DATASET, AddDataset
from skulens.datasets.schemas import Dataset, DatasetForm, DatasetName, DatasetSummary
from skulens.jobs.routes import awaits_job
from skulens.jobs.schemas import Job
from skulens.jobs.submission import Order, submit_with_file
from skulens.storage import content_hash
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.guard import guarded_router
from skulens.web.receipts import IdempotencyKey
from skulens.web.state import CurrentCaller, Db, Files, PageQuery
from skulens.web.uploads import MULTIPART

uploaders = guarded_router(ADD_DATASET.role, tag="datasets", max_bytes=limits.DATASET_BYTES)
router = guarded_router(Role.ADMIN, tag="datasets")


@uploaders.post("/datasets", status_code=202)
@raises("409 dataset_exists", "409 too_many_datasets", "409 job_under_way", "409 too_many_jobs", "422 broken_zip")
@awaits_job
def add_dataset(
    form: Annotated[DatasetForm, MULTIPART], db: Db, files: Files, caller: CurrentCaller, key: IdempotencyKey = None
) -> Job:
    """Upload a dataset. A job audits it, and the job's result is the audit."""
    require_zip(form.file.file)
    request = AddDataset(name=form.name, sha256=content_hash(form.file.file))
    return submit_with_file(db, files, Order(ADD_DATASET, request, caller, key), form.file.file)


@router.get("/datasets")
def list_datasets(paging: PageQuery, db: Db) -> Page[DatasetSummary]:
    """List datasets: `catalogue`, then `scans` unless it is empty, and then the uploads, oldest first."""
    return service.list_datasets(db, paging=paging)


@router.get("/datasets/{name}")
@raises("404 dataset_not_found")
def get_dataset(name: DatasetName, db: Db) -> Dataset:
    """Get a dataset with its audit."""
    return service.get_dataset(db, name=name)


@router.delete("/datasets/{name}", status_code=204)
@raises("404 dataset_not_found", "409 dataset_built_in", "409 dataset_in_use")
def delete_dataset(name: DatasetName, db: Db, files: Files) -> None:
    """Delete a dataset. Models that were trained on it stay."""
    service.delete_dataset(db, files, name=name)
