"""Stores' shelves, each of which remembers a planogram and an assortment."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.assortments import require_assortment
from skulens.catalogue.tables import AssortmentRow
from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, NotFound
from skulens.core.text import name_key
from skulens.planograms.schemas import Shelf, ShelfName, ShelfQuery
from skulens.planograms.service import require_planogram
from skulens.planograms.tables import PlanogramRow, ShelfRow

_SHELVES = select(ShelfRow, PlanogramRow.name, AssortmentRow.name).outerjoin(PlanogramRow)
_SHELVES = _SHELVES.outerjoin(AssortmentRow, AssortmentRow.id == ShelfRow.assortment_id)
_SEPARATOR = "\t"  # which no name holds


def shelf_key(store: str, shelf: str) -> str:
    """Return the text that is the same for every spelling of one store's shelf."""
    return f"{name_key(store)}{_SEPARATOR}{name_key(shelf)}"


def put_shelf(db: Database, *, body: Shelf) -> tuple[Shelf, bool]:
    """Set what a shelf remembers. Return the shelf, and whether it is new."""
    with db.write(exclusive=True) as session:
        existing = _find(session, body.store, body.shelf)
        row = existing or _create(session, body)
        row.store, row.shelf = body.store, body.shelf
        row.planogram_id = require_planogram(session, body.planogram).id if body.planogram else None
        row.assortment_id = require_assortment(session, body.assortment).id if body.assortment else None
        session.add(row)
    return body, existing is None


def offer_planogram(db: Database, name: ShelfName, planogram: str) -> bool:
    """Give a shelf a planogram if it has none, and return whether it had none."""
    with db.write(exclusive=True) as session:
        row = _find(session, name.store, name.shelf) or _create(session, name)
        if row.planogram_id:
            return False
        row.planogram_id = require_planogram(session, planogram).id
        session.add(row)
        return True


def list_shelves(db: Database, *, query: ShelfQuery) -> Page[Shelf]:
    """Return one page of the shelves, by store."""
    shelves = _SHELVES
    if query.store:
        shelves = shelves.where(ShelfRow.key.startswith(shelf_key(query.store, ""), autoescape=True))
    if query.planogram:
        shelves = shelves.where(PlanogramRow.name == query.planogram)
    with db.read() as session:
        return paginate(session, shelves, query, by=ShelfRow.key, show=_show)


def delete_shelf(db: Database, *, name: ShelfName) -> None:
    """Forget a shelf. Its scans stay."""
    with db.write(exclusive=True) as session:
        row = _find(session, name.store, name.shelf)
        if row is None:
            raise NotFound("shelf_not_found", f"No shelf {name.shelf!r} is set up in {name.store!r}.")
        session.delete(row)


def find_shelf(session: Session, store: str | None, shelf: str | None) -> Shelf | None:
    """Return the shelf with these names, or None if it is not set up or a name is missing."""
    row = session.execute(_SHELVES.where(ShelfRow.key == shelf_key(store, shelf))).first() if store and shelf else None
    return _show(*row) if row else None


def _find(session: Session, store: str, shelf: str) -> ShelfRow | None:
    return session.scalar(select(ShelfRow).where(ShelfRow.key == shelf_key(store, shelf)))


def _create(session: Session, name: ShelfName) -> ShelfRow:
    if count_rows(session, select(ShelfRow.id)) >= limits.SHELVES:
        raise Conflict("too_many_shelves", f"{limits.SHELVES:,} shelves are set up. Delete some first.")
    return ShelfRow(key=shelf_key(name.store, name.shelf), store=name.store, shelf=name.shelf)


def _show(row: ShelfRow, planogram: str | None, assortment: str | None) -> Shelf:
    return Shelf(store=row.store, shelf=row.shelf, planogram=planogram, assortment=assortment)
