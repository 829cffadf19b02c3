"""The job kinds that add, prepare and activate models."""

from pydantic import Field
from sqlalchemy.orm import Session

from skulens.core.problems import Conflict
from skulens.jobs.kinds import JobFiles, JobKind, JobRequest
from skulens.jobs.schemas import Output
from skulens.registry.active import active_id
from skulens.registry.service import check_room, require_model
from skulens.vision.bundle import Task

ALL_ACTIVATIONS = "the catalogue"  # what every activation is exclusive to, so that they take turns


class AddModel(JobRequest):
    """A request to check and register an uploaded model."""

    name: str | None
    sha256: str

    def admit(self, session: Session) -> None:
        check_room(session)


class _UsesModel(JobRequest):
    """A request for a job that needs one model until it ends."""

    model: str

    def models(self) -> list[str]:
        return [self.model]


class Activate(_UsesModel):
    """A request to make a model the active one of its task, or the draft encoder."""

    draft: bool = Field(False, exclude_if=lambda draft: not draft)

    def exclusive_to(self) -> str:
        return ALL_ACTIVATIONS

    def admit(self, session: Session) -> None:
        require_model(session, self.model, task=Task.EMBEDDING if self.draft else None)
        if self.draft and self.model == active_id(session):
            raise Conflict("model_active", f"{self.model} is the active encoder, so it cannot be its own draft.")


class ExportIndex(_UsesModel):
    """A request for the catalogue as a FAISS index of a model's embeddings."""

    def admit(self, session: Session) -> None:
        require_model(session, self.model, task=Task.EMBEDDING)


class ExportBuiltIn(JobRequest):
    """A request to download a built-in encoder's weights and export its bundle."""

    model: str

    def exclusive_to(self) -> str:
        return self.model


ADD_MODEL = JobKind(name="add-model", request=AddModel, runner="skulens_worker.kinds.add_model")
ACTIVATE = JobKind(name="activate", request=Activate, runner="skulens_worker.kinds.activate")
EXPORT_BUILT_IN = JobKind(name="export", request=ExportBuiltIn, runner="skulens_worker.kinds.export")
EXPORT_INDEX = JobKind(
    name="export-index", request=ExportIndex, runner="skulens_worker.kinds.export_index", files=JobFiles([Output.INDEX])
)
