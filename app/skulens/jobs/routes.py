from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.responses import PlainTextResponse

from skulens.jobs import service
from skulens.jobs.schemas import Job, JobSummary, Output
from skulens.jobs.service import JobQuery
from skulens.paging import Page
from skulens.web.downloads import ZIP, answers_with, download
from skulens.web.guard import Role, guarded_router
from skulens.web.state import Db, Files

router = guarded_router(Role.ADMIN, tag="jobs")

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[ -~]{1,255}$",
        description="Any text of your own. Repeating a request with it gives the same job.",
    ),
]


@router.get("/jobs")
def list_jobs(query: Annotated[JobQuery, Query()], db: Db) -> Page[JobSummary]:
    """Newest first."""
    return service.list_jobs(db, query=query)


@router.get("/jobs/{id}")
def get_job(id: str, db: Db) -> Job:
    return service.get_job(db, job_id=id)


@router.get("/jobs/{id}/log", response_class=PlainTextResponse)
def get_job_log(id: str, db: Db) -> Response:
    return PlainTextResponse(service.read_log(db, job_id=id), headers={"X-Content-Type-Options": "nosniff"})


@router.get("/jobs/{id}/report", response_class=Response, responses=answers_with("text/html"))
def get_job_report(id: str, db: Db, files: Files) -> Response:
    """One self-contained page, from a job that trained or evaluated."""
    stored = files.stream(service.output_file(db, job_id=id, output=Output.REPORT))
    return download(*stored, filename=f"{id}-report.html", media_type="text/html")


@router.get("/jobs/{id}/index", response_class=Response, responses=answers_with(ZIP))
def get_job_index(id: str, db: Db, files: Files) -> Response:
    """The FAISS index that a job exported, with its SKU table."""
    stored = files.stream(service.output_file(db, job_id=id, output=Output.INDEX))
    return download(*stored, filename=f"{id}-index.zip", media_type=ZIP)


@router.post("/jobs/{id}/cancel", status_code=202)
def cancel_job(id: str, db: Db) -> Job:
    return service.cancel_job(db, job_id=id)


@router.post("/jobs/{id}/retry", status_code=202)
def retry_job(id: str, db: Db) -> Job:
    """Queues a failed or cancelled job again, under the same id. Training goes on from its checkpoint."""
    return service.retry_job(db, job_id=id)


@router.delete("/jobs/{id}", status_code=204)
def delete_job(id: str, db: Db, files: Files) -> None:
    """Deletes a job that has ended, with its log, outputs and checkpoint. A model or dataset that it made stays."""
    service.delete_job(db, files, job_id=id)
