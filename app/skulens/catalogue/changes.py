"""A change to the catalogue as a value: the rows that it touches, each as it is before and after.

The same value is written by an edit, listed by a dry run, kept as history, and reversed by an undo.
"""

import enum
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from skulens.catalogue.tables import DATES, AliasRow, AssortmentRow, MemberRow, ReferenceRow, SkuRow
from skulens.core.database import Table, chunks

Values = dict[str, Any]  # a row's `FIELDS`

# History stores these by name, so a field that is renamed or added needs a migration of it too. The other columns are
# derived, and every edit keeps them in step.
FIELDS: dict[type[Table], tuple[str, ...]] = {
    SkuRow: ("id", "code", "name", "barcodes", "labels", "active", *DATES, "created_at"),
    AssortmentRow: ("id", "name"),
    ReferenceRow: (
        *("id", "sku_id", "sha256", "media_type", "filename", "kind", "studio", "crop_key", "group"),
        *("confirmed", *DATES, "created_at"),
    ),
    MemberRow: ("assortment_id", "sku_id"),
    AliasRow: ("id", "code", "sku_id"),
}

_TABLES = {table.__tablename__: table for table in FIELDS}


class Action(enum.StrEnum):
    """What a change did."""

    SKU_CREATED = "sku.created"
    SKU_CHANGED = "sku.changed"
    SKU_DELETED = "sku.deleted"
    SKU_MERGED = "sku.merged"
    REFERENCE_ADDED = "reference.added"
    REFERENCE_CHANGED = "reference.changed"
    REFERENCE_DELETED = "reference.deleted"
    ASSORTMENT_CREATED = "assortment.created"
    ASSORTMENT_CHANGED = "assortment.changed"
    ASSORTMENT_DELETED = "assortment.deleted"
    UNDO = "undo"


class RowKey(NamedTuple):
    """A row's table and primary key. For a member, that is its assortment's id and then its SKU's."""

    table: type[Table]
    id: int
    member: int = 0


class Delta(NamedTuple):
    """One row before and after a change. None stands for no row."""

    table: type[Table]
    before: Values | None
    after: Values | None

    @classmethod
    def updating(cls, table: type[Table], values: Values, /, **fields: object) -> Self:
        """Return the delta that sets some fields of a row."""
        return cls(table, values, values | fields)

    @classmethod
    def from_stored(cls, table: str, before: str | None, after: str | None) -> Self:
        """Return the delta that `stored` gave these three for."""
        return cls(_TABLES[table], _parse(before), _parse(after))

    def stored(self) -> tuple[str, str | None, str | None]:
        """Return the table's name, and each side as JSON."""
        before, after = (to_json(side).decode() if side else None for side in (self.before, self.after))
        return self.table.__tablename__, before, after

    @property
    def values(self) -> Values:
        """The row afterwards or, if it is deleted, before."""
        return self.after or self.before or {}

    @property
    def key(self) -> RowKey:
        """What tells the row from every other."""
        return key_of(self.table, self.values)

    @property
    def sku_ids(self) -> list[int]:
        """The SKU that the row is or belongs to, and then any other that it moves to."""
        field = "id" if self.table is SkuRow else "sku_id"
        return list(dict.fromkeys(side[field] for side in (self.before, self.after) if side and field in side))


class Change(NamedTuple):
    """The deltas that are made and undone together, and the SKU or the assortment that they are about."""

    action: Action
    deltas: Sequence[Delta]  # those of the SKU or the assortment itself come first
    sku_id: int | None = None
    sku: str | None = None
    assortment_id: int | None = None
    assortment: str | None = None
    undoes: int | None = None

    @classmethod
    def to_sku(cls, action: Action, sku: Values, deltas: Sequence[Delta]) -> Self:
        """Return a change to a SKU, without the deltas that change nothing."""
        return cls(action, [each for each in deltas if each.before != each.after], sku["id"], sku["code"])

    @classmethod
    def to_assortment(cls, action: Action, assortment: Values, deltas: Sequence[Delta]) -> Self:
        """Return a change to an assortment, without the deltas that change nothing."""
        deltas = [each for each in deltas if each.before != each.after]
        return cls(action, deltas, assortment_id=assortment["id"], assortment=assortment["name"])


def key_of(table: type[Table], values: Values) -> RowKey:
    """Return a row's table and primary key."""
    return (
        RowKey(table, values["assortment_id"], values["sku_id"]) if table is MemberRow else RowKey(table, values["id"])
    )


def parents_of(table: type[Table], values: Values) -> list[RowKey]:
    """Return the keys of the SKU and the assortment that a row belongs to."""
    if table is MemberRow:
        return [RowKey(SkuRow, values["sku_id"]), RowKey(AssortmentRow, values["assortment_id"])]
    return [RowKey(SkuRow, values["sku_id"])] if "sku_id" in values else []


def values_of(row: Table) -> Values:
    """Return the fields of a row that a session has loaded."""
    return {name: getattr(row, name) for name in FIELDS[type(row)]}


def read_rows(session: Session, table: type[Table], *conditions: ColumnElement[bool]) -> list[Values]:
    """Return the rows that meet the conditions, in the order of their keys."""
    names = FIELDS[table]
    query = select(*(getattr(table, name) for name in names)).where(*conditions).order_by(*table.__table__.primary_key)
    return [dict(zip(names, row, strict=True)) for row in session.connection().execute(query)]


def read_rows_by(
    session: Session, column: InstrumentedAttribute[Any], wanted: Sequence[object], *conditions: ColumnElement[bool]
) -> list[Values]:
    """Return the rows that have one of any number of values in a column."""
    table: Any = column.class_
    return [row for chunk in chunks(wanted) for row in read_rows(session, table, column.in_(chunk), *conditions)]


def _parse(text: str | None) -> Values | None:
    if text is None:
        return None
    values: Values = from_json(text)
    return values | {name: datetime.fromisoformat(values[name]) for name in (*DATES, "created_at") if values.get(name)}
