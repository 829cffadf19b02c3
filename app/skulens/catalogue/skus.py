"""SKUs."""

from sqlalchemy import ColumnElement, and_, func, select, true
from sqlalchemy.orm import Session

from skulens import limits
from skulens.catalogue import barcodes
from skulens.catalogue.schemas import Kind, Reference, Sku, SkuQuery, SkuReplace, SkuSummary, SkuUpdate
from skulens.catalogue.state import Edit, editing
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.database import Database
from skulens.ids import Ids
from skulens.paging import Page, paginate
from skulens.problems import Conflict, Invalid, NotFound
from skulens.text import folded

REFERENCE_IDS = Ids("ref", "reference")


def put_sku(db: Database, *, code: str, body: SkuReplace) -> tuple[Sku, bool]:
    """The SKU, and whether it is new."""
    if body.sku not in (None, code):
        raise Invalid("sku_mismatch", f"The body names {body.sku!r} and the path {code!r}. PATCH changes a code.")
    fields = body.model_dump(exclude={"sku"})
    with editing(db) as edit:
        if row := find_sku(edit.session, code):
            return _show(edit.session, _save(edit, row, **fields)), False
        return _show(edit.session, create_sku(edit, code=code, body=body)), True


def update_sku(db: Database, *, code: str, body: SkuUpdate) -> Sku:
    with editing(db) as edit:
        row = require_sku(edit.session, code)
        if body.sku not in (None, code) and find_sku(edit.session, body.sku):
            raise Conflict("sku_exists", f"There is already a SKU {body.sku!r}. Choose another code.")
        fields = body.model_dump(exclude={"sku"}, exclude_unset=True)
        return _show(edit.session, _save(edit, row, code=body.sku or code, **fields))


def delete_sku(db: Database, *, code: str) -> None:
    with editing(db) as edit:
        row = require_sku(edit.session, code)
        edit.changed(row)
        edit.session.delete(row)


def get_sku(db: Database, *, code: str) -> Sku:
    with db.read() as session:
        return _show(session, require_sku(session, code))


def list_skus(db: Database, *, query: SkuQuery) -> Page[SkuSummary]:
    count = select(func.count()).where(ReferenceRow.sku_id == SkuRow.id).scalar_subquery()
    skus = select(SkuRow, count)
    if text := folded(query.q):
        skus = skus.where(_holds(text.split()) | _holds([barcodes.canonical(text)]))
    with db.read() as session:
        return paginate(session, skus, query, by=SkuRow.code, show=_summary)


def find_sku(session: Session, code: str) -> SkuRow | None:
    return session.scalar(select(SkuRow).where(SkuRow.code == code))


def require_sku(session: Session, code: str, *, way_out: str = "Codes are exact, in letter case and zeros.") -> SkuRow:
    if row := find_sku(session, code):
        return row
    raise NotFound("sku_not_found", f"There is no SKU {code!r}. {way_out}")


def check_room_for_sku(session: Session) -> None:
    # The highest id is at least the count, and is read without a scan.
    if (session.scalar(select(func.max(SkuRow.id))) or 0) < limits.SKUS:
        return
    if session.execute(select(func.count(SkuRow.id))).scalar_one() >= limits.SKUS:
        raise Conflict("too_many_skus", f"The catalogue holds {limits.SKUS:,} SKUs, its limit. Delete some first.")


def create_sku(edit: Edit, *, code: str, body: SkuReplace) -> SkuRow:
    check_room_for_sku(edit.session)
    return _save(edit, SkuRow(code=code), **body.model_dump(exclude={"sku"}))


def show_reference(row: ReferenceRow, code: str) -> Reference:
    return Reference(
        id=REFERENCE_IDS.show(row.id),
        sku=code,
        filename=row.filename,
        kind=Kind(row.kind) if row.kind else None,
        group=row.group,
        sha256=row.sha256,
        created_at=row.created_at,
    )


def _holds(words: list[str]) -> ColumnElement[bool]:
    return and_(true(), *(SkuRow.search_text.contains(word, autoescape=True) for word in dict.fromkeys(words)))


def _save(edit: Edit, row: SkuRow, **fields: object) -> SkuRow:
    for name, value in fields.items():
        setattr(row, name, value)
    texts = [row.code, row.name, *row.barcodes]
    gtins = map(barcodes.canonical, [row.code, *row.barcodes])  # many retailers use the barcode as the code
    row.search_text = folded("\n".join(dict.fromkeys([*texts, *gtins])))
    edit.session.add(row)
    edit.session.flush()
    edit.changed(row)
    return row


def _summary(row: SkuRow, reference_count: int) -> SkuSummary:
    return SkuSummary(
        sku=row.code,
        name=row.name,
        barcodes=row.barcodes,
        labels=row.labels,
        active=row.active,
        reference_count=reference_count,
        created_at=row.created_at,
        updated_at=row.updated_at,
    )


def _show(session: Session, row: SkuRow) -> Sku:
    rows = session.scalars(select(ReferenceRow).where(ReferenceRow.sku_id == row.id).order_by(ReferenceRow.id))
    references = [show_reference(reference, row.code) for reference in rows]
    return Sku(**dict(_summary(row, len(references))), references=references)
