"""The routes under `/v1/planograms` and `/v1/shelves`."""

from typing import Annotated

from fastapi import Query, Response

from skulens.core import limits
from skulens.core.paging import Page
from skulens.core.text import Code
from skulens.planograms import schemas, service, shelves
from skulens.planograms.files import import_planogram
from skulens.planograms.table import HEADER, table_of
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.downloads import TABLE_RESPONSES, TableFormat, download_table
from skulens.web.guard import guarded_router
from skulens.web.receipts import CurrentReceipt
from skulens.web.state import Db, PageQuery
from skulens.web.uploads import MULTIPART

readers = guarded_router(Role.LOOKUP, tag="planograms")
writers = guarded_router(Role.OPERATOR, tag="planograms", max_bytes=limits.PLANOGRAM_BYTES)


@readers.get("/planograms")
def list_planograms(paging: PageQuery, db: Db) -> Page[schemas.PlanogramSummary]:
    """List planograms, by name."""
    return service.list_planograms(db, paging=paging)


@writers.post("/planograms", status_code=201)
@raises("409 too_many_planograms", "422 invalid_planogram")
def create_planogram(
    form: Annotated[schemas.PlanogramForm, MULTIPART], db: Db, receipt: CurrentReceipt
) -> schemas.Planogram:
    """Import a planogram from a file. If the name is taken, the file becomes its next version."""
    return import_planogram(db, receipt, form=form)


@readers.get("/planograms/{name:code}", response_model=schemas.Planogram, responses=TABLE_RESPONSES)
@raises("404 planogram_not_found")
def get_planogram(name: Code, db: Db, format: TableFormat | None = None) -> schemas.Planogram | Response:
    """Get a planogram, or with `format` download it as a table that can be imported again."""
    planogram = service.get_planogram(db, name=name)
    return download_table("planogram", format, HEADER, table_of(planogram)) if format else planogram


@writers.put("/planograms/{name:code}", responses={201: {"model": schemas.Planogram}})
@raises("409 planogram_changed", "409 planogram_exists", "409 too_many_planograms")
def put_planogram(name: Code, body: schemas.PlanogramReplace, response: Response, db: Db) -> schemas.Planogram:
    """Create a planogram, or replace its rows."""
    planogram, is_new = service.put_planogram(db, name=name, body=body)
    response.status_code = 201 if is_new else 200
    return planogram


@writers.delete("/planograms/{name:code}", status_code=204)
@raises("404 planogram_not_found")
def delete_planogram(name: Code, db: Db) -> None:
    """Delete a planogram. Scans keep the version that they were checked against."""
    service.delete_planogram(db, name=name)


@readers.get("/shelves")
def list_shelves(query: Annotated[schemas.ShelfQuery, Query()], db: Db) -> Page[schemas.Shelf]:
    """List the shelves that are set up, by store."""
    return shelves.list_shelves(db, query=query)


@writers.put("/shelves", responses={201: {"model": schemas.Shelf}})
@raises("404 assortment_not_found", "404 planogram_not_found", "409 too_many_shelves")
def put_shelf(body: schemas.Shelf, response: Response, db: Db) -> schemas.Shelf:
    """Set a shelf's planogram and assortment, so that a scan need name only the store and the shelf."""
    shelf, is_new = shelves.put_shelf(db, body=body)
    response.status_code = 201 if is_new else 200
    return shelf


@writers.delete("/shelves", status_code=204)
@raises("404 shelf_not_found")
def delete_shelf(name: Annotated[schemas.ShelfName, Query()], db: Db) -> None:
    """Forget a shelf's planogram and assortment. Its scans stay."""
    shelves.delete_shelf(db, name=name)
