"""What recent scans tell a calibration: how often a product is a stranger or misplaced, and which are seen most."""

from collections import Counter

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.matching.calibration.stranger_share import estimate_stranger_share
from skulens.matching.matcher import Reason, Status
from skulens.scans.answers import StoredMatch
from skulens.scans.tables import ItemRow, ScanRow, SnapshotRow

RECENT_ITEMS = 3_000

_RECENT_SCANS = 100


def last_item(session: Session) -> int:
    """Return the row id of the newest item, or 0."""
    return session.scalar(select(func.max(ItemRow.id))) or 0


def stranger_share_of_scans(session: Session) -> float | None:
    """Estimate the share of strangers among the newest items that a fitted confidence has judged, if there are any.

    What a person has said of an item stands. One that was unsure because it is small or blurred says nothing.
    """
    newest = select(ItemRow, ScanRow.stranger_share, ScanRow.confirmed_at).join(ScanRow).order_by(ItemRow.id.desc())
    judged = []
    for item, assumed, confirmed_at in session.execute(newest.limit(RECENT_ITEMS)):
        if assumed and (item.corrected or confirmed_at):
            judged.append((float(item.sku_id is None), assumed))
        elif assumed and item.reason not in (Reason.SMALL, Reason.BLURRED):
            judged.append((max(1 - sum(StoredMatch(*match).confidence for match in item.matches), 0), assumed))
    return estimate_stranger_share(*np.array(judged).T) if judged else None


def recent_facings(session: Session) -> Counter[int]:
    """Return how many of the newest items each SKU has, by its row id."""
    newest = session.scalars(select(ItemRow.sku_id).order_by(ItemRow.id.desc()).limit(RECENT_ITEMS))
    return Counter(sku for sku in newest if sku is not None)


def count_misplaced(session: Session) -> tuple[int, int]:
    """Return how many sure items of recent scans were outside their assortment, and how many inside."""
    scans = select(ScanRow.id, SnapshotRow.expected).join(SnapshotRow).where(ScanRow.assortment.is_not(None))
    expected = {
        scan: set(skus) for scan, skus in session.execute(scans.order_by(ScanRow.id.desc()).limit(_RECENT_SCANS))
    }
    is_sure = ItemRow.sku_id.is_not(None) & (ItemRow.corrected | (ItemRow.status == Status.MATCH))
    items = session.execute(select(ItemRow.scan_id, ItemRow.sku_id).where(ItemRow.scan_id.in_(expected), is_sure))
    is_placed = Counter(sku in expected[scan] for scan, sku in items)
    return is_placed[False], is_placed[True]
