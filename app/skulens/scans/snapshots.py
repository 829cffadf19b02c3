"""A scan's own record of the catalogue: its assortment as it was, and the names of the SKUs that it mentions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.assortments import chunks, require_assortment
from skulens.catalogue.state import read_version
from skulens.catalogue.tables import MemberRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.problems import Conflict
from skulens.scans.tables import ScanRow, SnapshotRow

Names = Mapping[int, tuple[str, str]]  # the code and the name of each SKU, by its row id

_NAMES = select(SkuRow.id, SkuRow.code, SkuRow.name)
_RECOGNISABLE = select(SkuRow.id).where(SkuRow.active, select(1).where(ReferenceRow.sku_id == SkuRow.id).exists())


class CatalogueState(NamedTuple):
    """What the catalogue could recognise when a scan's items were looked up."""

    version: int
    is_empty: bool
    unrecognisable: list[int]  # of the scan's assortment


def take_snapshot(session: Session, assortment: str | None) -> SnapshotRow:
    """Return the unsaved snapshot of a new scan. Raise a `Problem` if the assortment is unknown or too large."""
    members: Sequence[tuple[int, str, str]] = []
    if assortment:
        query = _NAMES.join(MemberRow).where(MemberRow.assortment_id == require_assortment(session, assortment).id)
        members = session.execute(query.limit(limits.SCAN_ASSORTMENT_SKUS + 1)).all()
    if len(members) > limits.SCAN_ASSORTMENT_SKUS:
        detail = f"A scan's assortment holds at most {limits.SCAN_ASSORTMENT_SKUS:,} SKUs. Make one for the shelf."
        raise Conflict("assortment_too_large", detail)
    names = {str(sku): [code, name] for sku, code, name in members}
    return SnapshotRow(names=names, expected=[sku for sku, _, _ in members], unrecognisable=[])


def remember_names(session: Session, scan: ScanRow, names: Names) -> None:
    """Add SKUs' codes and names to a scan's snapshot."""
    snapshot = session.get_one(SnapshotRow, scan.id)
    snapshot.names = snapshot.names | {str(sku): list(name) for sku, name in names.items()}


def current_names(session: Session, snapshot: SnapshotRow) -> Names:
    """Return the codes and names of a scan's SKUs as they are now, or for a deleted SKU as the scan knew them."""
    names = {int(sku): (code, name) for sku, (code, name) in snapshot.names.items()}
    for ids in chunks(list(names)):
        names |= {sku: (code, name) for sku, code, name in session.execute(_NAMES.where(SkuRow.id.in_(ids)))}
    return names


def read_catalogue_state(session: Session, scan: int) -> CatalogueState:
    """Return the catalogue's state for the scan with this row id. Read it before the items are looked up."""
    expected = session.scalar(select(SnapshotRow.expected).where(SnapshotRow.scan_id == scan)) or []
    usable = {sku for ids in chunks(expected) for sku in session.scalars(_RECOGNISABLE.where(SkuRow.id.in_(ids)))}
    is_empty = not usable and session.scalar(_RECOGNISABLE.limit(1)) is None
    return CatalogueState(read_version(session), is_empty, [sku for sku in expected if sku not in usable])


def store_catalogue_state(session: Session, scan: ScanRow, state: CatalogueState) -> None:
    """Record the state of the catalogue that all of a scan's items have been recognised against."""
    scan.recognised_version, scan.empty_catalogue = state.version, state.is_empty
    session.get_one(SnapshotRow, scan.id).unrecognisable = state.unrecognisable
