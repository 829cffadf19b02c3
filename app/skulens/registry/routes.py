"""The routes that list, upload, download, activate and delete models."""

from typing import Annotated

from fastapi import Query, Response

from skulens.core import limits
from skulens.core.archives import require_zip
from skulens.core.paging import Page
from skulens.core.settings import Settings
from skulens.jobs.routes import awaits_job
from skulens.jobs.schemas import Job
from skulens.jobs.submission import Order, submit, submit_with_file
from skulens.registry import service
from skulens.registry.jobs import ACTIVATE, ADD_MODEL, EXPORT_INDEX, Activate, AddModel, ExportIndex
from skulens.registry.loader import ModelLoader
from skulens.registry.schemas import ActivationQuery, Model, ModelForm, ModelId, ModelQuery
from skulens.storage import content_hash
from skulens.web.callers import Role
from skulens.web.declarations import MODEL_NOT_READY, raises
from skulens.web.downloads import ZIP, download, file_responses
from skulens.web.guard import guarded_router
from skulens.web.receipts import IdempotencyKey
from skulens.web.state import CurrentCaller, Db, Files, app_state
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.ADMIN, tag="models")
uploaders = guarded_router(ADD_MODEL.role, tag="models", max_bytes=limits.MODEL_BYTES)
activators = guarded_router(ACTIVATE.role, tag="models")
exporters = guarded_router(EXPORT_INDEX.role, tag="models")


@router.get("/models")
def list_models(query: Annotated[ModelQuery, Query()], db: Db) -> Page[Model]:
    """List the models for one task: the built-in ones, and then the rest, oldest first."""
    return service.list_models(db, query=query)


@uploaders.post("/models", status_code=202)
@raises("409 too_many_jobs", "409 too_many_models", "422 broken_zip")
@awaits_job
def add_model(
    form: Annotated[ModelForm, MULTIPART], db: Db, files: Files, caller: CurrentCaller, key: IdempotencyKey = None
) -> Job:
    """Check and register a model that was trained elsewhere. The job's result has its id."""
    require_zip(form.file.file)
    request = AddModel(name=form.name, sha256=content_hash(form.file.file))
    return submit_with_file(db, files, Order(ADD_MODEL, request, caller, key), form.file.file)


@router.get("/models/{id}")
@raises("404 model_not_found")
def get_model(id: ModelId, db: Db) -> Model:
    """Return a model, with its scores."""
    return service.get_model(db, model_id=id)


@router.get("/models/{id}/bundle", response_class=Response, responses=file_responses(ZIP))
@raises("404 model_not_found", "404 file_lost", *MODEL_NOT_READY)
def get_model_bundle(id: ModelId, models: Annotated[ModelLoader, app_state("models")]) -> Response:
    """Return the model as a ZIP, which can be uploaded to another installation."""
    return download(*models.stream(id), filename=f"{id}.zip", media_type=ZIP)


@activators.post("/models/{id}/activate", status_code=202)
@raises("404 model_not_found", "409 job_under_way", "409 model_active", "409 too_many_jobs", "422 wrong_task")
@awaits_job
def activate_model(
    id: ModelId, query: Annotated[ActivationQuery, Query()], db: Db, caller: CurrentCaller, key: IdempotencyKey = None
) -> Job:
    """Make this model the active one of its task. An encoder first embeds the catalogue, while lookups go on."""
    return submit(db, Order(ACTIVATE, Activate(model=id, draft=query.draft), caller, key))


@exporters.post("/models/{id}/index", status_code=202)
@raises("404 model_not_found", "409 too_many_jobs", "422 wrong_task")
@awaits_job
def export_index(id: ModelId, db: Db, caller: CurrentCaller, key: IdempotencyKey = None) -> Job:
    """Write the catalogue as a FAISS index of this model's embeddings. Fetch it from `/v1/jobs/{id}/index`."""
    return submit(db, Order(EXPORT_INDEX, ExportIndex(model=id), caller, key))


@router.delete("/models/{id}", status_code=204)
@raises("404 model_not_found", "409 model_active", "409 model_built_in", "409 model_in_use")
def delete_model(id: ModelId, db: Db, files: Files, settings: Annotated[Settings, app_state("settings")]) -> None:
    """Delete an inactive model, with its embeddings."""
    service.delete_model(db, files, settings, model_id=id)
