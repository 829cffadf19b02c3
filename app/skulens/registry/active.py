"""The active model of each task, and the draft encoder."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.registry.builtin_models import DEFAULT_DRAFT
from skulens.registry.tables import ActiveModelRow, ModelRow
from skulens.vision.bundle import Task

DRAFT = "draft"  # in place of a task: the small encoder that looks at a scan's items before the active one does

_SMALL_INPUT = 128  # pixels a side, which is the built-in draft encoder's


class ModelSwitched(Exception):
    """The sign that another model was activated during a lookup. The lookup starts again with that one."""


def active_id(session: Session, task: str = Task.EMBEDDING) -> str:
    """Return the id of the model that serves `task`, or an empty string if none does."""
    return session.scalar(select(ActiveModelRow.model).where(ActiveModelRow.task == task)) or ""


def previous_id(session: Session, task: str) -> str | None:
    """Return the id of the model that served `task` until the last switch, or None."""
    return session.scalar(select(ActiveModelRow.previous).where(ActiveModelRow.task == task))


def active_model(db: Database, task: str = Task.EMBEDDING) -> str:
    """Return `active_id`, for a caller that has no transaction."""
    with db.read() as session:
        return active_id(session, task)


def draft_for(session: Session, encoder: str, chosen: str | None = None) -> str | None:
    """Return the id of the draft encoder that goes with `encoder`, or None if it has none.

    That is `chosen` or the one that was activated. Otherwise it is the built-in one, unless `encoder` is as small.
    """
    draft = chosen or active_id(session, DRAFT)
    if not draft:
        origin = session.scalar(select(ModelRow.origin).where(ModelRow.id == encoder)) or {}
        is_small = str(origin.get("encoder")).startswith("resnet18") or origin.get("image_size", 224) <= _SMALL_INPUT
        draft = encoder if is_small else DEFAULT_DRAFT
    return None if draft == encoder else draft


def switch_model(session: Session, task: str, model_id: str) -> str | None:
    """Make a model the one that serves `task`, and return the id of the one that did."""
    row = session.get(ActiveModelRow, task, with_for_update=True) or ActiveModelRow(task=task, switches=0)
    previous = row.model
    if previous != model_id:
        row.model, row.previous, row.switches = model_id, previous, row.switches + 1
        session.add(row)
    return previous
