"""The job kind that undoes an import."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.problems import Conflict
from skulens.history.tables import ChangeRow
from skulens.jobs.kinds import JobKind, JobRequest
from skulens.jobs.schemas import UNFINISHED
from skulens.jobs.tables import JOB_IDS, JobRow
from skulens.web.callers import Role


class UndoImport(JobRequest):
    job: str

    def exclusive_to(self) -> str:
        return self.job

    def admit(self, session: Session) -> None:
        """Refuse a job that is still at work, or of which history holds nothing. It may have been deleted."""
        number = JOB_IDS.parse(self.job)
        row = session.get(JobRow, number)
        if row and row.state in UNFINISHED:
            raise Conflict("job_under_way", f"{self.job} is {row.state}. Wait for it, or cancel it.", job=self.job)
        if session.scalar(select(ChangeRow.id).where(ChangeRow.job == number).limit(1)):
            return
        if row is None:
            raise JOB_IDS.not_found(self.job)
        raise Conflict("nothing_to_undo", f"{self.job} changed nothing in the catalogue, or its history has expired.")


UNDO_IMPORT = JobKind(
    name="undo-import", request=UndoImport, role=Role.OPERATOR, runner="skulens_worker.kinds.undo_import"
)
