"""The dates between which a SKU or a reference is matched. Nothing is written when one passes."""

from collections.abc import Mapping
from datetime import datetime, time
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, select, union
from sqlalchemy.orm import Session

from skulens.catalogue.tables import Dated, ReferenceRow, SkuRow
from skulens.core.database import UtcTime, now
from skulens.core.problems import Invalid
from skulens.core.times import write_time

TIMES_OF_DAY = {"active_from": time.min, "active_until": time.max}  # of a date that comes with no time

_COLUMNS = [
    (SkuRow.active_from, SkuRow.id),
    (SkuRow.active_until, SkuRow.id),
    (ReferenceRow.active_from, ReferenceRow.sku_id),
    (ReferenceRow.active_until, ReferenceRow.sku_id),
]


def is_in_date(table: type[Dated], at: datetime | None = None) -> ColumnElement[bool]:
    """Return the condition that a row's dates hold at a time, which by default is whenever the query is run."""
    moment = bindparam(None, callable_=lambda: at or now(), type_=UtcTime())
    has_begun = table.active_from.is_(None) | (table.active_from <= moment)
    return has_begun & (table.active_until.is_(None) | (table.active_until > moment))


def is_active(at: datetime | None = None) -> ColumnElement[bool]:
    """Return the condition that a SKU is active, and within its dates."""
    return SkuRow.active & is_in_date(SkuRow, at)


def is_matched(at: datetime | None = None) -> ColumnElement[bool]:
    """Return the condition, on a reference that is joined to its SKU, that lookups are compared with it."""
    return is_active(at) & is_in_date(ReferenceRow, at)


def holds_now(row: Dated) -> bool:
    """Return whether the present lies between a loaded row's dates."""
    moment = now()
    return (row.active_from or moment) <= moment and (row.active_until is None or moment < row.active_until)


def next_date(session: Session, after: datetime) -> datetime | None:
    """Return the first time after the given one at which a SKU or a reference starts or ends, or None."""
    firsts = select(*(select(func.min(column)).where(column > after).scalar_subquery() for column, _ in _COLUMNS))
    return min(filter(None, session.connection().execute(firsts).one()), default=None)


def skus_with_dates(session: Session, after: datetime, until: datetime) -> list[int]:
    """Return the SKUs that start or end in a period, or that have a reference which does."""
    queries = (select(sku).where(column > after, column <= until) for column, sku in _COLUMNS)
    return list(session.connection().scalars(union(*queries)))


def require_order(values: Mapping[str, Any]) -> None:
    """Raise `Invalid` if a row would end before it starts."""
    start, end = values["active_from"], values["active_until"]
    if start and end and end <= start:
        detail = f"It would end ({write_date('active_until', end)}) before it starts ({write_time(start)})."
        raise Invalid("invalid_dates", detail)


def write_date(field: str, moment: datetime | None) -> str | None:
    """Return the value of `active_from` or `active_until` as text, which is a date alone if that says it all."""
    return write_time(moment, time_of_day=TIMES_OF_DAY[field]) if moment else None
