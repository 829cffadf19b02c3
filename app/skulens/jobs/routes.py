from typing import Annotated

from fastapi import Depends, Header, Query, Response
from fastapi.responses import PlainTextResponse

from skulens.core.paging import Page
from skulens.jobs import service
from skulens.jobs.schemas import Job, JobSummary, Output
from skulens.jobs.service import JobQuery
from skulens.web.callers import Role
from skulens.web.downloads import ZIP, answers_with, download
from skulens.web.guard import guarded_router
from skulens.web.state import Db, Files, Who

router = guarded_router(Role.OPERATOR, tag="jobs")

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[ -~]{1,255}$",
        description="Any text of your own. Repeating a request with it gives the same job.",
    ),
]


def _own(id: str, db: Db, caller: Who) -> str:
    service.require_own(db, caller, job_id=id)
    return id


OwnJob = Annotated[str, Depends(_own)]


@router.get("/jobs")
def list_jobs(query: Annotated[JobQuery, Query()], db: Db, caller: Who) -> Page[JobSummary]:
    """Newest first. An operator sees only the key's own."""
    return service.list_jobs(db, caller, query=query)


@router.get("/jobs/{id}")
def get_job(id: OwnJob, db: Db) -> Job:
    return service.get_job(db, job_id=id)


@router.get("/jobs/{id}/log", response_class=PlainTextResponse)
def get_job_log(id: OwnJob, db: Db) -> Response:
    return PlainTextResponse(service.read_log(db, job_id=id), headers={"X-Content-Type-Options": "nosniff"})


@router.get("/jobs/{id}/report", response_class=Response, responses=answers_with("text/html"))
def get_job_report(id: OwnJob, db: Db, files: Files) -> Response:
    """One self-contained page, from a job that trained or evaluated."""
    stored = files.stream(service.output_file(db, job_id=id, output=Output.REPORT))
    return download(*stored, filename=f"{id}-report.html", media_type="text/html")


@router.get("/jobs/{id}/index", response_class=Response, responses=answers_with(ZIP))
def get_job_index(id: OwnJob, db: Db, files: Files) -> Response:
    """The FAISS index that a job exported, with its SKU table."""
    stored = files.stream(service.output_file(db, job_id=id, output=Output.INDEX))
    return download(*stored, filename=f"{id}-index.zip", media_type=ZIP)


@router.get("/jobs/{id}/problems", response_class=Response, responses=answers_with("text/csv"))
def get_job_problems(id: OwnJob, db: Db, files: Files) -> Response:
    """All that an import left out."""
    stored = files.stream(service.output_file(db, job_id=id, output=Output.PROBLEMS))
    return download(*stored, filename=f"{id}-problems.csv", media_type="text/csv")


@router.get("/jobs/{id}/export", response_class=Response, responses=answers_with(ZIP))
def get_job_export(id: OwnJob, db: Db, files: Files) -> Response:
    """The catalogue that a job exported."""
    stored = files.stream(service.output_file(db, job_id=id, output=Output.EXPORT))
    return download(*stored, filename=f"{id}-catalogue.zip", media_type=ZIP)


@router.post("/jobs/{id}/cancel", status_code=202)
def cancel_job(id: OwnJob, db: Db) -> Job:
    return service.cancel_job(db, job_id=id)


@router.post("/jobs/{id}/retry", status_code=202)
def retry_job(id: OwnJob, db: Db) -> Job:
    """Queues a failed or cancelled job again, under the same id. Training goes on from its checkpoint."""
    return service.retry_job(db, job_id=id)


@router.delete("/jobs/{id}", status_code=204)
def delete_job(id: OwnJob, db: Db, files: Files) -> None:
    """Deletes a job that has ended, with its log, outputs and checkpoint. A model or dataset that it made stays."""
    service.delete_job(db, files, job_id=id)
