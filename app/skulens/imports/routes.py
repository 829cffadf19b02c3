"""The routes that start an import or an export."""

from typing import Annotated

from skulens.core import limits
from skulens.imports.jobs import EXPORT_CATALOGUE, IMPORT, Import
from skulens.imports.schemas import ImportForm
from skulens.jobs.kinds import JobRequest
from skulens.jobs.routes import awaits_job
from skulens.jobs.schemas import Job
from skulens.jobs.submission import Order, submit, submit_with_file
from skulens.web.declarations import raises
from skulens.web.guard import guarded_router
from skulens.web.receipts import IdempotencyKey
from skulens.web.state import CurrentCaller, Db, Files
from skulens.web.uploads import MULTIPART

importers = guarded_router(IMPORT.role, tag="imports", max_bytes=limits.DATASET_BYTES)
exporters = guarded_router(EXPORT_CATALOGUE.role, tag="imports")


@importers.post("/imports", status_code=202)
@raises("409 too_many_jobs", "422 broken_zip", "422 nothing_imported")
@awaits_job
def start_import(
    form: Annotated[ImportForm, MULTIPART], db: Db, files: Files, caller: CurrentCaller, key: IdempotencyKey = None
) -> Job:
    """Add and update SKUs, references and assortments, and delete nothing. It is safe to repeat."""
    return submit_with_file(db, files, Order(IMPORT, Import.from_form(form), caller, key), form.file.file)


@exporters.post("/exports", status_code=202)
@raises("409 too_many_jobs")
@awaits_job
def start_export(db: Db, caller: CurrentCaller, key: IdempotencyKey = None) -> Job:
    """Pack the catalogue as a ZIP that imports back. Fetch it from `/v1/jobs/{id}/export`."""
    return submit(db, Order(EXPORT_CATALOGUE, JobRequest(), caller, key))
