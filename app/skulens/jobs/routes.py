"""The routes that submit, list, cancel, retry and delete jobs, and that download their outputs."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import partial, reduce, wraps
from operator import or_
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import Field, create_model

from skulens.core.paging import Page
from skulens.core.problems import Forbidden
from skulens.jobs import service
from skulens.jobs.kinds import JobKind
from skulens.jobs.schemas import Job, JobQuery, JobSummary, Output
from skulens.jobs.submission import Order, submit, submit_with_file
from skulens.jobs.waiting import Wait
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.downloads import ZIP, download, file_responses
from skulens.web.guard import guarded_router
from skulens.web.receipts import ONCE, IdempotencyKey
from skulens.web.state import CurrentCaller, Db, Files

router = guarded_router(Role.OPERATOR, tag="jobs")


def awaits_job(route: Callable[..., Job]) -> Callable[..., Awaitable[Job]]:
    """Make a route's function that returns a job honour `Prefer: wait`. The route's status stays the same."""

    @raises("404 job_not_found")  # it may be deleted during the wait
    @wraps(route)
    async def waiting(*, request: Request, wait: Wait, **arguments: Any) -> Job:
        job = await run_in_threadpool(route, **arguments)
        read = partial(service.get_job, request.app.state.database, job_id=job.id)
        return await wait.until_finished(request.app.state.job_waiters, job, read)

    signature = inspect.signature(route)  # FastAPI fills the parameters of both functions
    added = [
        inspect.Parameter("request", inspect.Parameter.KEYWORD_ONLY, annotation=Request),
        inspect.Parameter("wait", inspect.Parameter.KEYWORD_ONLY, annotation=Wait),
    ]
    vars(waiting)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *added])
    return waiting


def submission_router(all_kinds: Sequence[JobKind]) -> APIRouter:
    """Return a router with `POST /v1/jobs`, whose body is the request of any `submittable` kind."""
    kinds = {kind.name: kind for kind in all_kinds if kind.submittable}
    submitters = guarded_router(min((kind.role for kind in kinds.values()), key=list(Role).index), tag="jobs")
    body: Any = Annotated[reduce(or_, map(_with_kind_field, kinds.values())), Field(discriminator="kind")]

    @submitters.post("/jobs", status_code=202)
    @raises("403 forbidden", "404 dataset_not_found", "404 model_not_found", "404 weights_not_found", "404 file_lost")
    @raises("409 job_under_way", "409 too_many_jobs", "409 too_many_models", "422 invalid_setting")
    @raises("422 model_not_trainable", "422 wrong_task", "422 no_labels", "422 no_boxes", "422 no_queries")
    @raises("422 too_few_images", "422 too_few_photos", "422 too_few_skus")
    @awaits_job
    def submit_job(body: body, db: Db, files: Files, caller: CurrentCaller, key: IdempotencyKey = None) -> Job:
        """Queue a job of the kind that `kind` names. A field that is left out has its default."""
        order = Order(kinds[body.kind], body, caller, key)
        if not caller.role.includes(order.kind.role):
            detail = f"This needs a key with the {order.kind.role} role; yours has the {caller.role} role."
            raise Forbidden("forbidden", detail)
        order.request.check(files)
        with order.request.make_upload(db) as upload:
            return submit_with_file(db, files, order, upload) if upload else submit(db, order)

    return submitters


def _with_kind_field(kind: JobKind) -> Any:
    """Return a kind's request with the field `kind`, which tells the bodies apart and is no parameter of the job."""
    name: Any = Literal[kind.name], Field(exclude=True)
    return create_model(kind.request.__name__, __base__=kind.request, __doc__=kind.request.__doc__, kind=name)


@raises("404 job_not_found")
def _own_job_id(id: str, db: Db, caller: CurrentCaller) -> str:
    """Return the id in the path, if the caller may see that job."""
    service.require_own(db, caller, job_id=id)
    return id


OwnJob = Annotated[str, Depends(_own_job_id)]


@router.get("/jobs")
def list_jobs(query: Annotated[JobQuery, Query()], db: Db, caller: CurrentCaller) -> Page[JobSummary]:
    """List jobs, newest first. An operator sees only those that were submitted with the same key."""
    return service.list_jobs(db, caller, query=query)


@router.get("/jobs/{id}")
@awaits_job
def get_job(id: OwnJob, db: Db) -> Job:
    """Return a job, with its progress and any result."""
    return service.get_job(db, job_id=id)


@router.get("/jobs/{id}/log", response_class=PlainTextResponse)
def get_job_log(id: OwnJob, db: Db) -> Response:
    """Return the newest lines of a job's log, as plain text."""
    return PlainTextResponse(service.read_log(db, job_id=id), headers={"X-Content-Type-Options": "nosniff"})


def _add_download(output: Output, filename: str, media_type: str, description: str) -> None:
    """Add the route from which one kind of output is fetched."""

    @raises("404 output_not_found", "404 file_lost")
    def get_output(id: OwnJob, db: Db, files: Files) -> Response:
        stored = files.stream(service.output_file(db, job_id=id, output=output))
        return download(*stored, filename=f"{id}-{filename}", media_type=media_type)

    path, name, responses = f"/jobs/{{id}}/{output}", f"get_job_{output}", file_responses(media_type)
    router.get(path, name=name, description=description, responses=responses, response_class=Response)(get_output)


_REPORT_HELP = "One self-contained page, from a job that trained or evaluated."
_add_download(Output.REPORT, "report.html", "text/html", _REPORT_HELP)
_add_download(Output.INDEX, "index.zip", ZIP, "The FAISS index that a job exported, with its SKU table.")
_add_download(Output.PROBLEMS, "problems.csv", "text/csv", "All that an import left out.")
_add_download(Output.CHANGES, "changes.csv", "text/csv", "All that a dry run of an import would change.")
_add_download(Output.EXPORT, "catalogue.zip", ZIP, "The catalogue that a job exported.")


@router.post("/jobs/{id}/cancel", status_code=202, dependencies=[ONCE])
@awaits_job
def cancel_job(id: OwnJob, db: Db) -> Job:
    """Cancel a job. A queued one ends at once, a running one shortly, and a finished one stays as it is."""
    return service.cancel_job(db, job_id=id)


@router.post("/jobs/{id}/retry", status_code=202, dependencies=[ONCE])
@raises("409 job_not_retryable")
@awaits_job
def retry_job(id: OwnJob, db: Db) -> Job:
    """Queue a failed or cancelled job again, under the same id. Training goes on from its checkpoint."""
    return service.retry_job(db, job_id=id)


@router.delete("/jobs/{id}", status_code=204)
@raises("409 job_under_way")
def delete_job(id: OwnJob, db: Db, files: Files) -> None:
    """Delete a job that has ended, with its log, outputs and checkpoint. A model or dataset that it made stays."""
    service.delete_job(db, files, job_id=id)
