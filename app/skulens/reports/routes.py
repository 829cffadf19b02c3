"""The routes under `/v1/reports`."""

from typing import Annotated, Any

from fastapi import Query

from skulens.core.database import Database
from skulens.reports import availability, compliance, misplaced, schemas, share, shelves
from skulens.reports.schemas import Report, ReportQuery, Row
from skulens.reports.table import Builder, flattened, make_report
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.downloads import TABLE_RESPONSES, download_table
from skulens.web.guard import guarded_router
from skulens.web.state import Db, ReportThreads

router = guarded_router(Role.OPERATOR, tag="reports")

_BAD_SELECTION = ("422 invalid_period", "422 report_too_large")

AnyQuery = Annotated[ReportQuery, Query()]


@router.get("/reports/share", response_model=Report[schemas.Share], responses=TABLE_RESPONSES)
@raises(*_BAD_SELECTION)
async def report_share(query: Annotated[schemas.ShareQuery, Query()], db: Db, threads: ReportThreads) -> Any:
    """Report the share of shelf by SKU or by a label, in facings and in area."""
    return await _answer("share", schemas.Share, share.build, query, db, threads)


@router.get("/reports/availability", response_model=Report[schemas.Stock], responses=TABLE_RESPONSES)
@raises(*_BAD_SELECTION)
async def report_availability(
    query: Annotated[schemas.AvailabilityQuery, Query()], db: Db, threads: ReportThreads
) -> Any:
    """Report whether each store has each SKU, and since when."""
    return await _answer("availability", schemas.Stock, availability.build, query, db, threads)


@router.get("/reports/misplaced", response_model=Report[schemas.Misplaced], responses=TABLE_RESPONSES)
@raises(*_BAD_SELECTION)
async def report_misplaced(query: AnyQuery, db: Db, threads: ReportThreads) -> Any:
    """Report the products that stand where they should not."""
    return await _answer("misplaced", schemas.Misplaced, misplaced.build, query, db, threads)


@router.get("/reports/compliance", response_model=Report[schemas.StoreCompliance], responses=TABLE_RESPONSES)
@raises(*_BAD_SELECTION)
async def report_compliance(query: AnyQuery, db: Db, threads: ReportThreads) -> Any:
    """Report each store's compliance with its planograms, the worst first."""
    return await _answer("compliance", schemas.StoreCompliance, compliance.build, query, db, threads)


@router.get("/reports/shelves", response_model=Report[schemas.ShelfFigures], responses=TABLE_RESPONSES)
@raises(*_BAD_SELECTION)
async def report_shelves(query: AnyQuery, db: Db, threads: ReportThreads) -> Any:
    """List the scans that the other reports rest on, with each one's figures."""
    return await _answer("shelves", schemas.ShelfFigures, shelves.build, query, db, threads)


async def _answer(
    title: str, kind: type[Row], build: Builder[Row], query: ReportQuery, db: Database, threads: ReportThreads
) -> Any:
    """Make a report on one of a few threads, so that reports cannot hold up lookups."""

    def work() -> Any:
        report = make_report(db, build, query)
        if query.format is None:
            return report
        return download_table(f"{title}-{report.start}-{report.end}", query.format, *flattened(kind, report.items))

    return await threads.run(work)
