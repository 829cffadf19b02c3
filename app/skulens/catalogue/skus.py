"""Creating, changing, listing and deleting SKUs."""

from collections.abc import Collection

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.assortments import require_assortment
from skulens.catalogue.barcodes import canonical, is_gtin
from skulens.catalogue.schemas import Kind, Reference, Sku, SkuQuery, SkuReplace, SkuSummary, SkuUpdate
from skulens.catalogue.search import search_condition, searchable
from skulens.catalogue.state import Edit, editing
from skulens.catalogue.tables import REFERENCE_IDS, MemberRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, Invalid, NotFound

# A SKU's cover is its oldest packshot, or else its oldest picture that looks like one, or else its oldest picture.
_OWN = ReferenceRow.sku_id == SkuRow.id
_COVER_RANK = case((ReferenceRow.kind == Kind.PACKSHOT, 0), (ReferenceRow.studio, 1), else_=2)
_COVER = select(ReferenceRow.id).where(_OWN).order_by(_COVER_RANK, ReferenceRow.id).limit(1).scalar_subquery()
_SUMMARIES = select(SkuRow, select(func.count()).where(_OWN).scalar_subquery(), _COVER)


def put_sku(db: Database, *, code: str, body: SkuReplace) -> tuple[Sku, bool]:
    """Create or replace a SKU. Return it, and whether it is new."""
    if body.sku not in (None, code):
        raise Invalid("sku_mismatch", f"The body names {body.sku!r} and the path {code!r}. PATCH changes a code.")
    with editing(db) as edit:
        if row := find_sku(edit.session, code):
            return _show(edit.session, _save(edit, row, **body.model_dump(exclude={"sku"}))), False
        return _show(edit.session, create_sku(edit, code=code, body=body)), True


def update_sku(db: Database, *, code: str, body: SkuUpdate) -> Sku:
    """Change the fields that are given, which may include the code, and return the SKU."""
    with editing(db) as edit:
        row = require_sku(edit.session, code)
        if body.sku not in (None, code) and find_sku(edit.session, body.sku):
            raise Conflict("sku_exists", f"There is already a SKU {body.sku!r}. Choose another code.")
        fields = body.model_dump(exclude={"sku"}, exclude_unset=True)
        return _show(edit.session, _save(edit, row, code=body.sku or code, **fields))


def delete_sku(db: Database, *, code: str) -> None:
    """Delete a SKU, with its references and its places in assortments."""
    with editing(db) as edit:
        row = require_sku(edit.session, code)
        edit.changed(row)
        edit.session.delete(row)


def get_sku(db: Database, *, code: str) -> Sku:
    """Return a SKU with its references."""
    with db.read() as session:
        return _show(session, require_sku(session, code))


def list_skus(db: Database, *, query: SkuQuery) -> Page[SkuSummary]:
    """Return one page of the SKUs that pass the query's filters, by code."""
    with db.read() as session:
        skus = _SUMMARIES.where(search_condition(session, query.q))
        if query.code:
            skus = skus.where(SkuRow.code == query.code)
        if query.assortment:
            assortment = require_assortment(session, query.assortment)
            skus = skus.join(MemberRow).where(MemberRow.assortment_id == assortment.id)
        return paginate(session, skus, query, by=SkuRow.code, show=_summary)


def summaries_of(session: Session, codes: Collection[str]) -> list[SkuSummary]:
    """Return the SKUs that have one of these codes."""
    return [_summary(*row) for row in session.execute(_SUMMARIES.where(SkuRow.code.in_(codes)))]


def find_sku(session: Session, code: str) -> SkuRow | None:
    """Return the row of the SKU with this code, or None."""
    return session.scalar(select(SkuRow).where(SkuRow.code == code))


def find_by_barcode(db: Database, gtin: str, sku_id: int) -> tuple[list[int], bool]:
    """Return the ids of the active SKUs with this GTIN-14 as a barcode or as their code.

    Also return whether the SKU `sku_id` lists any GTIN as a barcode.
    """
    gtin = canonical(gtin)
    with db.read() as session:
        rows = session.scalars(select(SkuRow).where(SkuRow.active, search_condition(session, gtin)))
        owners = [row.id for row in rows if gtin in map(canonical, [row.code, *row.barcodes])]
        listed = session.scalar(select(SkuRow.barcodes).where(SkuRow.id == sku_id)) or []
    return owners, any(map(is_gtin, listed))


def require_sku(session: Session, code: str, *, remedy: str = "Codes are exact, in letter case and zeros.") -> SkuRow:
    """Return a SKU's row, or raise `NotFound` with `remedy` in its message."""
    if row := find_sku(session, code):
        return row
    raise NotFound("sku_not_found", f"There is no SKU {code!r}. {remedy}")


def check_room_for_skus(session: Session, more: int = 1) -> None:
    """Raise `Conflict` if the catalogue cannot take `more` SKUs."""
    # The highest id is at least the count, and is read without a scan.
    max_id = session.scalar(select(func.max(SkuRow.id))) or 0
    if max_id + more > limits.SKUS and count_rows(session, select(SkuRow.id)) + more > limits.SKUS:
        raise Conflict("too_many_skus", f"The catalogue holds at most {limits.SKUS:,} SKUs. Delete some first.")


def create_sku(edit: Edit, *, code: str, body: SkuReplace) -> SkuRow:
    """Add a SKU within an edit, and return its row."""
    check_room_for_skus(edit.session)
    return _save(edit, SkuRow(code=code), **body.model_dump(exclude={"sku"}))


def show_reference(row: ReferenceRow, code: str) -> Reference:
    """Return a reference of the SKU `code` as the API shows it."""
    return Reference.from_row(row, id=REFERENCE_IDS.show(row.id), sku=code)


def set_fields(row: SkuRow, **fields: object) -> None:
    """Set fields of a SKU's row, and keep its search text in step."""
    for name, value in fields.items():
        setattr(row, name, value)
    row.search_text = searchable(row.code, row.name, row.barcodes)


def _save(edit: Edit, row: SkuRow, **fields: object) -> SkuRow:
    was_active = row.active
    set_fields(row, **fields)
    edit.session.add(row)
    edit.session.flush()
    edit.changed(row, only_text=row.active == was_active)
    return row


def _summary(row: SkuRow, reference_count: int, cover: int | None) -> SkuSummary:
    cover_id = REFERENCE_IDS.show(cover) if cover else None
    return SkuSummary.from_row(row, sku=row.code, reference_count=reference_count, cover=cover_id)


def _show(session: Session, row: SkuRow) -> Sku:
    summary = _summary(*session.execute(_SUMMARIES.where(SkuRow.id == row.id)).one())
    references = session.scalars(select(ReferenceRow).where(ReferenceRow.sku_id == row.id).order_by(ReferenceRow.id))
    return Sku(**dict(summary), references=[show_reference(reference, row.code) for reference in references])
