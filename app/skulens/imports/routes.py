from typing import Annotated

from skulens.core import limits
from skulens.imports import service
from skulens.imports.schemas import ImportForm
from skulens.jobs.routes import IdempotencyKey
from skulens.jobs.schemas import Job
from skulens.web.callers import Role
from skulens.web.guard import guarded_router
from skulens.web.state import Db, Files, Who
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.OPERATOR, tag="imports", max_bytes=limits.DATASET_BYTES)


@router.post("/imports", status_code=202)
def start_import(
    form: Annotated[ImportForm, MULTIPART], db: Db, files: Files, caller: Who, key: IdempotencyKey = None
) -> Job:
    """Adds and updates SKUs, references and assortments, and deletes nothing. It is safe to repeat."""
    return service.start_import(db, files, caller, form, key=key)


@router.post("/exports", status_code=202)
def start_export(db: Db, caller: Who, key: IdempotencyKey = None) -> Job:
    """Packs the catalogue as a ZIP that imports back. Fetch it from `/v1/jobs/{id}/export`."""
    return service.start_export(db, caller, key=key)
