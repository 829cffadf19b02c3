"""The job kind that audits an uploaded ZIP and keeps it as a dataset."""

from sqlalchemy.orm import Session

from skulens.datasets.service import check_room
from skulens.jobs.kinds import JobKind, JobRequest


class AddDataset(JobRequest):
    """The request of a job that adds a dataset. `sha256` is the uploaded ZIP's hash."""

    name: str
    sha256: str

    def exclusive_to(self) -> str:
        return self.name

    def admit(self, session: Session) -> None:
        check_room(session, self.name)


ADD_DATASET = JobKind(name="add-dataset", request=AddDataset, runner="skulens_worker.kinds.add_dataset")
