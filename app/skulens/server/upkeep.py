"""What `serve` does by itself: it asks for a refit when one is due, and deletes expired crops."""

import logging
import threading
from datetime import datetime, timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from skulens.calibration.jobs import CALIBRATE, Calibrate
from skulens.calibration.service import is_up_to_date, read_choices, store_photos_file
from skulens.calibration.tables import CalibrationRow
from skulens.core.database import Database, now
from skulens.jobs.schemas import UNFINISHED, State
from skulens.jobs.service import latest_row
from skulens.jobs.submission import Order, submit
from skulens.jobs.tables import JobRow
from skulens.matching.matcher import Level
from skulens.matching.metric import MIN_STORE_PHOTOS
from skulens.registry.active import active_id
from skulens.review.retention import count_crops, delete_expired
from skulens.review.tables import CropRow

log = logging.getLogger(__name__)

_AUTOMATIC = "the catalogue, by itself"  # the subject of these jobs, so that several `serve`s make one
_LOOK_SECONDS = 5
_SETTLING = timedelta(seconds=60)  # after the first change, for those that come with it
_REST = 20  # times as long as the last fit took
_LONGEST_REST = timedelta(hours=1)  # also after one that failed or was cancelled
_AMPLE_SAMPLE = 200


class _AutomaticRefit(Calibrate):
    def exclusive_to(self) -> str:
        return _AUTOMATIC

    def admit(self, session: Session) -> None:
        """Delete the earlier ones, which would crowd people's own jobs out of the list. They leave no files."""
        earlier = (JobRow.kind == CALIBRATE.name) & (JobRow.subject == _AUTOMATIC) & JobRow.state.not_in(UNFINISHED)
        session.execute(delete(JobRow).where(earlier))


class Upkeep:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._due_since: datetime | None = None

    def run(self, stopping: threading.Event) -> None:
        told = None
        while not stopping.wait(_LOOK_SECONDS):
            try:
                self.look(now())
            except Exception as error:  # of the database, which may come back
                if told != (told := type(error)):
                    log.error("Refits and the review queue's expiry are held up: %s", getattr(error, "orig", error))

    def look(self, time: datetime) -> None:
        delete_expired(self._db)
        with self._db.read() as session:
            self._due_since = (self._due_since or time) if _is_due(session) else None
            last = latest_row(session, CALIBRATE.name, _AUTOMATIC)
        if self._due_since and time >= self._due_since + _SETTLING and (last is None or _has_rested(last, time)):
            submit(self._db, Order(CALIBRATE, _AutomaticRefit()))
            self._due_since = None


def _is_due(session: Session) -> bool:
    if not read_choices(session).automatic:
        return False
    model = active_id(session)
    if not is_up_to_date(session, model) or count_crops(session, CropRow.model != model):
        return True
    fit = session.get(CalibrationRow, model)
    if fit is None or fit.level == Level.FITTED or fit.sample_size >= _AMPLE_SAMPLE or store_photos_file(session):
        return False
    return count_crops(session) >= max(2 * fit.sample_size, MIN_STORE_PHOTOS)


def _has_rested(job: JobRow, time: datetime) -> bool:
    if job.finished_at is None:
        return False
    took = job.finished_at - (job.started_at or job.finished_at)
    return time >= job.finished_at + (
        min(_REST * took, _LONGEST_REST) if job.state == State.SUCCEEDED else _LONGEST_REST
    )
