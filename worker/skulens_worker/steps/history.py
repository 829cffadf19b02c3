"""A job's part in the catalogue's history: who it acts for, and the changes that its result lists."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from skulens.catalogue.changes import Action, Change
from skulens.catalogue.edits import Author
from skulens.core import limits
from skulens.core.database import count_rows
from skulens.history.service import show_changes
from skulens.history.tables import ChangeRow
from skulens.history.views import Names, describe, differences
from skulens.jobs.context import Context
from skulens.jobs.tables import JobRow
from skulens.keys.tables import KeyRow

COLUMNS = ("sku", "assortment", "action", "field", "old", "new")  # of a dry run's table

# A list starts with what overwrites or deletes something, as that is what a person must check.
_ADDITIONS = (Action.SKU_CREATED, Action.REFERENCE_ADDED)


def author_of(context: Context) -> Author:
    """Return the author of a job's changes: the key that submitted it."""
    with context.db.read() as session:
        query = select(KeyRow.name).join(JobRow, JobRow.owner == KeyRow.id).where(JobRow.id == context.claim.job)
        return Author(session.scalar(query), context.claim.job)


def count_changes(context: Context, condition: ColumnElement[bool]) -> int:
    """Return how many changes meet a condition."""
    with context.db.read() as session:
        return count_rows(session, select(ChangeRow.id).where(condition))


def listed_changes(context: Context) -> dict[str, Any]:
    """Return the fields in which a result lists the changes that the job has made, in any of its attempts."""
    is_own = ChangeRow.job == context.claim.job
    with context.db.read() as session:
        first = select(ChangeRow).where(is_own).order_by(ChangeRow.action.in_(_ADDITIONS), ChangeRow.id)
        shown = show_changes(session, session.scalars(first.limit(limits.LISTED_CHANGES)).all())
    return {"changes": [each.model_dump(mode="json") for each in shown], "change_count": count_changes(context, is_own)}


class Preview:
    """The changes of a dry run. It keeps the first for the result, and gives every difference to `write_row`."""

    def __init__(self, write_row: Callable[[Iterable[object]], object]) -> None:
        self._write_row = write_row
        self._first: dict[bool, list[dict[str, Any]]] = {False: [], True: []}  # by whether they only add
        self._count = 0

    def add(self, session: Session, changes: Sequence[Change], unsaved: Mapping[int, str]) -> None:
        """Take in some changes. `unsaved` has the codes of the SKUs that earlier ones would create, by id."""
        names = Names(session, changes, unsaved)
        self._count += len(changes)
        for change in changes:
            for each in differences(change, names):
                self._write_row([change.sku, change.assortment, change.action.value, each.field, each.old, each.new])
            listed = self._first[change.action in _ADDITIONS]
            if len(listed) < limits.LISTED_CHANGES:
                shown = change._replace(deltas=change.deltas[: limits.LISTED_ROWS])
                omitted = len(change.deltas) - len(shown.deltas)
                listed.append(describe(shown, names, omitted=omitted).model_dump(mode="json"))

    def listed_changes(self) -> dict[str, Any]:
        """Return the same fields as `listed_changes` does for a job that has written."""
        changes = [*self._first[False], *self._first[True]]
        return {"changes": changes[: limits.LISTED_CHANGES], "change_count": self._count}
