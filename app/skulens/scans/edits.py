"""Changes to a scan's items within a transaction that has locked the catalogue and then the scan."""

from sqlalchemy.orm import Session

from skulens.catalogue.aliases import survivors
from skulens.catalogue.edits import Author, begin_edit
from skulens.catalogue.references import remove_reference
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core.database import now
from skulens.core.problems import Forbidden
from skulens.outcomes.service import Answered, record_check
from skulens.scans.answers import StoredMatch
from skulens.scans.snapshots import remember_names
from skulens.scans.tables import ITEM_IDS, ItemRow, ScanRow
from skulens.web.callers import Caller


def set_sku(session: Session, caller: Caller, scan: ScanRow, item: ItemRow, sku: SkuRow | None) -> None:
    """Record that a person says an item is `sku`, or with None that it is none of the catalogue's."""
    sku_id = sku.id if sku else None
    if sku_id != _sku_of(session, item):
        drop_reference(session, caller, scan, item)
        withdraw_confirmation(scan)
    item.sku_id, item.corrected = sku_id, True
    record_item_check(session, item)
    if sku:
        remember_names(session, scan, {sku.id: (sku.code, sku.name)})


def record_item_check(session: Session, item: ItemRow) -> None:
    """Record that a person has vouched for an item's SKU, beside what had been answered for it."""
    answered = Answered(item.status, StoredMatch(*item.matches[0]).sku_id) if item.matches else None
    if item.id:  # one that is being added to a cleared photo has no id yet, and no answer
        record_check(session, ITEM_IDS.show(item.id), answered, item.sku_id)


def drop_reference(session: Session, caller: Caller, scan: ScanRow, item: ItemRow) -> None:
    """Delete the reference that an item became, unless someone has since moved it to another SKU.

    Raises `Forbidden` for a key that may not change the catalogue.
    """
    reference = session.get(ReferenceRow, item.reference_id) if item.reference_id else None
    if reference and reference.sku_id == _sku_of(session, item):
        if not caller.is_operator:
            detail = f"{ITEM_IDS.show(item.id)} has become a reference, so this needs a key with the operator role."
            raise Forbidden("forbidden", detail)
        edit = begin_edit(session, Author(caller.name))
        remove_reference(edit, reference)
        scan.taught_version = edit.version
    item.reference_id = item.taught_box = None


def withdraw_confirmation(scan: ScanRow) -> None:
    """Note that a scan is no longer as anyone confirmed it. Its photos' days then start anew."""
    if scan.confirmed_at:
        scan.confirmed_at, scan.kept_since = None, now()


def _sku_of(session: Session, item: ItemRow) -> int | None:
    """Return the id of an item's SKU, or of the one that it has been merged into."""
    return item.sku_id and survivors(session, [item.sku_id]).get(item.sku_id, item.sku_id)
