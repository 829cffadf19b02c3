"""Following merges: from the code or the id of a merged SKU to the SKU that it went into."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import AliasRow, SkuRow
from skulens.core.database import chunks

ALIASES = select(AliasRow.code, SkuRow.code).join_from(AliasRow, SkuRow).where(AliasRow.code.is_not(None))


def find_alias(session: Session, code: str) -> int | None:
    """Return the id of the SKU that has `code` as an alias, or None."""
    return session.scalar(select(AliasRow.sku_id).where(AliasRow.code == code))


def ids_by_code(session: Session, codes: Sequence[str]) -> dict[str, int]:
    """Return the id of the SKU that each code or alias stands for, without those that are unknown."""
    found: dict[str, int] = {}
    for chunk in chunks(codes):
        found.update(session.execute(select(SkuRow.code, SkuRow.id).where(SkuRow.code.in_(chunk))).all())
    for chunk in chunks([code for code in codes if code not in found]):
        aliases = session.execute(select(AliasRow.code, AliasRow.sku_id).where(AliasRow.code.in_(chunk)))
        found |= {str(code): sku_id for code, sku_id in aliases}
    return found


def survivors(session: Session, sku_ids: Collection[int]) -> dict[int, int]:
    """Return, for those of these SKUs that have been merged, the id of the SKU that each went into."""
    query, connection = select(AliasRow.id, AliasRow.sku_id), session.connection()
    pages = (connection.execute(query.where(AliasRow.id.in_(ids))) for ids in chunks(list(sku_ids)))
    return {merged: survivor for page in pages for merged, survivor in page}


def current_names(session: Session, sku_ids: Collection[int]) -> dict[int, tuple[str, str]]:
    """Return the code and the name that each of these SKUs goes by now, without those that are deleted."""
    own = select(SkuRow.id, SkuRow.code, SkuRow.name)
    merged = select(AliasRow.id, SkuRow.code, SkuRow.name).join_from(AliasRow, SkuRow)
    names: dict[int, tuple[str, str]] = {}
    for query, column in ((own, SkuRow.id), (merged, AliasRow.id)):
        for ids in chunks([sku for sku in sku_ids if sku not in names]):
            names |= {sku: (code, name) for sku, code, name in session.execute(query.where(column.in_(ids)))}
    return names


def current_codes(session: Session, sku_ids: Collection[int]) -> dict[int, str]:
    """Return the codes of `current_names`."""
    return {sku: code for sku, (code, _) in current_names(session, sku_ids).items()}


def surviving(sku_id: SQLColumnExpression[Any]) -> ColumnElement[int]:
    """Return a column of SKU ids with each merged one replaced by the one that it went into."""
    return func.coalesce(select(AliasRow.sku_id).where(AliasRow.id == sku_id).scalar_subquery(), sku_id)
