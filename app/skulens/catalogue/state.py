"""The catalogue's version and its lock, and what an edit relies on."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import CatalogueRow, ReferenceRow, SkuVersionRow
from skulens.core.database import Database
from skulens.registry.active import active_id
from skulens.registry.tables import ActiveModelRow
from skulens.vision.bundle import Task

_ONLY_ROW = 1


class Basis(NamedTuple):
    """What the slow work before an edit relies on: storing pictures, and embedding them."""

    model: str  # the active encoder
    sweeps: int  # if this goes up, the doctor may have cleared a picture that was stored but not yet named


class StaleBasis(Exception):
    """The `Basis` changed between the preparation of an edit and the edit. The caller prepares it again."""


def read_basis(session: Session) -> Basis:
    """Return the `Basis` as it is now."""
    return Basis(active_id(session), session.execute(select(CatalogueRow.sweeps)).scalar_one())


def read_version(session: Session) -> int:
    """Return the catalogue's version. A lookup that begins afterwards sees at least that one."""
    return session.execute(select(CatalogueRow.version)).scalar_one()


def lock_catalogue(session: Session) -> CatalogueRow:
    """Hold off every edit until this transaction ends, and return the catalogue's counters."""
    return session.get_one(CatalogueRow, _ONLY_ROW, with_for_update=True)


def last_change(session: Session) -> int:
    """Return the version at which a SKU or a reference last changed."""
    return session.scalar(select(func.max(SkuVersionRow.version))) or 0


def last_matching_change(session: Session) -> int:
    """Return the version of the last change that a calibration would notice."""
    return session.execute(select(CatalogueRow.matching_version)).scalar_one()


def open_catalogue(db: Database, *, wanted: str | None, default: str) -> str:
    """Create the catalogue if it is new, and return the id of its encoder.

    That becomes `wanted` only while nothing is embedded, and no encoder has been activated.
    """
    with db.write(exclusive=True) as session:
        if session.get(CatalogueRow, _ONLY_ROW, with_for_update=True) is None:
            session.add(CatalogueRow(id=_ONLY_ROW, version=0))
            session.add(ActiveModelRow(task=Task.EMBEDDING, model=default, switches=0))
        active = session.get_one(ActiveModelRow, Task.EMBEDDING)
        if wanted and not active.switches and session.scalar(select(ReferenceRow.id).limit(1)) is None:
            active.model = wanted
        return active.model
