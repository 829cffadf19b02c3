"""The event that tells webhooks that a scan has ended."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.jobs.schemas import State
from skulens.scans.tables import SCAN_IDS, ItemRow, ScanRow
from skulens.webhooks.events import EndedScan, ScanTotals
from skulens.webhooks.outbox import emit, short_cause


def announce_end(session: Session, scan: ScanRow) -> None:
    """Queue the event of a scan that ends in this transaction."""

    def describe() -> EndedScan:
        totals = _totals(session, scan) if scan.state == State.SUCCEEDED else None
        return EndedScan.from_row(scan, id=SCAN_IDS.show(scan.id), totals=totals, error=short_cause(scan.error))

    emit(session, f"scan.{scan.state}", describe)


def _totals(session: Session, scan: ScanRow) -> ScanTotals:
    counts = select(func.count(), func.count(ItemRow.sku_id), func.count(ItemRow.sku_id.distinct()))
    items, named, skus = session.execute(counts.where(ItemRow.scan_id == scan.id)).one()
    return ScanTotals(items=items, unknown=items - named, skus=skus)
