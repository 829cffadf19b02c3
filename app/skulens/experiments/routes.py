from typing import Annotated

from skulens.core import limits
from skulens.experiments import service, weights
from skulens.experiments.schemas import Experiment, Weights, WeightsForm
from skulens.jobs.routes import IdempotencyKey
from skulens.jobs.schemas import Job
from skulens.web.callers import Role
from skulens.web.guard import guarded_router
from skulens.web.state import Db, Files
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.ADMIN, tag="jobs")
uploaders = guarded_router(Role.ADMIN, tag="jobs", max_bytes=limits.MODEL_BYTES)


@router.post("/jobs", status_code=202)
def submit_job(body: Experiment, db: Db, files: Files, key: IdempotencyKey = None) -> Job:
    """Trains, evaluates, sweeps, improves or calibrates. A setting that is left out has the trainer's default."""
    return service.submit_experiment(db, files, body, key=key)


@uploaders.post("/weights", status_code=201)
def add_weights(form: Annotated[WeightsForm, MULTIPART], files: Files) -> Weights:
    """Stores a backbone's weights for a job to start from. Nothing in the file is ever run."""
    return Weights(id=weights.add_weights(files, file=form.file.file, filename=form.file.filename or ""))


@router.delete("/weights/{id}", status_code=204)
def delete_weights(id: str, files: Files) -> None:
    weights.delete_weights(files, weights_id=id)
