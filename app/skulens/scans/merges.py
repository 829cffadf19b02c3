"""Keeping reports right when SKUs are merged, or a merge is undone.

A scan's items keep the id of a merged SKU, and follow its alias on each read. Only the stored summaries go stale.
"""

import time

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.changes import Change
from skulens.catalogue.tables import AliasRow
from skulens.core.database import Database
from skulens.scans.summaries import summarise
from skulens.scans.tables import COUNT, MAX_SERIAL, ScanRow, StaleSummariesRow, SummaryRow

_PAGE = 500  # summaries


def note_merges(session: Session, change: Change) -> None:
    """Record, in a change's own transaction, that the summaries which count a SKU whose alias it touches are stale."""
    aliases = [delta for delta in change.deltas if delta.table is AliasRow]
    if skus := {sku for delta in aliases for sku in (delta.values["id"], *delta.sku_ids)}:
        session.add(StaleSummariesRow(skus=sorted(skus), below=MAX_SERIAL))


def follow_merges(db: Database, *, seconds: float = 2) -> None:
    """Summarise scans with stale summaries again, newest first, for about this long. A later call goes on."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with db.read() as session:
            stale = session.scalar(select(StaleSummariesRow).order_by(StaleSummariesRow.below.desc()).limit(1))
            if stale is None:
                return
            older = select(SummaryRow.scan_id, SummaryRow.counts).where(SummaryRow.scan_id < stale.below)
            page = session.execute(older.order_by(SummaryRow.scan_id.desc()).limit(_PAGE)).all()
        done = 0
        for done, counts in page:
            if np.isin(stale.skus, np.frombuffer(counts, COUNT)["sku"]).any():
                with db.write() as session:
                    if scan := session.get(ScanRow, done, with_for_update=True):
                        summarise(session, scan)
                if time.monotonic() >= deadline:
                    break
        with db.write() as session:
            if row := session.get(StaleSummariesRow, stale.id, with_for_update=True):
                row.below = min(row.below, done)
                if not page:
                    session.delete(row)
