"""The worker that `skulens serve` starts: it polls the job table, and runs one job at a time."""

import logging
import signal
import threading

from sqlalchemy.exc import OperationalError

from skulens.database import Database
from skulens.jobs.claims import claim_next
from skulens.processes import follow_parent, log_to_stderr
from skulens.settings import read_settings
from skulens_worker.runner import run_job

log = logging.getLogger("skulens_worker.embedded")

_POLL_SECONDS = 0.5


def work(db: Database, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            if claim := claim_next(db):
                run_job(claim, stopping)
                continue
        except OperationalError as error:  # the lease runs out, and the job is claimed again
            log.error("The worker cannot use the database: %s", error.orig)
        stopping.wait(_POLL_SECONDS)


def main() -> None:
    stopping = threading.Event()
    # In a thread: the handler may interrupt `stopping.wait` while that holds the event's lock.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stopping.set).start())
    follow_parent(stopping.set)
    log_to_stderr()
    work(Database(read_settings().database), stopping)


if __name__ == "__main__":
    main()
