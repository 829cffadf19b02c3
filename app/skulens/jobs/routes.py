"""The routes that list, cancel, retry and delete jobs, and that download their outputs."""

from typing import Annotated

from fastapi import Depends, Header, Query, Response
from fastapi.responses import PlainTextResponse

from skulens.core.paging import Page
from skulens.jobs import service
from skulens.jobs.schemas import Job, JobQuery, JobSummary, Output
from skulens.web.callers import Role
from skulens.web.downloads import ZIP, download, file_responses
from skulens.web.guard import guarded_router
from skulens.web.state import CurrentCaller, Db, Files

router = guarded_router(Role.OPERATOR, tag="jobs")


_KEY_HELP = "Any text of your own. Repeating a request with it gives the same job."
_KEY_HEADER = Header(alias="Idempotency-Key", pattern=r"^[ -~]{1,255}$", description=_KEY_HELP)
IdempotencyKey = Annotated[str | None, _KEY_HEADER]


def _own_job_id(id: str, db: Db, caller: CurrentCaller) -> str:
    """Return the id in the path, if the caller may see that job."""
    service.require_own(db, caller, job_id=id)
    return id


OwnJob = Annotated[str, Depends(_own_job_id)]


@router.get("/jobs")
def list_jobs(query: Annotated[JobQuery, Query()], db: Db, caller: CurrentCaller) -> Page[JobSummary]:
    """Lists jobs, newest first. An operator sees only those that were submitted with the same key."""
    return service.list_jobs(db, caller, query=query)


@router.get("/jobs/{id}")
def get_job(id: OwnJob, db: Db) -> Job:
    """Returns a job, with its progress and any result."""
    return service.get_job(db, job_id=id)


@router.get("/jobs/{id}/log", response_class=PlainTextResponse)
def get_job_log(id: OwnJob, db: Db) -> Response:
    """Returns the newest lines of a job's log, as plain text."""
    return PlainTextResponse(service.read_log(db, job_id=id), headers={"X-Content-Type-Options": "nosniff"})


def _add_download(output: Output, filename: str, media_type: str, description: str) -> None:
    """Add the route from which one kind of output is fetched."""

    def get_output(id: OwnJob, db: Db, files: Files) -> Response:
        stored = files.stream(service.output_file(db, job_id=id, output=output))
        return download(*stored, filename=f"{id}-{filename}", media_type=media_type)

    path, name, responses = f"/jobs/{{id}}/{output}", f"get_job_{output}", file_responses(media_type)
    router.get(path, name=name, description=description, responses=responses, response_class=Response)(get_output)


_REPORT_HELP = "One self-contained page, from a job that trained or evaluated."
_add_download(Output.REPORT, "report.html", "text/html", _REPORT_HELP)
_add_download(Output.INDEX, "index.zip", ZIP, "The FAISS index that a job exported, with its SKU table.")
_add_download(Output.PROBLEMS, "problems.csv", "text/csv", "All that an import left out.")
_add_download(Output.EXPORT, "catalogue.zip", ZIP, "The catalogue that a job exported.")


@router.post("/jobs/{id}/cancel", status_code=202)
def cancel_job(id: OwnJob, db: Db) -> Job:
    """Cancels a job. A queued one ends at once, a running one shortly, and a finished one stays as it is."""
    return service.cancel_job(db, job_id=id)


@router.post("/jobs/{id}/retry", status_code=202)
def retry_job(id: OwnJob, db: Db) -> Job:
    """Queues a failed or cancelled job again, under the same id. Training goes on from its checkpoint."""
    return service.retry_job(db, job_id=id)


@router.delete("/jobs/{id}", status_code=204)
def delete_job(id: OwnJob, db: Db, files: Files) -> None:
    """Deletes a job that has ended, with its log, outputs and checkpoint. A model or dataset that it made stays."""
    service.delete_job(db, files, job_id=id)
