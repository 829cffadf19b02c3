"""Storing, reading, listing and deleting planograms."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.skus import summaries_of
from skulens.core import limits
from skulens.core.database import Database, count_rows, now
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict, NotFound
from skulens.planograms.plans import Plan
from skulens.planograms.schemas import PlannedProduct, Planogram, PlanogramReplace, PlanogramSummary, count_facings
from skulens.planograms.tables import PlanogramRow
from skulens.receipts.service import Receipt


def put_planogram(
    db: Database, *, name: str, body: PlanogramReplace, notes: Sequence[str] = (), receipt: Receipt | None = None
) -> tuple[Planogram, bool]:
    """Create a planogram, or make its next version. Return it, and whether it is new.

    Raises `Conflict` if `body.version` is not the stored one, so that two editors cannot overwrite each other.
    """
    with db.write(exclusive=True) as session:
        existing, plan = _find(session, name), Plan(rows=body.rows).as_of_now(session)
        row = existing or _create(session, name)
        is_changed = not existing or plan_of(session, row).rows != plan.rows
        if is_changed and body.version not in (None, row.version):
            raise _conflict(name, body.version, row.version)
        if is_changed:
            row.version, row.updated_at = row.version + 1, now()
        row.plan, row.shelves, row.facings = plan.model_dump(), len(plan.rows), count_facings(plan.rows)
        session.add(row)
        shown = _show(session, row, notes)
        return receipt.keep(session, shown) if receipt else shown, existing is None


def get_planogram(db: Database, *, name: str) -> Planogram:
    """Return a planogram, with its products' present codes and names."""
    with db.read() as session:
        return _show(session, require_planogram(session, name))


def list_planograms(db: Database, *, paging: Paging) -> Page[PlanogramSummary]:
    """Return one page of the planograms, by name."""
    with db.read() as session:
        return paginate(session, select(PlanogramRow), paging, by=PlanogramRow.name, show=PlanogramSummary.from_row)


def delete_planogram(db: Database, *, name: str) -> None:
    """Delete a planogram. Scans keep their copies, and shelves that had it have none."""
    with db.write(exclusive=True) as session:
        session.delete(require_planogram(session, name))


def require_planogram(session: Session, name: str) -> PlanogramRow:
    """Return a planogram's row, or raise `NotFound`."""
    if row := _find(session, name):
        return row
    raise NotFound("planogram_not_found", f"There is no planogram {name!r}. GET /v1/planograms lists them.")


def plan_of(session: Session, row: PlanogramRow) -> Plan:
    """Return a planogram's content, with today's codes."""
    return Plan.model_validate(row.plan).as_of_now(session)


def _find(session: Session, name: str) -> PlanogramRow | None:
    return session.scalar(select(PlanogramRow).where(PlanogramRow.name == name))


def _create(session: Session, name: str) -> PlanogramRow:
    if count_rows(session, select(PlanogramRow.id)) >= limits.PLANOGRAMS:
        raise Conflict("too_many_planograms", f"There are {limits.PLANOGRAMS:,} planograms. Delete some first.")
    return PlanogramRow(name=name, version=0)


def _conflict(name: str, edited: int, stored: int) -> Conflict:
    if not edited:
        return Conflict("planogram_exists", f"There is already a planogram {name!r}. Choose another name.")
    change = f"changed {name!r} since version {edited}" if stored else f"deleted {name!r}"
    return Conflict("planogram_changed", f"Someone has {change}, so nothing was saved.")


def _show(session: Session, row: PlanogramRow, notes: Sequence[str] = ()) -> Planogram:
    plan = plan_of(session, row)
    products = {
        each.sku: PlannedProduct(name=each.name, cover=each.cover) for each in summaries_of(session, plan.codes)
    }
    unknown = [code for code in plan.codes if code not in products]
    return Planogram.from_row(row, rows=plan.rows, products=products, unknown_skus=unknown, notes=notes)
