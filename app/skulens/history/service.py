"""Reading the catalogue's history, and deleting what has expired."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, select, union
from sqlalchemy.orm import Session

from skulens.catalogue.changes import Action, Change, Delta
from skulens.catalogue.skus import find_sku
from skulens.catalogue.tables import CHANGE_IDS, AliasRow, ReferenceRow
from skulens.core import limits
from skulens.core.database import Database, chunks, count_rows
from skulens.core.paging import Page, paginate
from skulens.core.problems import NotFound
from skulens.history import schemas
from skulens.history.tables import ChangeRow, DeltaRow
from skulens.history.views import Names, describe
from skulens.jobs.tables import JOB_IDS

_PAGE_CHANGES = 1_000
_PAGE_DELTAS = 10_000


def list_changes(db: Database, *, query: schemas.ChangeQuery) -> Page[schemas.Change]:
    """Return one page of the changes that pass the query's filters, newest first."""
    changes = select(ChangeRow)
    if query.job:
        changes = changes.where(ChangeRow.job == JOB_IDS.parse(query.job))
    if query.key:
        changes = changes.where(ChangeRow.key == query.key)
    with db.read() as session:
        sku_ids = _skus_called(session, query.sku) if query.sku else []
        if query.sku:
            touching = (
                select(DeltaRow.change_id).where(own.in_(sku_ids)) for own in (DeltaRow.sku_id, DeltaRow.moved_to)
            )
            named = select(ChangeRow.id).where(ChangeRow.sku == query.sku)
            changes = changes.where(ChangeRow.id.in_(union(*touching, named)))
        page: Page[Any] = paginate(session, changes, query, by=ChangeRow.id, show=lambda row: row, descending=True)
        return Page(items=show_changes(session, page.items, of_skus=sku_ids), next=page.next)


def get_change(db: Database, *, change_id: str) -> schemas.Change:
    """Return a change, or raise `NotFound`."""
    with db.read() as session:
        return show_changes(session, [require_change(session, change_id)])[0]


def count_deleted_pictures(db: Database, *, change_id: str) -> int:
    """Return how many pictures an undo of a change would restore."""
    own = select(DeltaRow.number).where(DeltaRow.change_id == CHANGE_IDS.parse(change_id), DeltaRow.sha256.is_not(None))
    with db.read() as session:
        return count_rows(session, own)


def require_change(session: Session, change_id: str) -> ChangeRow:
    """Return a change's row, or raise `NotFound`."""
    if row := session.get(ChangeRow, CHANGE_IDS.parse(change_id)):
        return row
    raise CHANGE_IDS.not_found(change_id)


def require_picture(db: Database, sha256: str) -> None:
    """Raise `NotFound` unless a reference has this picture, or history still holds it."""
    with db.read() as session:
        if not any(
            session.scalar(select(own).where(own == sha256).limit(1)) for own in (ReferenceRow.sha256, DeltaRow.sha256)
        ):
            raise NotFound("picture_not_found", "Neither the catalogue nor its history holds this picture.")


def show_changes(session: Session, rows: Sequence[ChangeRow], *, of_skus: Collection[int] = ()) -> list[schemas.Change]:
    """Return changes as the API shows them. Of an assortment's members, only `of_skus` are shown, if any are given."""
    is_shown: ColumnElement[bool] = DeltaRow.number < limits.LISTED_ROWS
    changes = read_changes(session, [row for row in rows if not (of_skus and row.assortment)], is_shown)
    changes |= read_changes(session, [row for row in rows if row.id not in changes], DeltaRow.sku_id.in_(of_skus))
    names, undone_by, shown = Names(session, list(changes.values())), find_undone(session, list(changes)), []
    for row in rows:
        content = describe(changes[row.id], names, omitted=row.size - len(changes[row.id].deltas))
        links = {"undoes": row.undoes, "undone_by": undone_by.get(row.id), "id": row.id}
        ids = {field: CHANGE_IDS.show(number) if number else None for field, number in links.items()}
        job = JOB_IDS.show(row.job) if row.job else None
        shown.append(schemas.Change(**dict(content), **ids, at=row.at, key=row.key, job=job))
    return shown


def read_changes(session: Session, rows: Sequence[ChangeRow], *only: ColumnElement[bool]) -> dict[int, Change]:
    """Return stored changes by their ids, in the same order, with those of their deltas that meet the conditions."""
    query = select(DeltaRow.change_id, DeltaRow.of_table, DeltaRow.before, DeltaRow.after).where(*only)
    query = query.where(DeltaRow.change_id.in_([row.id for row in rows])).order_by(DeltaRow.change_id, DeltaRow.number)
    deltas = defaultdict[int, list[Delta]](list)
    for change_id, table, before, after in session.connection().execute(query):
        deltas[change_id].append(Delta.from_stored(table, before, after))
    subject = Change._fields[2:]
    return {
        row.id: Change(Action(row.action), deltas[row.id], *(getattr(row, name) for name in subject)) for row in rows
    }


def read_page(session: Session, *only: ColumnElement[bool], newest_first: bool) -> list[ChangeRow]:
    """Return as many of the changes that meet the conditions as make one short transaction, and at least one."""
    query = select(ChangeRow).where(*only).order_by(ChangeRow.id.desc() if newest_first else ChangeRow.id)
    rows, size = list[ChangeRow](), 0
    for row in session.scalars(query.limit(_PAGE_CHANGES)).all():
        size += row.size
        if rows and size > _PAGE_DELTAS:
            break
        rows.append(row)
    return rows


def find_undone(session: Session, change_ids: Sequence[int]) -> dict[int, int]:
    """Return, for those of these changes that are undone, the change that undid each. An undo can be undone too."""
    undoes: dict[int, int] = {}
    wanted = change_ids
    while wanted:
        queries = (select(ChangeRow.id, ChangeRow.undoes).where(ChangeRow.undoes.in_(ids)) for ids in chunks(wanted))
        found = {
            undo: undone or 0 for query in queries for undo, undone in session.execute(query) if undo not in undoes
        }
        undoes, wanted = undoes | found, list(found)
    undone_by: dict[int, int] = {}
    for undo in sorted(undoes, reverse=True):
        if undo not in undone_by:
            undone_by.setdefault(undoes[undo], undo)
    return undone_by


def delete_changes_before(db: Database, time: datetime) -> None:
    """Delete the changes that are older than `time`, a page to a transaction. With none, no write lock is taken."""
    while True:
        with db.read() as session:
            oldest = session.scalar(select(ChangeRow.at).order_by(ChangeRow.id).limit(1))
            if oldest is None or oldest >= time:
                return
            expired = [row.id for row in read_page(session, newest_first=False) if row.at < time]
        with db.write() as session:
            session.execute(delete(ChangeRow).where(ChangeRow.id.in_(expired)))


def _skus_called(session: Session, code: str) -> list[int]:
    """Return the ids of the SKU with this code and of those that were merged into it, or else of those that had it."""
    if sku := find_sku(session, code):
        return [sku.id, *session.scalars(select(AliasRow.id).where(AliasRow.sku_id == sku.id))]
    return list(filter(None, session.scalars(select(ChangeRow.sku_id).where(ChangeRow.sku == code).distinct())))
