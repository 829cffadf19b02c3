"""Assortments: the SKUs that one store or shelf carries."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from skulens.catalogue.schemas import Assortment, AssortmentReplace, AssortmentSummary, AssortmentUpdate
from skulens.catalogue.state import editing
from skulens.catalogue.tables import AssortmentRow, MemberRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict, Invalid, NotFound
from skulens.matching.references import Ids

T = TypeVar("T")

_CACHE_SIZE = 128  # assortments


def put_assortment(db: Database, *, name: str, body: AssortmentReplace) -> tuple[Assortment, bool]:
    """Create or replace an assortment. Return it, and whether it is new."""
    if body.name not in (None, name):
        raise Invalid("assortment_mismatch", f"The body names {body.name!r} and the path {name!r}.")
    with editing(db) as edit:
        wanted = _sku_ids(edit.session, body.skus)
        existing = _find(edit.session, name)
        row = existing or _create(edit.session, name)
        _set_members(edit.session, row, wanted)
        return _show(edit.session, row), existing is None


def update_assortment(db: Database, *, name: str, body: AssortmentUpdate) -> Assortment:
    """Add SKUs to an assortment and remove others, and return it."""
    if both := sorted(set(body.add) & set(body.remove)):
        raise Invalid("invalid_request", f"These codes are in both `add` and `remove`: {_list_codes(both)}.")
    with editing(db) as edit:
        session = edit.session
        row = require_assortment(session, name)
        wanted = _sku_ids(session, body.add).union(_members(session, row.id)) - _sku_ids(session, body.remove)
        _set_members(session, row, wanted)
        return _show(session, row)


def extend_assortment(session: Session, name: str, codes: Sequence[str]) -> None:
    """Add SKUs to an assortment, which is created if it is new. The caller must have begun an edit."""
    row = _find(session, name) or _create(session, name)
    _set_members(session, row, _sku_ids(session, codes).union(_members(session, row.id)))


def delete_assortment(db: Database, *, name: str) -> None:
    """Delete an assortment. Its SKUs stay."""
    with editing(db) as edit:
        edit.session.delete(require_assortment(edit.session, name))


def get_assortment(db: Database, *, name: str) -> Assortment:
    """Return an assortment with its SKUs' codes."""
    with db.read() as session:
        return _show(session, require_assortment(session, name))


def list_assortments(db: Database, *, paging: Paging) -> Page[AssortmentSummary]:
    """Return one page of the assortments, by name."""
    count = select(func.count()).where(MemberRow.assortment_id == AssortmentRow.id).scalar_subquery()
    with db.read() as session:
        return paginate(session, select(AssortmentRow, count), paging, by=AssortmentRow.name, show=_summary)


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


def _create(session: Session, name: str) -> AssortmentRow:
    if count_rows(session, select(AssortmentRow.id)) >= limits.ASSORTMENTS:
        raise Conflict("too_many_assortments", f"There are {limits.ASSORTMENTS:,} assortments. Delete some first.")
    row = AssortmentRow(name=name, version=0)
    session.add(row)
    session.flush()
    return row


def _members(session: Session, assortment_id: int) -> Sequence[int]:
    return session.connection().scalars(select(MemberRow.sku_id).where(MemberRow.assortment_id == assortment_id)).all()


def _set_members(session: Session, row: AssortmentRow, wanted: set[int]) -> None:
    """Make `wanted` the assortment's SKUs, and bump its version if that changes it."""
    if len(wanted) > limits.ASSORTMENT_SKUS:
        raise Conflict("assortment_too_large", f"An assortment holds at most {limits.ASSORTMENT_SKUS:,} SKUs.")
    held = set(_members(session, row.id))
    if held != wanted:
        row.version += 1
    for gone in chunks(list(held - wanted)):
        session.execute(delete(MemberRow).where(MemberRow.assortment_id == row.id, MemberRow.sku_id.in_(gone)))
    if new := wanted - held:
        session.execute(insert(MemberRow), [{"assortment_id": row.id, "sku_id": sku_id} for sku_id in new])


def _sku_ids(session: Session, codes: Sequence[str]) -> set[int]:
    """Return the ids of the SKUs with these codes. Raise `Invalid` if any is unknown."""
    found: dict[str, int] = {}
    for chunk in chunks(codes):
        found.update(session.execute(select(SkuRow.code, SkuRow.id).where(SkuRow.code.in_(chunk))).all())
    if unknown := [code for code in dict.fromkeys(codes) if code not in found]:
        detail = f"These codes are not in the catalogue: {_list_codes(unknown)}. Create them, or leave them out."
        raise Invalid("unknown_skus", detail, skus=unknown)
    return set(found.values())


def sample_assortments(session: Session, count: int = 50) -> list[Ids]:
    """Return the SKU ids of each of the newest assortments."""
    newest = session.scalars(select(AssortmentRow.id).order_by(AssortmentRow.id.desc()).limit(count)).all()
    return [np.array(_members(session, each), np.int64) for each in newest]


def chunks(values: Sequence[T], size: int = 10_000) -> Iterator[Sequence[T]]:
    """Split values into chunks, as a statement takes only so many parameters."""
    return (values[start : start + size] for start in range(0, len(values), size))


def _list_codes(codes: Sequence[str], shown: int = 20) -> str:
    """Return the first codes and a count of the rest, for a message."""
    return ", ".join(map(repr, codes[:shown])) + (f" and {len(codes) - shown:,} more" if codes[shown:] else "")


def _find(session: Session, name: str) -> AssortmentRow | None:
    return session.scalar(select(AssortmentRow).where(AssortmentRow.name == name))


def require_assortment(session: Session, name: str) -> AssortmentRow:
    """Return an assortment's row, or raise `NotFound`."""
    if row := _find(session, name):
        return row
    raise NotFound("assortment_not_found", f"There is no assortment {name!r}. GET /v1/assortments lists them.")


def _summary(row: AssortmentRow, sku_count: int) -> AssortmentSummary:
    return AssortmentSummary(name=row.name, sku_count=sku_count)


def _show(session: Session, row: AssortmentRow) -> Assortment:
    members = select(SkuRow.code).join(MemberRow).where(MemberRow.assortment_id == row.id)
    codes = sorted(session.scalars(members))
    return Assortment(name=row.name, sku_count=len(codes), skus=codes)
