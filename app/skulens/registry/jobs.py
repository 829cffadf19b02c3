"""The job kinds that add, prepare and activate models."""

from sqlalchemy.orm import Session

from skulens.jobs.kinds import JobFiles, JobKind, JobRequest
from skulens.jobs.schemas import Output
from skulens.registry.service import check_room, require_model
from skulens.vision.bundle import Task

ALL_ACTIVATIONS = "the catalogue"  # what every activation is exclusive to, so that they take turns


class AddModel(JobRequest):
    name: str | None
    sha256: str

    def admit(self, session: Session) -> None:
        check_room(session)


class Activate(JobRequest):
    model: str

    def exclusive_to(self) -> str:
        return ALL_ACTIVATIONS

    def models(self) -> list[str]:
        return [self.model]

    def admit(self, session: Session) -> None:
        require_model(session, self.model)


class ExportIndex(JobRequest):
    model: str

    def models(self) -> list[str]:
        return [self.model]

    def admit(self, session: Session) -> None:
        require_model(session, self.model, task=Task.EMBEDDING)


class ExportBuiltIn(JobRequest):
    model: str

    def exclusive_to(self) -> str:
        return self.model


ADD_MODEL = JobKind(name="add-model", request=AddModel, runner="skulens_worker.kinds.add_model")
ACTIVATE = JobKind(name="activate", request=Activate, runner="skulens_worker.kinds.activate")
EXPORT_BUILT_IN = JobKind(name="export", request=ExportBuiltIn, runner="skulens_worker.kinds.export")
EXPORT_INDEX = JobKind(
    name="export-index",
    request=ExportIndex,
    files=JobFiles(outputs=[Output.INDEX]),
    runner="skulens_worker.kinds.export_index",
)
