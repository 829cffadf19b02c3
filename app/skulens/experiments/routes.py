"""The routes for uploaded weights, which a job can start from."""

from typing import Annotated

from skulens.core import limits
from skulens.experiments import weights
from skulens.experiments.schemas import Weights, WeightsForm
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.guard import guarded_router
from skulens.web.receipts import ONCE
from skulens.web.state import Files
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.ADMIN, tag="jobs", max_bytes=limits.MODEL_BYTES)


@router.post("/weights", status_code=201, dependencies=[ONCE])
def add_weights(form: Annotated[WeightsForm, MULTIPART], files: Files) -> Weights:
    """Store a backbone's weights for a job to start from. Nothing in the file is ever run."""
    return Weights(id=weights.add_weights(files, file=form.file.file, filename=form.file.filename or ""))


@router.delete("/weights/{id}", status_code=204)
@raises("404 weights_not_found")
def delete_weights(id: str, files: Files) -> None:
    """Delete uploaded weights."""
    weights.delete_weights(files, weights_id=id)
