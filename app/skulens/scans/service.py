"""Reading, listing, retrying and deleting scans. To a key below an operator's, only its own exist."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, Forbidden, NotFound
from skulens.jobs.schemas import State
from skulens.scans.claims import enqueue
from skulens.scans.photos import file_of, open_photo
from skulens.scans.schemas import Scan, ScanQuery, ScanSummary
from skulens.scans.tables import ITEM_IDS, MAX_SERIAL, SCAN_IDS, ItemRow, PhotoRow, ScanRow, sort_key_of
from skulens.scans.views import show_scan, show_summaries
from skulens.storage import FileStore
from skulens.vision.crops import save_boxes
from skulens.web.callers import Caller


def get_scan(db: Database, caller: Caller, *, scan_id: str) -> Scan:
    """Return a scan in full."""
    with db.read() as session:
        return show_scan(session, find_scan(session, caller, scan_id))


def list_scans(db: Database, caller: Caller, *, query: ScanQuery) -> Page[ScanSummary]:
    """Return a page of the scans that the caller may see, the most recently taken first."""
    scans = select(ScanRow)
    if not caller.is_operator:
        scans = scans.where(ScanRow.owner == caller.key)
    if query.store:
        scans = scans.where(ScanRow.store == query.store)
    if query.shelf:
        scans = scans.where(ScanRow.shelf == query.shelf)
    if query.start:
        scans = scans.where(ScanRow.sort_key >= sort_key_of(query.start, 0))
    if query.end:
        scans = scans.where(ScanRow.sort_key <= sort_key_of(query.end, MAX_SERIAL))
    with db.read() as session:
        page: Page[Any] = paginate(session, scans, query, by=ScanRow.sort_key, show=lambda row: row, descending=True)
        return Page(items=show_summaries(session, page.items), next=page.next)


def stream_photo(
    db: Database, files: FileStore, caller: Caller, *, scan_id: str, number: int, size: int | None
) -> tuple[int, Iterator[bytes]]:
    """Return the length and the chunks of a scan's photo, scaled down if need be to at most `size` pixels a side."""
    with db.read() as session:
        photo = find_photo(session, find_scan(session, caller, scan_id), number)
    if size is None or size >= max(photo.width, photo.height):
        return files.stream_checked(file_of(photo))
    (content,) = save_boxes(open_photo(files, photo), [None], max_side=size, lossless=False)
    return len(content), iter([content])


def retry_scan(db: Database, caller: Caller, *, scan_id: str) -> Scan:
    """Queue a failed scan again. Raise `Conflict` for any other, or if its photo has been cleared."""
    with db.write() as session:
        scan = find_scan(session, caller, scan_id, lock=True)
        if scan.state != State.FAILED:
            raise Conflict("scan_not_retryable", f"Only a failed scan can be retried; this is {scan.state}.")
        if not has_photos(session, scan):
            raise Conflict("scan_not_retryable", "Its photo has been cleared. Send the photo again.")
        enqueue(scan)
        return show_scan(session, scan)


def delete_scan(db: Database, files: FileStore, caller: Caller, *, scan_id: str) -> None:
    """Delete a scan in any state, with its photos. References that were cut from them stay."""
    files.check()  # or its photos would stay, with no row to name them
    with db.write() as session:
        scan = find_scan(session, caller, scan_id, lock=True)
        if scan.confirmed_at and not caller.is_operator:
            raise Forbidden("forbidden", f"{scan_id} is confirmed, so deleting it needs a key with the operator role.")
        names = [photo.file for photo in photos_of(session, scan) if photo.file]
        session.delete(scan)
    for name in names:
        files.delete(name)


def find_scan(session: Session, caller: Caller, scan_id: str, *, lock: bool = False) -> ScanRow:
    """Return a scan's row, or raise `NotFound` if there is none that the caller may see."""
    scan = session.get(ScanRow, SCAN_IDS.parse(scan_id), with_for_update=lock)
    if scan is None or (not caller.is_operator and scan.owner != caller.key):
        raise SCAN_IDS.not_found(scan_id)
    return scan


def find_result(session: Session, caller: Caller, scan_id: str, *, lock: bool = False) -> ScanRow:
    """Return a row as `find_scan` does, and raise `Conflict` unless the scan has succeeded."""
    scan = find_scan(session, caller, scan_id, lock=lock)
    if scan.state != State.SUCCEEDED:
        remedy = "Retry it first" if scan.state == State.FAILED else "Wait until it has succeeded"
        raise Conflict("scan_not_ready", f"{scan_id} has no items yet, as its state is {scan.state}. {remedy}.")
    return scan


def find_item(session: Session, scan: ScanRow, item_id: str) -> ItemRow:
    """Return the row of one of a scan's items, or raise `NotFound`."""
    item = session.get(ItemRow, ITEM_IDS.parse(item_id))
    if item is None or item.scan_id != scan.id:
        raise ITEM_IDS.not_found(item_id)
    return item


def find_photo(session: Session, scan: ScanRow, number: int) -> PhotoRow:
    """Return the row of one of a scan's photos, or raise `NotFound`."""
    if photo := session.get(PhotoRow, (scan.id, number)):
        return photo
    raise NotFound("photo_not_found", f"{SCAN_IDS.show(scan.id)} has no photo {number}. They are numbered from 0.")


def photos_of(session: Session, scan: ScanRow) -> list[PhotoRow]:
    """Return the rows of a scan's photos, in order."""
    return list(session.scalars(select(PhotoRow).where(PhotoRow.scan_id == scan.id).order_by(PhotoRow.number)))


def items_of(session: Session, scan: ScanRow) -> list[ItemRow]:
    """Return the rows of a scan's items, oldest first."""
    return list(session.scalars(select(ItemRow).where(ItemRow.scan_id == scan.id).order_by(ItemRow.id)))


def has_photos(session: Session, scan: ScanRow) -> bool:
    """Return whether a scan's photos are still kept."""
    return all(photo.file for photo in photos_of(session, scan))
