"""The active model of each task."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.registry.tables import ActiveModelRow
from skulens.vision.bundle import Task


class ModelSwitched(Exception):
    """The sign that another model was activated during a lookup. The lookup starts again with that one."""


def active_id(session: Session, task: str = Task.EMBEDDING) -> str:
    """Return the id of the model that serves `task`, or an empty string if none does."""
    return session.scalar(select(ActiveModelRow.model).where(ActiveModelRow.task == task)) or ""


def active_model(db: Database, task: str = Task.EMBEDDING) -> str:
    """Return `active_id`, for a caller that has no transaction."""
    with db.read() as session:
        return active_id(session, task)


def switch_model(session: Session, task: str, model_id: str) -> str | None:
    """Make a model the one that serves `task`, and return the id of the one that did."""
    row = session.get(ActiveModelRow, task, with_for_update=True) or ActiveModelRow(task=task, switches=0)
    previous = row.model
    if previous != model_id:
        row.model, row.switches = model_id, row.switches + 1
        session.add(row)
    return previous
