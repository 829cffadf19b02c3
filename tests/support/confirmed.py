"""Scans that are written straight into an installation, so that no model is needed."""

import io

from skulens.catalogue.tables import SkuRow
from skulens.core.database import now
from skulens.scans.tables import FOLDER, ItemRow, PhotoRow, ScanRow
from skulens.storage import content_hash, open_store
from tests.support.boxes import shelf


def add_scan(db, settings, view, *, confirmed=True, store=None):
    """Store a scan of `shelf(view)`, and return its photo's file. Items of SKUs that exist are matches."""
    photo, boxes = shelf(view)
    sha256 = content_hash(io.BytesIO(photo))
    open_store(settings).put(file := f"{FOLDER}/{sha256[:2]}/{sha256}", io.BytesIO(photo))
    with db.write() as session:
        skus = {sku.code: sku.id for sku in session.query(SkuRow)}
        state = {"state": "succeeded", "message": "Done", "confirmed_at": now() if confirmed else None}
        session.add(scan := ScanRow(owner=1, store=store, taken_at=now(), sort_key=str(view), **state))
        session.flush()
        session.add(PhotoRow(scan_id=scan.id, number=0, file=file, sha256=sha256, width=208, height=96))
        for sku, box in boxes:
            status = "match" if sku in skus else "unknown"
            session.add(ItemRow(scan_id=scan.id, photo=0, box=box, sku_id=skus.get(sku), status=status, matches=[]))
    return file
