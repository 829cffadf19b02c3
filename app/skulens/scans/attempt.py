"""One attempt at a claimed scan, in a process that holds the models: from its photo to its stored items."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from PIL import Image
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import undefer

from skulens.core import limits
from skulens.jobs.claims import ClaimLost
from skulens.outcomes.service import count_answers
from skulens.recognition.live import Live
from skulens.recognition.query import Context
from skulens.recognition.shelves import recognise_shelf
from skulens.registry.loader import ModelLoader
from skulens.scans.answers import Answer, answer, store_answers
from skulens.scans.claims import ScanClaim
from skulens.scans.detection import active_detector, find_products
from skulens.scans.photos import load_picture, open_photo
from skulens.scans.schemas import Seconds
from skulens.scans.snapshots import read_catalogue_state, store_catalogue_state
from skulens.scans.tables import SCAN_IDS, Box, ItemRow, PhotoRow
from skulens.shelf import arrange
from skulens.storage import FileStore
from skulens.vision.clutter import find_occupied
from skulens.vision.quality import inspect_photo

log = logging.getLogger(__name__)

_RENEW_SECONDS = 0.5
_DETECTED = 0.1  # the share of the work that is taken to be done once the boxes are found

Report = Callable[[float, str], None]


class Stopped(Exception):
    """The sign that the process is shutting down, so that the scan is left to another."""


def attempt(claim: ScanClaim, files: FileStore, live: Live, models: ModelLoader, stopping: threading.Event) -> Seconds:
    """Find and recognise a scan's items, store them, and return the time that took.

    Raises `Unavailable` while a model cannot be loaded, `Stopped` once `stopping` is set, and `ClaimLost`.
    """
    with _keeping_alive(claim, stopping) as report:
        with claim.db.read() as session:
            photo = session.get(PhotoRow, (claim.scan, 0), options=[undefer(PhotoRow.boxes)])
        if photo is None:
            raise ClaimLost
        live.get_ready()
        detector_id, detector = active_detector(claim.db, models) if photo.boxes is None else (None, None)

        report(0.0, "Finding the products")
        started = time.perf_counter()
        picture = load_picture(open_photo(files, photo))
        loaded = time.perf_counter()
        found = [each.box for each in find_products(detector, picture)] if detector else photo.boxes or []
        detect_seconds = time.perf_counter() - loaded
        boxes = found[: limits.SCAN_ITEMS]
        flaws: dict[str, str] = dict(inspect_photo(picture, boxes))
        occupied = find_occupied(picture, [gap.box for gap in arrange(boxes, picture.size).gaps], boxes)
        if detector and len(found) >= limits.SCAN_ITEMS:
            flaws["too_many_items"] = f"Only {limits.SCAN_ITEMS:,} products are counted. Scan the shelf in parts."

        inspected = time.perf_counter()
        with claim.db.read() as session:
            catalogue = read_catalogue_state(session, claim.scan)
        model, answers = live.run(partial(_recognise, picture, boxes, report))
        ended = time.perf_counter()
        times = {"detect": detect_seconds, "recognise": ended - inspected, "total": ended - started}
        seconds = Seconds(**{step: round(taken, 3) for step, taken in times.items()})

    with claim.succeeding() as (session, scan):
        items = [ItemRow(scan_id=scan.id, photo=photo.number, box=box) for box in boxes]
        store_answers(session, scan, model, dict(zip(items, answers, strict=True)))
        count_answers(session, [each.status for each in answers])
        store_catalogue_state(session, scan, catalogue)
        session.get_one(PhotoRow, (scan.id, photo.number)).occupied = occupied
        scan.model, scan.detector, scan.flaws, scan.seconds = model, detector_id, flaws, seconds.model_dump()
    name = SCAN_IDS.show(claim.scan)
    log.info("%s has %d items. It took %.2f s, %.2f s to detect.", name, len(boxes), seconds.total, seconds.detect)
    return seconds


def _recognise(
    picture: Image.Image, boxes: Sequence[Box], report: Report, model: str, context: Context
) -> tuple[str, list[Answer]]:
    """Return the model's id, and an answer for each box. Lookups get their turns at the encoder meanwhile."""

    def progress(done: int) -> None:
        report(_DETECTED + (1 - _DETECTED) * done / len(boxes), f"Recognising product {done + 1} of {len(boxes)}")

    return model, answer(recognise_shelf(picture, boxes, context, progress=progress), context)


@contextmanager
def _keeping_alive(claim: ScanClaim, stopping: threading.Event) -> Iterator[Report]:
    """Renew a claim in a thread during the block, and yield the function that reports progress.

    That function raises `ClaimLost` or `Stopped` when the attempt should end.
    """
    progress, done, lost = (0.0, "Starting"), threading.Event(), threading.Event()

    def renew() -> None:
        try:
            while not done.wait(_RENEW_SECONDS):
                with suppress(SQLAlchemyError):  # the database may be back before the lease ends
                    claim.renew(*progress)
        except ClaimLost:
            lost.set()

    def report(fraction: float, message: str) -> None:
        nonlocal progress
        if lost.is_set():
            raise ClaimLost
        if stopping.is_set():
            raise Stopped
        progress = fraction, message

    thread = threading.Thread(target=renew, name="lease")
    thread.start()
    try:
        yield report
    finally:
        done.set()
        thread.join()
