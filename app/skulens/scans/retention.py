"""Clearing the photos of scans whose days have passed. Their items, and so their counts, stay."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select, update

from skulens.core.database import Database
from skulens.scans.service import photos_of
from skulens.scans.tables import ItemEmbeddingRow, ItemRow, ScanRow
from skulens.storage import FileStore

# A backup or the doctor may begin before a photo is cleared and reach it afterwards. So for this long beforehand, they
# do not count its absence as a fault.
_NOTICE = timedelta(days=1)
_SCANS_AT_A_TIME = 200


def clear_expired(db: Database, files: FileStore, *, days: int, time: datetime) -> None:
    """Clear some of the photos that have been kept for `days` at `time`. With none due, no write lock is taken."""
    cutoff = time - timedelta(days=days)
    is_due, is_nearly_due = ScanRow.kept_since < cutoff, (ScanRow.kept_since < cutoff + _NOTICE) & ~ScanRow.expiring
    with db.read() as session:
        due = session.scalars(select(ScanRow.id).where(is_due).limit(_SCANS_AT_A_TIME)).all()
        nearly_due = session.scalar(select(ScanRow.id).where(is_nearly_due).limit(1))
    if nearly_due:
        with db.write() as session:
            session.execute(update(ScanRow).where(is_nearly_due).values(expiring=True))
    if due:
        files.check()
    for number in due:
        with db.write() as session:
            scan = session.scalar(select(ScanRow).where(ScanRow.id == number, is_due).with_for_update())
            if scan is None:  # confirmed, retried or deleted meanwhile
                continue
            # The files go before the commit: after a crash in between, they are cleared again and not forgotten.
            for photo in photos_of(session, scan):
                files.delete(str(photo.file))
                photo.file = None
            items = select(ItemRow.id).where(ItemRow.scan_id == number)
            session.execute(delete(ItemEmbeddingRow).where(ItemEmbeddingRow.item_id.in_(items)))
            scan.kept_since = None
