"""People's corrections of a scan: adding, changing and removing its items."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.skus import require_sku
from skulens.catalogue.state import lock_catalogue, read_version
from skulens.catalogue.tables import SkuRow
from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.problems import Conflict, Invalid, Unavailable
from skulens.matching.matcher import Status
from skulens.receipts.service import Receipt, hash_request, key_reused
from skulens.scans.answers import Answer, store_answers
from skulens.scans.edits import drop_reference, set_sku, withdraw_confirmation
from skulens.scans.photos import clip_box, panorama_of
from skulens.scans.recognition import Recogniser
from skulens.scans.schemas import Item, ItemsUpdate, ItemUpdate, NewItem, Scan
from skulens.scans.service import find_item, find_photo, find_result, get_scan, has_photos, photos_of
from skulens.scans.summaries import summarise
from skulens.scans.tables import ITEM_IDS, Box, ItemRow, PhotoRow, ScanRow
from skulens.scans.views import show_scan
from skulens.web.callers import Caller


class _Placement(NamedTuple):
    """A box for an item, and its answer at a version of the catalogue. A cleared photo gives no answer."""

    photo: int
    box: Box
    version: int
    answer: Answer | None = None


class Corrections:
    """The service that corrects scans. Corrections of one scan take turns, and each changes only what it names."""

    def __init__(self, db: Database, recogniser: Recogniser) -> None:
        self._db = db
        self._recogniser = recogniser

    def add_item(self, caller: Caller, *, scan_id: str, body: NewItem, key: str | None) -> Item:
        """Add an item, and return it. For a repeat with the idempotency key `key`, return the item that it added."""
        request_hash = hash_request(body.model_dump(exclude_unset=True)) if key else None
        receipt = Receipt(owner=caller.key, scope=scan_id, key=key, request_hash=request_hash or "", status=201)
        with self._db.read() as session:
            photo, box = _locate(session, find_result(session, caller, scan_id), body.photo, body)
        if photo.file is None and "sku" not in body.model_fields_set:
            raise Conflict("photo_cleared", "The photo has been cleared, so the box cannot be recognised. Send `sku`.")
        placement = self._place(photo, box)
        with self._correcting(caller, scan_id) as (session, scan):
            item = _find_earlier(session, scan, key, request_hash)
            if item is None:
                receipt.replay(session)  # it may have been removed
                item = _new_item(session, scan, body)
                item.idempotency_key, item.request_hash = key, request_hash
                _apply(session, caller, scan, item, body, placement)
                if key:
                    receipt.keep(session, _shown(show_scan(session, scan), item))
        return self._show(caller, scan_id, item)

    def update_item(self, caller: Caller, *, scan_id: str, item_id: str, body: ItemUpdate) -> Item:
        """Change an item's SKU or box, and return it."""
        with self._db.read() as session:
            scan = find_result(session, caller, scan_id)
            photo, box = _locate(session, scan, find_item(session, scan, item_id).photo, body)
        placement = self._place(photo, box) if box else None
        with self._correcting(caller, scan_id) as (session, scan):
            item = find_item(session, scan, item_id)
            _apply(session, caller, scan, item, body, placement)
        return self._show(caller, scan_id, item)

    def update_items(self, caller: Caller, *, scan_id: str, body: ItemsUpdate) -> Scan:
        """Give several items one SKU, all or none, and return the scan."""
        with self._correcting(caller, scan_id) as (session, scan):
            sku = _find_sku(session, body.sku)
            for item in [find_item(session, scan, item_id) for item_id in body.items]:
                set_sku(session, caller, scan, item, sku)
        return get_scan(self._db, caller, scan_id=scan_id)

    def delete_item(self, caller: Caller, *, scan_id: str, item_id: str) -> None:
        """Remove an item, and any reference that it became."""
        with self._correcting(caller, scan_id) as (session, scan):
            item = find_item(session, scan, item_id)
            drop_reference(session, caller, scan, item)
            withdraw_confirmation(scan)
            session.delete(item)

    @contextmanager
    def _correcting(self, caller: Caller, scan_id: str) -> Iterator[tuple[Session, ScanRow]]:
        """Open a correction's transaction. Afterwards, bring the other items up to date if it changed the catalogue."""
        with self._db.write() as session:
            lock_catalogue(session)  # always before the scan, so that a correction and a confirmation cannot deadlock
            scan = find_result(session, caller, scan_id, lock=True)
            yield session, scan
            summarise(session, scan)
        with suppress(Unavailable):  # the correction is stored, and the next one catches up
            self._recogniser.refresh(caller, scan_id)

    def _place(self, photo: PhotoRow, box: Box) -> _Placement:
        """Clip a box to its photo, and recognise it."""
        box = clip_box(box, (photo.width, photo.height))
        with self._db.read() as session:
            version = read_version(session)
        if photo.file is None:
            return _Placement(photo.number, box, version)
        return _Placement(photo.number, box, version, self._recogniser.recognise_box(photo, box))

    def _show(self, caller: Caller, scan_id: str, item: ItemRow) -> Item:
        """Return an item with its row and position, which depend on all the others."""
        return _shown(get_scan(self._db, caller, scan_id=scan_id), item)


def _shown(scan: Scan, item: ItemRow) -> Item:
    item_id = ITEM_IDS.show(item.id)
    for shown in scan.items:
        if shown.id == item_id:
            return shown
    raise ITEM_IDS.not_found(item_id)


def _locate(session: Session, scan: ScanRow, number: int, body: NewItem | ItemUpdate) -> tuple[PhotoRow, Box]:
    """Return the photo and the box that a request means. A box of the panorama goes to the photo that shows it best."""
    if not body.panorama_box:
        return find_photo(session, scan, number), body.box
    panorama = panorama_of(photos_of(session, scan))
    seen = panorama.to_photo(clip_box(body.panorama_box, panorama.size))
    if seen is None:
        raise Invalid("box_outside_image", "The box lies in a part of the panorama that no photo shows.")
    return find_photo(session, scan, seen[0]), seen[1]


def _apply(
    session: Session,
    caller: Caller,
    scan: ScanRow,
    item: ItemRow,
    body: NewItem | ItemUpdate,
    placement: _Placement | None,
) -> None:
    """Give an item the box and the SKU that a request has for it."""
    if placement and (placement.photo, placement.box) != (item.photo, item.box):
        item.photo, item.box = placement.photo, placement.box
        session.add(item)
        withdraw_confirmation(scan)
        if placement.answer and has_photos(session, scan):
            store_answers(session, scan, {item: placement.answer})
            # If another item has changed the catalogue since this answer, the scan now counts as stale.
            scan.recognised_version = min(scan.recognised_version, placement.version)
    if "sku" in body.model_fields_set:
        set_sku(session, caller, scan, item, _find_sku(session, body.sku))


def _new_item(session: Session, scan: ScanRow, body: NewItem) -> ItemRow:
    """Return an unsaved item with no box yet. Raise `Conflict` if the scan is full."""
    if count_rows(session, select(ItemRow.id).where(ItemRow.scan_id == scan.id)) >= limits.SCAN_ITEMS:
        raise Conflict("too_many_items", f"A scan holds at most {limits.SCAN_ITEMS:,} items. Remove some first.")
    return ItemRow(scan_id=scan.id, photo=body.photo, status=Status.UNKNOWN, matches=[])


def _find_earlier(session: Session, scan: ScanRow, key: str | None, request_hash: str | None) -> ItemRow | None:
    """Return the item that this request has added already, or None."""
    if key is None:
        return None
    item = session.scalar(select(ItemRow).where(ItemRow.scan_id == scan.id, ItemRow.idempotency_key == key))
    if item and item.request_hash != request_hash:
        raise key_reused(ITEM_IDS.show(item.id))
    return item


def _find_sku(session: Session, code: str | None) -> SkuRow | None:
    return None if code is None else require_sku(session, code)
