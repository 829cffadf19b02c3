"""The route that submits a job by the name of its kind, and the routes for weights to start from."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field, create_model

from skulens.core import limits
from skulens.core.problems import Forbidden
from skulens.datasets.schemas import CATALOGUE
from skulens.datasets.service import catalogue_snapshot
from skulens.experiments import weights
from skulens.experiments.schemas import Weights, WeightsForm
from skulens.jobs.kinds import JobKind
from skulens.jobs.routes import IdempotencyKey
from skulens.jobs.schemas import Job
from skulens.jobs.submission import Order, submit, submit_with_file
from skulens.web.callers import Role
from skulens.web.guard import guarded_router
from skulens.web.state import CurrentCaller, Db, Files
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.ADMIN, tag="jobs", max_bytes=limits.MODEL_BYTES)


def submission_router(all_kinds: Sequence[JobKind]) -> APIRouter:
    """Return a router with `POST /v1/jobs`, whose body is the request of any kind that is submitted by its name."""
    kinds = {kind.name: kind for kind in all_kinds if kind.by_name}
    submitters = guarded_router(min((kind.role for kind in kinds.values()), key=list(Role).index), tag="jobs")
    body: Any = Annotated[reduce(or_, map(_with_kind_field, kinds.values())), Field(discriminator="kind")]

    @submitters.post("/jobs", status_code=202)
    def submit_job(body: body, db: Db, files: Files, caller: CurrentCaller, key: IdempotencyKey = None) -> Job:
        """Train, evaluate, sweep, improve or calibrate. A setting that is left out has the trainer's default."""
        order = Order(kinds[body.kind], body, caller, key)
        if not caller.role.includes(order.kind.role):
            detail = f"This needs a key with the {order.kind.role} role; yours has the {caller.role} role."
            raise Forbidden("forbidden", detail)
        order.request.check(files)
        if CATALOGUE not in order.request.datasets():
            return submit(db, order)
        with catalogue_snapshot(db) as snapshot:
            return submit_with_file(db, files, order, snapshot)

    return submitters


def _with_kind_field(kind: JobKind) -> Any:
    """Return a kind's request with the field `kind`, which tells the bodies apart and is no parameter of the job."""
    name: Any = Literal[kind.name], Field(exclude=True)
    return create_model(kind.request.__name__, __base__=kind.request, __doc__=kind.request.__doc__, kind=name)


@router.post("/weights", status_code=201)
def add_weights(form: Annotated[WeightsForm, MULTIPART], files: Files) -> Weights:
    """Store a backbone's weights for a job to start from. Nothing in the file is ever run."""
    return Weights(id=weights.add_weights(files, file=form.file.file, filename=form.file.filename or ""))


@router.delete("/weights/{id}", status_code=204)
def delete_weights(id: str, files: Files) -> None:
    """Delete uploaded weights."""
    weights.delete_weights(files, weights_id=id)
