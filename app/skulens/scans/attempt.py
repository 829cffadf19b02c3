"""One attempt at a claimed scan, in a process that holds the models: from its photos to its stored items."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import lru_cache, partial

from sqlalchemy import select
from sqlalchemy.orm import undefer

from skulens.jobs.claims import ClaimLost
from skulens.outcomes.service import count_answers
from skulens.recognition.live import Live
from skulens.recognition.query import Context, Query
from skulens.recognition.shelves import recognise_shelf
from skulens.registry.loader import ModelLoader
from skulens.scans.answers import Answer, answer, give_answer, note_models, store_answers
from skulens.scans.claims import ScanClaim
from skulens.scans.detection import active_detector
from skulens.scans.finding import Pictures, find_items, mark_occupied
from skulens.scans.photos import load_picture, open_photo
from skulens.scans.reporter import Reporter
from skulens.scans.schemas import Seconds
from skulens.scans.shelves import Shelf
from skulens.scans.snapshots import plan_of, read_catalogue_state, store_catalogue_state
from skulens.scans.summaries import summarise
from skulens.scans.tables import SCAN_IDS, Box, ItemRow, PhotoRow, SnapshotRow
from skulens.storage import FileStore

log = logging.getLogger(__name__)

_DETECTED = 0.1  # the share of the work that is taken to be done once the boxes are found


def attempt(claim: ScanClaim, files: FileStore, live: Live, models: ModelLoader, stopping: threading.Event) -> Seconds:
    """Find and recognise a scan's items, store them, and return the time that took.

    Raises `Unavailable` while a model cannot be loaded, `Stopped` once `stopping` is set, and `ClaimLost`.
    """
    with Reporter(claim, stopping) as reporter:
        with claim.db.read() as session:
            query = select(PhotoRow).where(PhotoRow.scan_id == claim.scan).options(undefer(PhotoRow.boxes))
            photos = session.scalars(query.order_by(PhotoRow.number)).all()
            snapshot = session.get(SnapshotRow, claim.scan)
        if snapshot is None:
            raise ClaimLost
        live.get_ready()
        detector_id, detector = active_detector(claim.db, models) if photos[0].boxes is None else (None, None)
        picture_of = lru_cache(1)(lambda photo: load_picture(open_photo(files, photo)))  # one in memory at a time

        started = time.perf_counter()
        boxes, flaws = find_items(
            photos, picture_of, detector, lambda done, step: reporter.report(_DETECTED * done, step)
        )
        reporter.show_boxes(boxes)
        detected = time.perf_counter()
        with claim.db.read() as session:
            catalogue = read_catalogue_state(session, claim.scan)
        context, answers = live.run_on_shelves(partial(_recognise, photos, picture_of, boxes, reporter))
        recognised = time.perf_counter()
        shelf, plan = Shelf(photos, list(answers)), plan_of(snapshot)
        mark_occupied(shelf, shelf.check(plan, catalogue.unrecognisable, {}) if plan else None, picture_of)
        times = {
            "detect": detected - started,
            "recognise": recognised - detected,
            "total": time.perf_counter() - started,
        }
        seconds = Seconds(**{step: round(taken, 3) for step, taken in times.items()})

    with claim.succeeding() as (session, scan):
        store_answers(session, scan, answers)
        count_answers(session, [each.status for each in answers.values()])
        store_catalogue_state(session, scan, catalogue)
        for photo in photos:
            session.merge(photo)
        note_models(scan, context)
        scan.detector, scan.flaws, scan.seconds = detector_id, flaws, seconds.model_dump()
        summarise(session, scan)
    name = SCAN_IDS.show(claim.scan)
    log.info("%s has %d items. It took %.2f s, %.2f s to detect.", name, len(answers), seconds.total, seconds.detect)
    return seconds


def _recognise(
    photos: Sequence[PhotoRow], picture_of: Pictures, boxes: list[list[Box]], reporter: Reporter, context: Context
) -> tuple[Context, dict[ItemRow, Answer]]:
    """Return the context, and a new item for each box with its answer. Lookups get their turns meanwhile."""
    answers, count = dict[ItemRow, Answer](), sum(map(len, boxes))

    def progress(photo: int, done: float, queries: Sequence[Query]) -> None:
        reporter.show_names(photo, queries)
        share = (len(answers) + done * len(queries)) / count
        reporter.report(_DETECTED + (1 - _DETECTED) * share, f"Recognising {count:,} product{'s' * (count != 1)}")

    for photo, own in zip(photos, boxes, strict=True):
        shown = partial(progress, photo.number)
        queries = recognise_shelf(picture_of(photo), own, context, progress=shown) if own else []
        reporter.show_names(photo.number, queries)
        for box, each in zip(own, answer(queries, context), strict=True):
            answers[give_answer(ItemRow(scan_id=photo.scan_id, photo=photo.number, box=box), each)] = each
    return context, answers
