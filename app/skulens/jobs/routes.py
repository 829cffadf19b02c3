from skulens.jobs import service
from skulens.jobs.schemas import Job
from skulens.paging import Page
from skulens.web.guard import Role, guarded_router
from skulens.web.state import Db, PageQuery

router = guarded_router(Role.ADMIN, tag="jobs")


@router.get("/jobs")
def list_jobs(paging: PageQuery, db: Db) -> Page[Job]:
    """Newest first."""
    return service.list_jobs(db, paging=paging)


@router.get("/jobs/{id}")
def get_job(id: str, db: Db) -> Job:
    return service.get_job(db, job_id=id)


@router.post("/jobs/{id}/cancel", status_code=202)
def cancel_job(id: str, db: Db) -> Job:
    return service.cancel_job(db, job_id=id)


@router.post("/jobs/{id}/retry", status_code=202)
def retry_job(id: str, db: Db) -> Job:
    """Queues a failed or cancelled job again, under the same id."""
    return service.retry_job(db, job_id=id)
