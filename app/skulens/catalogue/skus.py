"""Creating, changing, listing and deleting SKUs."""

import hashlib
from collections.abc import Collection

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import find_alias
from skulens.catalogue.assortments import require_assortment
from skulens.catalogue.barcodes import canonical, is_gtin
from skulens.catalogue.changes import Action, Change, Delta, Values, read_rows, values_of
from skulens.catalogue.dates import holds_now, is_active, is_in_date, require_order
from skulens.catalogue.edits import CHILDREN, Author, editing
from skulens.catalogue.schemas import Kind, Reference, Sku, SkuQuery, SkuReplace, SkuSummary, SkuUpdate
from skulens.catalogue.search import label_condition, search_condition
from skulens.catalogue.tables import REFERENCE_IDS, AliasRow, MemberRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database, count_rows, now
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, Invalid, NotFound
from skulens.web.preconditions import Preconditions

# Of the pictures that are in date, a SKU's cover is the oldest packshot, or else the oldest that looks like one.
_OWN = ReferenceRow.sku_id == SkuRow.id
_COVER_RANK = case(
    (~is_in_date(ReferenceRow), 3), (ReferenceRow.kind == Kind.PACKSHOT, 0), (ReferenceRow.studio, 1), else_=2
)
_COVER = select(ReferenceRow.id).where(_OWN).order_by(_COVER_RANK, ReferenceRow.id).limit(1).scalar_subquery()
_SUMMARIES = select(SkuRow, select(func.count()).where(_OWN).scalar_subquery(), _COVER)


def put_sku(db: Database, author: Author, *, code: str, body: SkuReplace, only_if: Preconditions) -> tuple[Sku, bool]:
    """Create or replace a SKU. Return it, and whether it is new."""
    fields = body.model_dump(exclude={"sku"})
    require_order(fields)
    with editing(db, author) as edit:
        row = _find_to_write(edit.session, code, only_if)
        if body.sku not in (None, code):
            raise Invalid("sku_mismatch", f"The body names {body.sku!r} and the path {code!r}. PATCH changes a code.")
        if row:
            action, delta = Action.SKU_CHANGED, Delta.updating(SkuRow, values_of(row), **fields)
        else:
            check_room_for_skus(edit.session)
            action, delta = Action.SKU_CREATED, Delta(SkuRow, None, new_sku(edit.new_ids(SkuRow)[0], code) | fields)
        edit.apply(Change.to_sku(action, delta.values, [delta]))
        return show_sku(edit.session, delta.values["id"]), row is None


def update_sku(db: Database, author: Author, *, code: str, body: SkuUpdate, only_if: Preconditions) -> Sku:
    """Change the fields that are given, which may include the code, and return the SKU."""
    with editing(db, author) as edit:
        row = _find_to_write(edit.session, code, only_if) or require_sku(edit.session, code)
        if body.sku not in (None, code) and find_sku(edit.session, body.sku) not in (None, row):
            raise Conflict("sku_exists", f"There is already a SKU {body.sku!r}. Choose another code, or merge the two.")
        fields = body.model_dump(exclude={"sku", "aliases"}, exclude_unset=True)
        delta = Delta.updating(SkuRow, values_of(row), code=body.sku or code, **fields)
        require_order(delta.values)
        edit.apply(Change.to_sku(Action.SKU_CHANGED, delta.values, [delta, *_alias_deltas(edit.session, row, body)]))
        return show_sku(edit.session, row.id)


def delete_sku(db: Database, author: Author, *, code: str, only_if: Preconditions) -> None:
    """Delete a SKU, with its references, its aliases and its places in assortments."""
    with editing(db, author) as edit:
        sku = values_of(_find_to_write(edit.session, code, only_if) or require_sku(edit.session, code))
        deltas = [Delta(SkuRow, sku, None)]
        for table in CHILDREN:
            own = read_rows(edit.session, table, table.__table__.c.sku_id == sku["id"])
            deltas += [Delta(table, each, None) for each in own]
        edit.apply(Change.to_sku(Action.SKU_DELETED, sku, deltas))


def get_sku(db: Database, *, code: str) -> Sku:
    """Return a SKU with its references."""
    with db.read() as session:
        return show_sku(session, require_sku(session, code).id)


def list_skus(db: Database, *, query: SkuQuery) -> Page[SkuSummary]:
    """Return one page of the SKUs that pass the query's filters, by code."""
    with db.read() as session:
        is_found = search_condition(session, query.q)
        if query.q and (survivor := find_alias(session, query.q)):
            is_found |= SkuRow.id == survivor
        skus = _SUMMARIES.where(is_found, *(label_condition(session, label) for label in query.label))
        if query.code:
            skus = skus.where((SkuRow.code == query.code) | (SkuRow.id == find_alias(session, query.code)))
        if query.active is not None:
            skus = skus.where(is_active() if query.active else ~is_active())
        if query.assortment:
            assortment = require_assortment(session, query.assortment)
            skus = skus.join(MemberRow).where(MemberRow.assortment_id == assortment.id)
        return paginate(session, skus, query, by=SkuRow.code, show=_summary)


def summaries_of(session: Session, codes: Collection[str]) -> list[SkuSummary]:
    """Return the SKUs that have one of these codes."""
    return [_summary(*row) for row in session.execute(_SUMMARIES.where(SkuRow.code.in_(codes)))]


def find_sku(session: Session, code: str) -> SkuRow | None:
    """Return the row of the SKU with this code or alias, or None."""
    if row := session.scalar(select(SkuRow).where(SkuRow.code == code)):
        return row
    return session.scalar(select(SkuRow).join(AliasRow).where(AliasRow.code == code))


def find_by_barcode(db: Database, gtin: str, sku_id: int) -> tuple[list[int], bool]:
    """Return the ids of the active SKUs with this GTIN-14 as a barcode or as their code.

    Also return whether the SKU `sku_id` lists any GTIN as a barcode.
    """
    gtin = canonical(gtin)
    with db.read() as session:
        rows = session.scalars(select(SkuRow).where(is_active(), search_condition(session, gtin)))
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


def new_sku(sku_id: int, code: str) -> Values:
    """Return the values of a SKU of which nothing is known but its code."""
    fields = {"id": sku_id, "code": code, "name": code, "barcodes": [], "labels": {}, "active": True}
    return fields | {"active_from": None, "active_until": None, "created_at": now()}


def show_sku(session: Session, sku_id: int) -> Sku:
    """Return a SKU as the API shows it."""
    summary = _summary(*session.execute(_SUMMARIES.where(SkuRow.id == sku_id)).one())
    references = read_rows(session, ReferenceRow, ReferenceRow.sku_id == sku_id)
    aliases = sorted(filter(None, session.scalars(select(AliasRow.code).where(AliasRow.sku_id == sku_id))))
    sku = Sku(
        **dict(summary), aliases=aliases, references=[show_reference(each, summary.sku) for each in references], etag=""
    )
    written = sku.model_dump_json(exclude={"active_now", "cover"})  # those two change when a date passes
    sku.etag = f'"{hashlib.sha256(written.encode()).hexdigest()[:32]}"'
    return sku


def show_reference(values: Values, code: str) -> Reference:
    """Return a reference of the SKU `code` as the API shows it."""
    return Reference.model_validate(values | {"id": REFERENCE_IDS.show(values["id"]), "sku": code})


def _find_to_write(session: Session, code: str, only_if: Preconditions) -> SkuRow | None:
    """Return the row of the SKU with this code, or None. Raise a `Problem` for an alias, or a failed precondition.

    A system that still lists an old code would otherwise replace or delete the SKU that it went into.
    """
    row = find_sku(session, code)
    if row and row.code != code:
        raise Conflict("sku_merged", f"{code!r} was merged into {row.code!r}. Use that code.", sku=row.code)
    if only_if.are_given:
        only_if.check(show_sku(session, row.id).etag if row else None, f"the SKU {code!r}")
    return row


def _alias_deltas(session: Session, row: SkuRow, body: SkuUpdate) -> list[Delta]:
    """Return the deltas that free the aliases which an update leaves out. One that becomes the code swaps with it."""
    aliases = read_rows(session, AliasRow, AliasRow.sku_id == row.id, AliasRow.code.is_not(None))
    if unknown := set(body.aliases or ()) - {row.code, *(each["code"] for each in aliases)}:
        raise Invalid("invalid_request", f"aliases: {min(unknown)!r} is none of this SKU's. Only a merge adds one.")
    deltas = []
    for alias in aliases:
        if alias["code"] == body.sku:
            deltas.append(Delta.updating(AliasRow, alias, code=row.code))
        elif "aliases" in body.model_fields_set and alias["code"] not in body.aliases:
            deltas.append(Delta.updating(AliasRow, alias, code=None))
    return deltas


def _summary(row: SkuRow, reference_count: int, cover: int | None) -> SkuSummary:
    derived = {"cover": REFERENCE_IDS.show(cover) if cover else None, "active_now": row.active and holds_now(row)}
    return SkuSummary.from_row(row, sku=row.code, reference_count=reference_count, **derived)
