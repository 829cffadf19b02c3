"""The catalogue's version and active model, and the transaction in which it is changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import CatalogueRow, ChangeRow, ReferenceRow, SkuRow
from skulens.core.database import Database


class Glance(NamedTuple):
    version: int
    model: str
    switches: int
    fits: int
    precision: float
    review_limit: int


_ONLY_ROW = 1
_GLANCE = select(*CatalogueRow.__table__.columns[Glance._fields])


class Switched(Exception):
    """Another model was activated, or files were cleared, while something was at work. It starts again."""


@dataclass(frozen=True)
class Edit:
    session: Session
    version: int
    model: str
    sweeps: int  # if it has gone up since a picture was stored, that picture may be gone

    def changed(self, *skus: SkuRow) -> None:
        """Have every process read these SKUs and their references again before its next lookup."""
        if ids := {sku.id for sku in skus}:
            self.session.execute(delete(ChangeRow).where(ChangeRow.sku_id.in_(ids)))
            self.session.execute(insert(ChangeRow), [{"sku_id": each, "version": self.version} for each in ids])


@contextmanager
def editing(db: Database) -> Iterator[Edit]:
    with db.write() as session:
        yield begin_edit(session)


def begin_edit(session: Session) -> Edit:
    """Edits take turns on the counter's row, so versions commit in order, and what an edit has read stays true."""
    state = lock_state(session)
    state.version += 1
    return Edit(session, state.version, state.model, state.sweeps)


def read_state(session: Session) -> CatalogueRow:
    return session.get_one(CatalogueRow, _ONLY_ROW)


def glance_at_state(source: Database | Session) -> Glance:
    """What each lookup needs of it, without the ORM's costs."""
    row = source.first(_GLANCE) if isinstance(source, Database) else source.connection().execute(_GLANCE).first()
    assert row
    return Glance(*row)


def lock_state(session: Session) -> CatalogueRow:
    """Hold off every edit until this transaction ends."""
    return session.get_one(CatalogueRow, _ONLY_ROW, with_for_update=True)


def last_change(session: Session) -> int:
    """The version at which a SKU or a reference last changed."""
    return session.scalar(select(func.max(ChangeRow.version))) or 0


def active_model(db: Database) -> str:
    with db.read() as session:
        return read_state(session).model


def open_catalogue(db: Database, *, wanted: str | None, default: str) -> str:
    """Create the catalogue if it is new, and return its model.

    That becomes `wanted` only while nothing is embedded, and no model has been activated.
    """
    with db.write(alone=True) as session:
        state = session.get(CatalogueRow, _ONLY_ROW, with_for_update=True)
        if state is None:
            session.add(state := CatalogueRow(id=_ONLY_ROW, version=0, model=default))
        if wanted and not state.switches and session.scalar(select(ReferenceRow.id).limit(1)) is None:
            state.model = wanted
        return state.model
