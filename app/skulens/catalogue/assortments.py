"""Assortments: the SKUs that one store or shelf carries."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import ids_by_code
from skulens.catalogue.barcodes import canonical
from skulens.catalogue.changes import Action, Change, Delta, Values, values_of
from skulens.catalogue.edits import Author, editing
from skulens.catalogue.schemas import Assortment, AssortmentReplace, AssortmentSummary, AssortmentUpdate
from skulens.catalogue.search import barcode_owners
from skulens.catalogue.tables import AssortmentRow, MemberRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database, Table, count_rows
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict, Invalid, NotFound
from skulens.matching.references import Ids

_CACHE_SIZE = 128  # assortments


def put_assortment(db: Database, author: Author, *, name: str, body: AssortmentReplace) -> tuple[Assortment, bool]:
    """Create or replace an assortment. Return it, and whether it is new."""
    if body.name not in (None, name):
        raise Invalid("assortment_mismatch", f"The body names {body.name!r} and the path {name!r}. PATCH renames it.")
    with editing(db, author) as edit:
        change = plan_members(edit.session, edit.new_ids, name, _sku_ids(edit.session, body.skus), replacing=True)
        edit.apply(change)
        return _show(edit.session, name), change.action == Action.ASSORTMENT_CREATED


def update_assortment(db: Database, author: Author, *, name: str, body: AssortmentUpdate) -> Assortment:
    """Rename an assortment, add SKUs to it and remove others, and return it."""
    with editing(db, author) as edit:
        session, new_name = edit.session, body.name or name
        assortment = values_of(require_assortment(session, name))
        if new_name != name and _find(session, new_name):
            raise Conflict("assortment_exists", f"There is already an assortment {new_name!r}. Choose another name.")
        added, removed = _sku_ids(session, body.add), _sku_ids(session, body.remove)
        if both := added & removed:
            codes = sorted(session.scalars(select(SkuRow.code).where(SkuRow.id.in_(sorted(both)[:1_000]))))
            raise Invalid("invalid_request", f"These codes are in both `add` and `remove`: {_list_codes(codes)}.")
        held = set(_members(session, assortment["id"]))
        members = _member_deltas(assortment, held, (held | added) - removed)
        deltas = [Delta.updating(AssortmentRow, assortment, name=new_name), *members]
        edit.apply(Change.to_assortment(Action.ASSORTMENT_CHANGED, deltas[0].values, deltas))
        return _show(session, new_name)


def plan_members(
    session: Session, new_ids: Callable[[type[Table]], Sequence[int]], name: str, sku_ids: set[int], *, replacing: bool
) -> Change:
    """Return the change that puts SKUs into an assortment, beside its members or `replacing` them. It may be new."""
    if row := _find(session, name):
        held = set(_members(session, row.id))
        deltas = _member_deltas(values_of(row), held, sku_ids if replacing else held | sku_ids)
        return Change.to_assortment(Action.ASSORTMENT_CHANGED, values_of(row), deltas)
    if count_rows(session, select(AssortmentRow.id)) >= limits.ASSORTMENTS:
        raise Conflict("too_many_assortments", f"There are {limits.ASSORTMENTS:,} assortments. Delete some first.")
    assortment = {"id": new_ids(AssortmentRow)[0], "name": name}
    deltas = [Delta(AssortmentRow, None, assortment), *_member_deltas(assortment, set(), sku_ids)]
    return Change.to_assortment(Action.ASSORTMENT_CREATED, assortment, deltas)


def delete_assortment(db: Database, author: Author, *, name: str) -> None:
    """Delete an assortment. Its SKUs stay."""
    with editing(db, author) as edit:
        assortment = values_of(require_assortment(edit.session, name))
        members = _member_deltas(assortment, set(_members(edit.session, assortment["id"])), set())
        deltas = [Delta(AssortmentRow, assortment, None), *members]
        edit.apply(Change.to_assortment(Action.ASSORTMENT_DELETED, assortment, deltas))


def get_assortment(db: Database, *, name: str) -> Assortment:
    """Return an assortment with its SKUs' codes."""
    with db.read() as session:
        return _show(session, name)


def list_assortments(db: Database, *, paging: Paging) -> Page[AssortmentSummary]:
    """Return one page of the assortments, by name."""
    count = select(func.count()).where(MemberRow.assortment_id == AssortmentRow.id).scalar_subquery()
    with db.read() as session:
        return paginate(session, select(AssortmentRow, count), paging, by=AssortmentRow.name, show=_summary)


def require_assortment(session: Session, name: str) -> AssortmentRow:
    """Return an assortment's row, or raise `NotFound`."""
    if row := _find(session, name):
        return row
    raise NotFound("assortment_not_found", f"There is no assortment {name!r}. GET /v1/assortments lists them.")


def sample_assortments(session: Session, count: int = 50) -> list[Ids]:
    """Return the SKU ids of each of the newest assortments."""
    newest = session.scalars(select(AssortmentRow.id).order_by(AssortmentRow.id.desc()).limit(count)).all()
    return [np.array(_members(session, each), np.int64) for each in newest]


class AssortmentCache:
    """A cache of the SKUs of recently used assortments. Each use checks the assortment's version."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._cached = lru_cache(_CACHE_SIZE)(self._read)

    def sku_ids(self, name: str) -> Ids:
        """Return the ids of an assortment's SKUs, or raise `NotFound`."""
        with self._db.read() as session:
            row = require_assortment(session, name)
        return self._cached(row.id, row.version)

    def _read(self, assortment_id: int, _version: int) -> Ids:
        """Return an assortment's SKUs at that version or a later one. If it has been deleted since, there are none."""
        with self._db.read() as session:
            return np.array(_members(session, assortment_id), np.int64)


def _members(session: Session, assortment_id: int) -> Sequence[int]:
    return session.connection().scalars(select(MemberRow.sku_id).where(MemberRow.assortment_id == assortment_id)).all()


def _member_deltas(assortment: Values, held: set[int], wanted: set[int]) -> list[Delta]:
    """Return the deltas that make `wanted` an assortment's SKUs. Raise `Conflict` if they are too many."""
    if len(wanted) > limits.ASSORTMENT_SKUS:
        raise Conflict("assortment_too_large", f"An assortment holds at most {limits.ASSORTMENT_SKUS:,} SKUs.")
    members = ({"assortment_id": assortment["id"], "sku_id": sku_id} for sku_id in sorted(held ^ wanted))
    return [
        Delta(MemberRow, each, None) if each["sku_id"] in held else Delta(MemberRow, None, each) for each in members
    ]


def _sku_ids(session: Session, codes: Sequence[str]) -> set[int]:
    """Return the ids of the SKUs with these codes, aliases or barcodes. Raise `Invalid` if any names none, or two."""
    found, others = ids_by_code(session, codes), list[str]()
    rest = [code for code in dict.fromkeys(codes) if code not in found]
    owners = barcode_owners(session, rest) if rest else {}
    for barcode in rest:
        match owners.get(canonical(barcode), []):
            case []:
                others.append(barcode)
            case [(sku_id, _)]:
                found[barcode] = sku_id
            case [(_, first), (_, second), *_]:
                detail = f"{barcode} is a barcode of both {first!r} and {second!r}. Give the code, or merge the two."
                raise Invalid("shared_barcode", detail)
    if others:
        detail = f"No SKU has these as its code or barcode: {_list_codes(others)}. Create them, or leave them out."
        raise Invalid("unknown_skus", detail, skus=others)
    return set(found.values())


def _list_codes(codes: Sequence[str], shown: int = 20) -> str:
    """Return the first codes and a count of the rest, for a message."""
    return ", ".join(map(repr, codes[:shown])) + (f" and {len(codes) - shown:,} more" if codes[shown:] else "")


def _find(session: Session, name: str) -> AssortmentRow | None:
    return session.scalar(select(AssortmentRow).where(AssortmentRow.name == name))


def _summary(row: AssortmentRow, sku_count: int) -> AssortmentSummary:
    return AssortmentSummary(name=row.name, sku_count=sku_count)


def _show(session: Session, name: str) -> Assortment:
    members = select(SkuRow.code).join(MemberRow).where(MemberRow.assortment_id == require_assortment(session, name).id)
    codes = sorted(session.scalars(members))
    return Assortment(name=name, sku_count=len(codes), skus=codes)
