"""Running scans in a long-lived process: a thread of each API process, or a Celery worker."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from skulens.core.database import Database
from skulens.core.metrics import Metrics
from skulens.core.problems import Unavailable
from skulens.jobs.claims import ClaimLost
from skulens.jobs.schemas import State
from skulens.recognition.live import Live
from skulens.registry.loader import ModelLoader
from skulens.scans.attempt import attempt
from skulens.scans.claims import QUEUE, ScanClaim, claim_scan, first_scans_by_key, unattended_scans
from skulens.scans.reporter import Stopped
from skulens.scans.tables import SCAN_IDS
from skulens.storage import FileStore, StorageError

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_PAUSE = timedelta(seconds=2)  # after an outage, or while a model is not ready


class Runner:
    """Runs scans with the models and the index that this process has loaded. Threads may share it."""

    def __init__(self, db: Database, files: FileStore, live: Live, models: ModelLoader, metrics: Metrics) -> None:
        self._db = db
        self._files = files
        self._live = live
        self._models = models
        self._metrics = metrics
        self._stopping = threading.Event()
        self._last_turns = dict[int, float]()  # by key
        self._woken = threading.Event()

    def wake(self) -> None:
        """Have `poll` look for a scan now."""
        self._woken.set()

    def stop(self) -> None:
        """End `poll`, and have each running scan put back in the queue after its present batch."""
        self._stopping.set()
        self._woken.set()

    def poll(self, *, has_broker: bool) -> None:
        """Run waiting scans one at a time, until `stop`. With a broker, run only those that no worker takes."""
        last_error = None
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                waiting = unattended_scans(self._db) if has_broker else self._in_turn()
                ran = next((scan for scan in waiting if self.run(scan)), None)
                last_error = None
            except Exception as error:  # of the database. The lease runs out, and the scan is claimed again
                if type(error) is not last_error:
                    log.error("Scans are held up: %s", getattr(error, "orig", error))
                ran, last_error = None, type(error)
            if ran is None:
                self._woken.wait(_POLL_SECONDS)
            elif has_broker:
                advice = f"Check the broker, and that `skulens worker --queue {QUEUE}` is running"
                log.warning("No worker took %s, so an API process did. %s.", SCAN_IDS.show(ran), advice)

    def _in_turn(self) -> Iterator[int]:
        """Yield a scan of each key, first of the key that has waited longest, so that a backlog holds up no other."""
        firsts = first_scans_by_key(self._db)
        for key in sorted(firsts, key=lambda key: (self._last_turns.get(key, 0), firsts[key])):
            self._last_turns[key] = time.monotonic()
            yield firsts[key]

    def run(self, scan: int, *, by_worker: bool = False) -> bool:
        """Make one attempt at the scan with this row id. Return False if it could not be claimed."""
        claim = None if self._stopping.is_set() else claim_scan(self._db, scan, by_worker=by_worker)
        if claim:
            with suppress(ClaimLost):
                self._attempt(claim)
        return claim is not None

    def _attempt(self, claim: ScanClaim) -> None:
        """Make an attempt, and record how it ended. A scan fails only for a fault that waiting would not mend."""
        name = SCAN_IDS.show(claim.scan)
        try:
            seconds = attempt(claim, self._files, self._live, self._models, self._stopping)
        except ClaimLost:
            raise
        except Stopped:
            claim.release("Waiting to run again, because its process was stopped")
        except Unavailable as error:
            self._postpone(claim, error.detail)
        except (StorageError, OperationalError, InterfaceError, PoolTimeout) as error:
            log.error("%s is held up: %s", name, getattr(error, "orig", error))
            self._postpone(claim, f"Waiting for the {'file store' if isinstance(error, StorageError) else 'database'}")
        except FileNotFoundError as error:
            log.error("A file of %s is missing or damaged: %s", name, error)
            self._fail(claim, "file_lost", "Its stored photo is missing or damaged. Send the photo again.")
        except Exception:
            log.exception("%s failed.", name)
            self._fail(claim, "internal_error", "The service failed on this scan; its log has the cause.")
        else:
            self._metrics.scans.labels(State.SUCCEEDED.value).inc()
            for step, taken in seconds:
                self._metrics.scan_seconds.labels(step).observe(taken)

    def _postpone(self, claim: ScanClaim, message: str) -> None:
        """Put a scan back, and rest, as the next one would most likely fare no better."""
        claim.release(message, pause=2 * _PAUSE)
        self._stopping.wait(_PAUSE.total_seconds())

    def _fail(self, claim: ScanClaim, code: str, detail: str) -> None:
        claim.fail(code, detail)
        self._metrics.scans.labels(State.FAILED.value).inc()
