"""What each report works out, and how that becomes a page of JSON or a download."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple

from pydantic import BaseModel
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.paging import slice_of
from skulens.reports.products import Products
from skulens.reports.schemas import Report, ReportQuery, Row, Series, WithDetails
from skulens.reports.selection import Selection


class Table(NamedTuple, Generic[Row]):
    """A report's result. Its rows are made only as they are asked for, as most are never shown."""

    total: int
    rows: Callable[[slice], list[Row]]
    figures: dict[str, int | float | None]
    series: list[Series]


Builder = Callable[[Session, Selection, Products, Any], Table[Row]]


def share_of(part: float, whole: float) -> float:
    """Return a share as the API shows it, which is 0 of nothing."""
    return round(float(part / whole), 4) if whole else 0.0


def make_report(db: Database, build: Builder[Row], query: ReportQuery) -> Report[Row]:
    """Return a page of a report or, if the query asks for a download, all its rows."""
    with db.read() as session:
        selection = Selection(session, query)
        table = build(session, selection, Products(session, selection, query), query)
        page, cursor = (slice(None), None) if query.format else slice_of(query, table.total)
        return Report(
            items=table.rows(page),
            next=cursor,
            start=selection.period.start,
            end=selection.period.end,
            stores=len({visit.store_key for visit in selection.newest.all}),
            shelves=len(selection.newest.all),
            left_out=selection.left_out,
            total=table.total,
            figures=table.figures,
            series=table.series,
        )


def flattened(kind: type[BaseModel], rows: Sequence[BaseModel]) -> tuple[list[str], Iterator[list[object]]]:
    """Return the header and the cells of a download, in which each label is a column."""
    fields = [name for name in kind.model_fields if name not in WithDetails.model_fields]
    detailed = [row for row in rows if isinstance(row, WithDetails) and row.labels is not None]
    labels = sorted({name for row in detailed for name in row.labels or ()})

    def cells(row: BaseModel) -> list[object]:
        values = [
            f"{each:%Y-%m-%dT%H:%M:%SZ}" if isinstance(each, datetime) else each for each in map(vars(row).get, fields)
        ]
        if detailed and isinstance(row, WithDetails):
            values += [" | ".join(row.barcodes or ()), *map((row.labels or {}).get, labels)]
        return values

    return [*fields, *(["barcodes", *(f"label:{name}" for name in labels)] if detailed else [])], map(cells, rows)
