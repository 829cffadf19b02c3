"""The periodic work of `serve`: queueing a refit when one is due, and deleting what has expired."""

from datetime import datetime, timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from skulens.calibration.jobs import CALIBRATE, Calibrate
from skulens.calibration.service import is_up_to_date, read_choices, store_photos_file
from skulens.calibration.tables import CalibrationRow
from skulens.core.database import Database
from skulens.history.service import delete_changes_before
from skulens.jobs.schemas import UNFINISHED, State
from skulens.jobs.service import latest_row
from skulens.jobs.submission import Order, submit
from skulens.jobs.tables import AUTOMATIC, JobRow
from skulens.matching.matcher import Level
from skulens.matching.metric import MIN_STORE_PHOTOS
from skulens.outcomes.service import delete_old_outcomes
from skulens.registry.active import active_id
from skulens.review.retention import count_crops, delete_expired
from skulens.review.tables import CropRow
from skulens.scans.merges import follow_merges
from skulens.scans.summaries import summarise_older_scans
from skulens.scans.traffic import RECENT_ITEMS, last_item
from skulens.webhooks.retention import prune_deliveries

_DEBOUNCE = timedelta(seconds=60)  # after the first change, to wait for those that come with it
_COOLDOWN_FACTOR = 20  # refits are at least this many fit-durations apart, to bound their cost
_MAX_COOLDOWN = timedelta(hours=1)  # also the wait after a refit that failed or was cancelled
_AMPLE_SAMPLE = 200  # store photos; a fit with this many is not repeated just because there are more
_MIN_NEW_ITEMS = 500  # of scans
_PRUNING_INTERVAL = timedelta(minutes=10)  # of the webhooks' logs, which it reads in full


class _AutomaticRefit(Calibrate):
    """A calibration that the service asks for by itself."""

    def exclusive_to(self) -> str:
        return AUTOMATIC

    def admit(self, session: Session) -> None:
        """Delete the earlier ones, which would crowd people's own jobs out of the list. They leave no files."""
        earlier = (JobRow.kind == CALIBRATE.name) & (JobRow.subject == AUTOMATIC) & JobRow.state.not_in(UNFINISHED)
        session.execute(delete(JobRow).where(earlier))


class Upkeep:
    """The periodic work, and the time since which a refit has been due."""

    def __init__(self, db: Database, *, history_days: int = 90) -> None:
        self._db = db
        self._history = timedelta(days=history_days)
        self._due_since: datetime | None = None
        self._has_summarised = False
        self._pruned_at: datetime | None = None

    def tick(self, time: datetime) -> None:
        """Delete what has expired, and queue a refit if one has been due for long enough at `time`."""
        if not self._has_summarised:
            summarise_older_scans(self._db)
            self._has_summarised = True
        delete_expired(self._db)
        delete_old_outcomes(self._db)
        delete_changes_before(self._db, time - self._history)
        follow_merges(self._db)
        if self._pruned_at is None or time >= self._pruned_at + _PRUNING_INTERVAL:
            prune_deliveries(self._db, time)
            self._pruned_at = time
        with self._db.read() as session:
            self._due_since = (self._due_since or time) if _is_due(session) else None
            last = latest_row(session, CALIBRATE.name, AUTOMATIC)
        if self._due_since and time >= self._due_since + _DEBOUNCE and (last is None or _has_cooled_down(last, time)):
            submit(self._db, Order(CALIBRATE, _AutomaticRefit()))
            self._due_since = None


def _is_due(session: Session) -> bool:
    """Return whether automatic refits are on, and the catalogue, the store photos or the scans call for one."""
    if not read_choices(session).automatic:
        return False
    model = active_id(session)
    if not is_up_to_date(session, model) or count_crops(session, CropRow.model != model):
        return True
    fit = session.get(CalibrationRow, model)
    if fit and fit.last_item is None:  # it is of format 1, so the references have nothing for a second look
        return True
    if fit and fit.level == Level.FITTED:
        return _has_new_scans(session, fit.last_item or 0)
    if fit is None or fit.sample_size >= _AMPLE_SAMPLE or store_photos_file(session):
        return False
    return count_crops(session) >= max(2 * fit.sample_size, MIN_STORE_PHOTOS)


def _has_new_scans(session: Session, seen: int) -> bool:
    """Return whether enough items have come since the one that a fit has `seen` to change its estimates."""
    return last_item(session) - seen >= min(max(seen, _MIN_NEW_ITEMS), RECENT_ITEMS)


def _has_cooled_down(job: JobRow, time: datetime) -> bool:
    """Return whether the last automatic refit ended long enough before `time`."""
    if job.finished_at is None:
        return False
    duration = job.finished_at - (job.started_at or job.finished_at)
    cooldown = min(_COOLDOWN_FACTOR * duration, _MAX_COOLDOWN) if job.state == State.SUCCEEDED else _MAX_COOLDOWN
    return time >= job.finished_at + cooldown
