from typing import Annotated

from fastapi import Response

from skulens.core import limits
from skulens.core.paging import Page
from skulens.core.settings import Settings
from skulens.jobs.routes import IdempotencyKey
from skulens.jobs.schemas import Job
from skulens.registry import service
from skulens.registry.loader import ModelLoader
from skulens.registry.schemas import Model, ModelForm, ModelId
from skulens.web.callers import Role
from skulens.web.downloads import ZIP, answers_with, download
from skulens.web.guard import guarded_router
from skulens.web.state import Db, Files, PageQuery, part
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.ADMIN, tag="models", max_bytes=limits.MODEL_BYTES)


@router.get("/models")
def list_models(paging: PageQuery, db: Db) -> Page[Model]:
    """The built-in ones, and then the rest, oldest first."""
    return service.list_models(db, paging=paging)


@router.post("/models", status_code=202)
def add_model(form: Annotated[ModelForm, MULTIPART], db: Db, files: Files, key: IdempotencyKey = None) -> Job:
    """Checks and registers a model that was trained elsewhere. The job's result has its id."""
    return service.add_model(db, files, file=form.file.file, name=form.name, idempotency_key=key)


@router.get("/models/{id}")
def get_model(id: ModelId, db: Db) -> Model:
    return service.get_model(db, model_id=id)


@router.get("/models/{id}/bundle", response_class=Response, responses=answers_with(ZIP))
def get_model_bundle(id: ModelId, models: Annotated[ModelLoader, part("models")]) -> Response:
    """A ZIP that another installation takes."""
    return download(*models.stream(id), filename=f"{id}.zip", media_type=ZIP)


@router.post("/models/{id}/activate", status_code=202)
def activate_model(id: ModelId, db: Db, key: IdempotencyKey = None) -> Job:
    """Embeds the catalogue with this model while lookups go on, and then switches to it."""
    return service.activate_model(db, model_id=id, idempotency_key=key)


@router.post("/models/{id}/index", status_code=202)
def export_index(id: ModelId, db: Db, key: IdempotencyKey = None) -> Job:
    """Writes the catalogue as a FAISS index of this model's embeddings. Fetch it from `/v1/jobs/{id}/index`."""
    return service.export_index(db, model_id=id, idempotency_key=key)


@router.delete("/models/{id}", status_code=204)
def delete_model(id: ModelId, db: Db, files: Files, settings: Annotated[Settings, part("settings")]) -> None:
    """Deletes an inactive model, with its embeddings."""
    service.delete_model(db, files, settings, model_id=id)
