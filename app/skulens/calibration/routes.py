"""The routes for the calibration and the catalogue's health."""

from typing import Annotated

from skulens.calibration import health, service
from skulens.calibration.schemas import Calibration, CalibrationUpdate, CatalogueHealth
from skulens.outcomes.service import LookupCounter
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.guard import guarded_router
from skulens.web.state import Db, app_state

router = guarded_router(Role.OPERATOR, tag="calibration")


@router.get("/calibration")
def get_calibration(db: Db) -> Calibration:
    """Get how far the active model is fitted to the catalogue, and what each precision costs in coverage."""
    return service.get_calibration(db)


@router.patch("/calibration")
@raises("404 dataset_not_found")
def update_calibration(body: CalibrationUpdate, db: Db) -> Calibration:
    """Change the fields that are given. A new `precision` holds from the next lookup."""
    return service.update_calibration(db, body=body)


@router.get("/catalogue/health")
def get_catalogue_health(db: Db, counter: Annotated[LookupCounter, app_state("lookup_counter")]) -> CatalogueHealth:
    """Get the expected accuracy, SKUs that need photos, confused pairs, suspect references and figures by week."""
    counter.flush()
    return health.get_health(db)
