"""SKUs."""

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.assortments import require_assortment
from skulens.catalogue.schemas import Kind, Reference, Sku, SkuQuery, SkuReplace, SkuSummary, SkuUpdate
from skulens.catalogue.search import matching, searchable
from skulens.catalogue.state import Edit, editing
from skulens.catalogue.tables import REFERENCE_IDS, MemberRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, Invalid, NotFound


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
    own = ReferenceRow.sku_id == SkuRow.id
    count = select(func.count()).where(own).scalar_subquery()
    packshots_first = case((ReferenceRow.kind == Kind.PACKSHOT, 0), (ReferenceRow.studio, 1), else_=2)
    cover = select(ReferenceRow.id).where(own).order_by(packshots_first, ReferenceRow.id).limit(1).scalar_subquery()
    with db.read() as session:
        skus = select(SkuRow, count, cover).where(matching(session, query.q))
        if query.code:
            skus = skus.where(SkuRow.code == query.code)
        if query.assortment:
            skus = skus.join(MemberRow).where(
                MemberRow.assortment_id == require_assortment(session, query.assortment).id
            )
        return paginate(session, skus, query, by=SkuRow.code, show=_summary)


def find_sku(session: Session, code: str) -> SkuRow | None:
    return session.scalar(select(SkuRow).where(SkuRow.code == code))


def require_sku(session: Session, code: str, *, remedy: str = "Codes are exact, in letter case and zeros.") -> SkuRow:
    if row := find_sku(session, code):
        return row
    raise NotFound("sku_not_found", f"There is no SKU {code!r}. {remedy}")


def check_room_for_skus(session: Session, more: int = 1) -> None:
    # The highest id is at least the count, and is read without a scan.
    if (session.scalar(select(func.max(SkuRow.id))) or 0) + more <= limits.SKUS:
        return
    if session.execute(select(func.count(SkuRow.id))).scalar_one() + more > limits.SKUS:
        raise Conflict("too_many_skus", f"The catalogue holds at most {limits.SKUS:,} SKUs. Delete some first.")


def create_sku(edit: Edit, *, code: str, body: SkuReplace) -> SkuRow:
    check_room_for_skus(edit.session)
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


def set_fields(row: SkuRow, **fields: object) -> SkuRow:
    for name, value in fields.items():
        setattr(row, name, value)
    row.search_text = searchable(row.code, row.name, row.barcodes)
    return row


def _save(edit: Edit, row: SkuRow, **fields: object) -> SkuRow:
    set_fields(row, **fields)
    edit.session.add(row)
    edit.session.flush()
    edit.changed(row)
    return row


def _summary(row: SkuRow, reference_count: int, cover: int | None) -> SkuSummary:
    return SkuSummary(
        sku=row.code,
        name=row.name,
        barcodes=row.barcodes,
        labels=row.labels,
        active=row.active,
        reference_count=reference_count,
        cover=REFERENCE_IDS.show(cover) if cover else None,
        created_at=row.created_at,
        updated_at=row.updated_at,
    )


def _show(session: Session, row: SkuRow) -> Sku:
    rows = session.scalars(select(ReferenceRow).where(ReferenceRow.sku_id == row.id).order_by(ReferenceRow.id)).all()
    cover = min(rows, key=lambda each: 0 if each.kind == Kind.PACKSHOT else 2 - each.studio, default=None)
    references = [show_reference(reference, row.code) for reference in rows]
    return Sku(**dict(_summary(row, len(references), cover.id if cover else None)), references=references)
