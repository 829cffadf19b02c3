"""Accepting a scan. Its photos are checked and stored, and its row committed, before the caller is answered."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, now
from skulens.core.problems import Invalid, Problem, TooMany, Unavailable
from skulens.jobs.schemas import UNFINISHED
from skulens.lookup.crops import Boxes, parse_boxes
from skulens.planograms.service import plan_of, require_planogram
from skulens.planograms.shelves import find_shelf
from skulens.receipts.service import Receipt, Replay, hash_request, key_reused
from skulens.scans.claims import enqueue
from skulens.scans.photos import clean_photo, clip_box, store_photo
from skulens.scans.schemas import Scan, ScanForm
from skulens.scans.snapshots import take_snapshot
from skulens.scans.tables import SCAN_IDS, Box, PhotoRow, ScanRow, SnapshotRow, sort_key_of
from skulens.scans.views import show_scan
from skulens.storage import FileStore, content_hash
from skulens.web.callers import Caller
from skulens.web.uploads import uploads

_RETRY_SECONDS = 30


def check_form(form: ScanForm) -> Boxes | None:
    """Raise a `Problem` for what is wrong with a form at a glance. Return its boxes, if it has any."""
    if len(form.images) > limits.SCAN_PHOTOS:
        detail = f"A scan takes up to {limits.SCAN_PHOTOS} photos, and there are {len(form.images)}. Scan it in parts."
        raise Invalid("too_many_photos", detail)
    if not form.boxes:
        return None
    return parse_boxes(form.boxes, images=len(form.images), limit=limits.SCAN_ITEMS, may_be_empty=True)


def submit_scan(
    db: Database, files: FileStore, caller: Caller, form: ScanForm, *, boxes: Boxes | None, key: str | None
) -> Scan:
    """Queue a scan, and return it. For a repeat with the idempotency key `key`, return the scan that it made."""
    images, fields = uploads(form.images), form.model_dump(exclude={"images", "details"})
    request_hash = hash_request(*(content_hash(image.file) for image in images), fields) if key else None
    receipt = Receipt(owner=caller.key, scope="scans", key=key, request_hash=request_hash or "", status=202)
    with db.read() as session:  # first, so that a refusal or a repeat costs no decoding
        if earlier := _find_earlier(session, receipt):
            return show_scan(session, earlier)
        scan, snapshot = _new_scan(session, form)
        _check_room(session, caller)
    scan.owner, scan.idempotency_key, scan.request_hash = caller.key, key, request_hash
    photos, stored = list[PhotoRow](), list[str]()
    try:
        for number, image in enumerate(images):
            photo = clean_photo(image)
            clipped, (width, height) = None if boxes is None else _clip_all(boxes, photo.size), photo.size
            stored.append(name := store_photo(files, photo))
            photos.append(
                PhotoRow(number=number, file=name, sha256=photo.sha256, width=width, height=height, boxes=clipped)
            )
        with db.write(exclusive=True) as session:
            earlier = _find_earlier(session, receipt)
            if earlier:
                shown = show_scan(session, earlier)
            else:
                _check_room(session, caller)
                _add(session, scan, [snapshot, *photos])
                shown = receipt.keep(session, show_scan(session, scan))
    except (Problem, Replay):
        for name in stored:
            files.delete(name)
        raise
    for name in stored if earlier else ():
        files.delete(name)
    return shown


def _find_earlier(session: Session, receipt: Receipt) -> ScanRow | None:
    """Return the scan that this request has made already, or None. Each API key has idempotency keys of its own."""
    if receipt.key is None:
        return None
    scan = session.scalar(select(ScanRow).where(ScanRow.owner == receipt.owner, ScanRow.idempotency_key == receipt.key))
    if scan is None:
        receipt.replay(session)  # it may have been deleted
    elif scan.request_hash != receipt.request_hash:
        raise key_reused(SCAN_IDS.show(scan.id))
    return scan


def _check_room(session: Session, caller: Caller) -> None:
    """Raise a 429 if the caller's scans fill half of the queue, or a 503 if it is full."""
    waiting = session.scalars(select(ScanRow.owner).where(ScanRow.state.in_(UNFINISHED))).all()
    if waiting.count(caller.key) >= limits.WAITING_SCANS // 2:
        detail = f"This key has {limits.WAITING_SCANS // 2:,} scans waiting. Send more when some have finished."
        raise TooMany("busy", detail, retry_after=_RETRY_SECONDS)
    if len(waiting) >= limits.WAITING_SCANS:
        detail = f"{limits.WAITING_SCANS:,} scans are waiting. Try again shortly."
        raise Unavailable("busy", detail, retry_after=_RETRY_SECONDS)


def _clip_all(boxes: Sequence[Box | None], size: tuple[int, int]) -> list[Box]:
    """Return the boxes clipped to the photo. Raise `Invalid` for the first that is unusable."""
    clipped = []
    for index, box in enumerate(boxes):
        if box is None:
            raise Invalid("invalid_box", f"boxes[{index}] is not four numbers: x, y, width and height, in pixels.")
        clipped.append(clip_box(box, size, called=f"boxes[{index}]"))
    return clipped


def _new_scan(session: Session, form: ScanForm) -> tuple[ScanRow, SnapshotRow]:
    """Return an unsaved scan and its snapshot. A shelf that is set up gives its spelling, and what the form omits."""
    shelf = find_shelf(session, form.store, form.shelf) or form
    scan = ScanRow(store=shelf.store, shelf=shelf.shelf, taken_at=form.taken_at)
    scan.assortment, scan.planogram = form.assortment or shelf.assortment, form.planogram or shelf.planogram
    planogram = require_planogram(session, scan.planogram) if scan.planogram else None
    scan.planogram_version = planogram.version if planogram else None
    return scan, take_snapshot(session, scan.assortment, plan_of(session, planogram) if planogram else None)


def _add(session: Session, scan: ScanRow, parts: Sequence[SnapshotRow | PhotoRow]) -> None:
    scan.created_at = now()
    scan.taken_at = scan.taken_at or scan.created_at
    scan.sort_key = sort_key_of(scan.taken_at, 0)
    enqueue(scan)
    session.add(scan)
    session.flush()
    scan.sort_key = sort_key_of(scan.taken_at, scan.id)
    for part in parts:
        part.scan_id = scan.id
    session.add_all(parts)
