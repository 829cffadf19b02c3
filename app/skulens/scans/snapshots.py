"""A scan's own record of the catalogue: its assortment and planogram as they were, and its SKUs' names."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue import aliases
from skulens.catalogue.assortments import require_assortment
from skulens.catalogue.dates import is_matched
from skulens.catalogue.state import read_version
from skulens.catalogue.tables import MemberRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import chunks
from skulens.core.problems import Conflict
from skulens.planograms.plans import Plan
from skulens.scans.tables import ScanRow, SnapshotRow

Names = Mapping[int, tuple[str, str]]  # the code and the name of each SKU, by its row id

_NAMES = select(SkuRow.id, SkuRow.code, SkuRow.name)
_RECOGNISABLE = select(SkuRow.id).where(select(1).where(ReferenceRow.sku_id == SkuRow.id, is_matched()).exists())


class CatalogueState(NamedTuple):
    """What the catalogue could recognise when a scan's items were looked up."""

    version: int
    is_empty: bool
    unrecognisable: list[int]  # of the scan's assortment and planogram


def take_snapshot(session: Session, assortment: str | None, plan: Plan | None) -> SnapshotRow:
    """Return the unsaved snapshot of a new scan. Raise a `Problem` if the assortment is unknown or too large."""
    members: Sequence[tuple[int, str, str]] = []
    if assortment:
        query = _NAMES.join(MemberRow).where(MemberRow.assortment_id == require_assortment(session, assortment).id)
        members = session.execute(query.limit(limits.SCAN_ASSORTMENT_SKUS + 1)).all()
    if len(members) > limits.SCAN_ASSORTMENT_SKUS:
        detail = f"A scan's assortment holds at most {limits.SCAN_ASSORTMENT_SKUS:,} SKUs. Make one for the shelf."
        raise Conflict("assortment_too_large", detail)
    planned = session.execute(_NAMES.where(SkuRow.id.in_(plan.ids.values()))).all() if plan else []
    names = {str(sku): [code, name] for sku, code, name in (*members, *planned)}
    expected = [sku for sku, _, _ in members]
    return SnapshotRow(names=names, expected=expected, unrecognisable=[], plan=plan.model_dump() if plan else None)


def plan_of(snapshot: SnapshotRow) -> Plan | None:
    """Return the plan that a scan is checked against, with the codes that it had then, or None."""
    return Plan.model_validate(snapshot.plan) if snapshot.plan else None


def remember_names(session: Session, scan: ScanRow, names: Names) -> None:
    """Add SKUs' codes and names to a scan's snapshot. One that its plan names may have been created only now."""
    snapshot = session.get_one(SnapshotRow, scan.id)
    snapshot.names = snapshot.names | {str(sku): list(name) for sku, name in names.items()}
    if plan := plan_of(snapshot):
        lacking = set(plan.codes) - plan.ids.keys()
        plan.ids |= {code: sku for sku, (code, _) in names.items() if code in lacking}
        snapshot.plan = plan.model_dump()


def current_names(session: Session, snapshot: SnapshotRow, merged: Mapping[int, int]) -> Names:
    """Return the codes and names of a scan's SKUs as they are now, or for a deleted SKU as the scan knew them.

    The SKUs that they have been `merged` into are among them.
    """
    names = {int(sku): (code, name) for sku, (code, name) in snapshot.names.items()}
    return names | aliases.current_names(session, [*names, *merged.values()])


def merges_in(session: Session, snapshot: SnapshotRow) -> dict[int, int]:
    """Return, for those of a scan's SKUs that have been merged, the id of the SKU that each went into."""
    return aliases.survivors(session, list(map(int, snapshot.names)))


def read_catalogue_state(session: Session, scan: int) -> CatalogueState:
    """Return the catalogue's state for the scan with this row id. Read it before the items are looked up."""
    snapshot = session.get(SnapshotRow, scan)
    plan = plan_of(snapshot) if snapshot else None
    expected = sorted({*(snapshot.expected if snapshot else ()), *(plan.ids.values() if plan else ())})
    now_called = {sku: sku for sku in expected} | aliases.survivors(session, expected)
    usable = {
        sku
        for ids in chunks(list(now_called.values()))
        for sku in session.scalars(_RECOGNISABLE.where(SkuRow.id.in_(ids)))
    }
    is_empty = not usable and session.scalar(_RECOGNISABLE.limit(1)) is None
    return CatalogueState(read_version(session), is_empty, [sku for sku in expected if now_called[sku] not in usable])


def store_catalogue_state(session: Session, scan: ScanRow, state: CatalogueState) -> None:
    """Record the state of the catalogue that all of a scan's items have been recognised against."""
    scan.recognised_version, scan.empty_catalogue = state.version, state.is_empty
    session.get_one(SnapshotRow, scan.id).unrecognisable = state.unrecognisable
