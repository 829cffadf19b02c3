"""What a scan teaches the catalogue: registering an item's box as a reference, and confirming a whole scan."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import surviving
from skulens.catalogue.edits import Edit
from skulens.catalogue.references import Filed
from skulens.catalogue.tables import SkuRow
from skulens.core import limits
from skulens.core.database import Database, now
from skulens.core.problems import Conflict
from skulens.receipts.service import Receipt
from skulens.review.feedback import Feedback, FeedbackCrop
from skulens.review.retention import key_of
from skulens.scans.edits import drop_reference, record_item_check, set_sku
from skulens.scans.photos import group_of, open_photo
from skulens.scans.recognition import Recogniser
from skulens.scans.schemas import Registration, Scan
from skulens.scans.service import find_item, find_result, get_scan, has_photos, items_of, photos_of
from skulens.scans.summaries import summarise
from skulens.scans.tables import ITEM_IDS, ItemRow, PhotoRow, ScanRow
from skulens.scans.views import show_scan
from skulens.storage import FileStore
from skulens.vision.crops import REFERENCE_SIDE, save_boxes
from skulens.web.callers import Caller
from skulens.web.uploads import Upload


class _ItemChanged(Exception):
    """The sign that someone changed an item while it was being embedded. The caller reads it again."""


class Teaching:
    """The service that makes references of items. They are store pictures, and their photo is their group."""

    def __init__(self, db: Database, files: FileStore, feedback: Feedback, recogniser: Recogniser) -> None:
        self._db = db
        self._files = files
        self._feedback = feedback
        self._recogniser = recogniser

    def register(self, caller: Caller, receipt: Receipt, *, scan_id: str, item_id: str, body: Registration) -> Scan:
        """Set an item's SKU, make its box a reference of that SKU, and recognise the other items again.

        From a field key this is a proposal, which waits for review and changes neither the catalogue nor the scan.
        """
        while True:
            with self._db.read() as session:
                scan = _find_with_photos(session, caller, scan_id)
                item, photos = find_item(session, scan, item_id), photos_of(session, scan)
            crops = self._cut(scan_id, photos, [item])
            if not caller.is_operator:
                self._feedback.propose(caller, crops[item], body.sku, body.name)
                return get_scan(self._db, caller, scan_id=scan_id)
            with suppress(_ItemChanged):
                self._add(caller, scan_id, crops, body.sku, body.name, receipt)
                return self._refreshed(caller, scan_id)

    def confirm(self, caller: Caller, receipt: Receipt, *, scan_id: str) -> Scan:
        """Make references of the corrected items, mark the scan as confirmed, and recognise the others again.

        References are added a SKU at a time and each only once, so a confirmation that was cut short can be repeated.
        """
        while True:
            with self._db.write() as session:
                scan = _find_with_photos(session, caller, scan_id, lock=True)
                untaught, photos = _untaught(session, scan), photos_of(session, scan)
                if not untaught:
                    for item in () if scan.confirmed_at else items_of(session, scan):
                        record_item_check(session, item)
                    scan.confirmed_at, scan.kept_since, scan.expiring = scan.confirmed_at or now(), None, False
                    if receipt.key:
                        receipt.keep(session, show_scan(session, scan))
                    break
            by_sku = defaultdict[str, dict[ItemRow, FeedbackCrop]](dict)
            for item, crop in self._cut(scan_id, photos, list(untaught)[: limits.IMAGES]).items():
                by_sku[untaught[item]][item] = crop
            for code, crops in by_sku.items():
                with suppress(_ItemChanged):
                    self._add(caller, scan_id, crops, code, None)
        return self._refreshed(caller, scan_id)

    def _cut(self, scan_id: str, photos: Sequence[PhotoRow], items: Sequence[ItemRow]) -> dict[ItemRow, FeedbackCrop]:
        """Cut out items' pictures, decoding each photo once."""
        crops = {}
        for photo in photos:
            if own := [item for item in items if item.photo == photo.number]:
                file, boxes = open_photo(self._files, photo), [item.box for item in own]
                pictures = save_boxes(file, boxes, max_side=REFERENCE_SIDE, lossless=True)
                for item, picture in zip(own, pictures, strict=True):
                    image = Upload(f"{scan_id}-{ITEM_IDS.show(item.id)}.png", io.BytesIO(picture))
                    crops[item] = FeedbackCrop(image, group_of(photo), key_of(photo.sha256, item.box))
        return crops

    def _add(
        self,
        caller: Caller,
        scan_id: str,
        crops: dict[ItemRow, FeedbackCrop],
        code: str,
        name: str | None,
        receipt: Receipt | None = None,
    ) -> None:
        """Add items' crops to one SKU, and record that on the items in the same transaction."""

        def record(edit: Edit, filed: Sequence[Filed], _answer: object) -> None:
            session = edit.session
            scan = find_result(session, caller, scan_id, lock=True)
            for earlier, (reference, created) in zip(crops, filed, strict=True):
                item = session.get(ItemRow, earlier.id)
                if item is None or (item.box, item.sku_id) != (earlier.box, earlier.sku_id):
                    raise _ItemChanged
                is_own = created or item.reference_id == reference["id"]
                if item.reference_id == reference["id"]:
                    item.reference_id = None
                drop_reference(session, caller, scan, item)
                set_sku(session, caller, scan, item, session.get_one(SkuRow, reference["sku_id"]))
                item.taught_box, item.reference_id = item.box, reference["id"] if is_own else None
            scan.taught_version = max(scan.taught_version, edit.version)
            summarise(session, scan)
            if receipt and receipt.key:
                receipt.keep(session, show_scan(session, scan))

        self._feedback.add(caller, list(crops.values()), code, name, on_stored=record)

    def _refreshed(self, caller: Caller, scan_id: str) -> Scan:
        self._recogniser.refresh(caller, scan_id)
        return get_scan(self._db, caller, scan_id=scan_id)


def _find_with_photos(session: Session, caller: Caller, scan_id: str, *, lock: bool = False) -> ScanRow:
    scan = find_result(session, caller, scan_id, lock=lock)
    if not has_photos(session, scan):
        raise Conflict("photo_cleared", f"The photo of {scan_id} has been cleared, so nothing can be learned from it.")
    return scan


def _untaught(session: Session, scan: ScanRow) -> dict[ItemRow, str]:
    """Return the corrected items whose box has not become a reference, each with the code of its SKU."""
    query = select(ItemRow, SkuRow.code).join(SkuRow, SkuRow.id == surviving(ItemRow.sku_id)).order_by(ItemRow.id)
    corrected = session.execute(query.where(ItemRow.scan_id == scan.id, ItemRow.corrected))
    return {item: code for item, code in corrected if item.taught_box != item.box}
