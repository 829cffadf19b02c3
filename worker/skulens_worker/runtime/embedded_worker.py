"""The worker that `skulens serve` starts when there is no broker. It polls the job table, for both queues."""

import logging
import signal
import threading

from skulens.core.database import Database
from skulens.core.processes import follow_parent, log_to_stderr
from skulens.core.settings import Settings, read_settings
from skulens.jobs.claims import claim_next, live_tokens
from skulens.jobs.schemas import Queue
from skulens.server.gpus import log_gpu_warning
from skulens_worker.runtime.runner import JOBS_AT_ONCE, run_job

log = logging.getLogger("skulens_worker.runtime.embedded_worker")

_POLL_SECONDS = 0.5
_SETTLE_SECONDS = 3


def work(db: Database, queue: Queue, settings: Settings, stopping: threading.Event) -> None:
    """Claim and run the jobs of one queue, one at a time, until `stopping` is set."""
    is_settled = True
    while not stopping.is_set():
        try:
            if not is_settled:  # after an outage, let running jobs renew their leases before any is taken over
                live_tokens(db)
                is_settled = not stopping.wait(_SETTLE_SECONDS)
            elif claim := claim_next(db, queue):
                run_job(claim, queue, settings, stopping)
                continue
        except Exception as error:  # the lease runs out, and the job is claimed again
            log.error("The worker cannot run jobs: %s", getattr(error, "orig", error))
            is_settled = False
        stopping.wait(_POLL_SECONDS)


def main() -> None:
    """Run jobs in threads until SIGTERM, or until the parent is gone."""
    stopping = threading.Event()
    # In a thread: the handler may interrupt `stopping.wait` while that holds the event's lock.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stopping.set).start())
    follow_parent(stopping.set)
    log_to_stderr()
    settings = read_settings()
    db = Database(settings.database)
    threading.Thread(target=log_gpu_warning, daemon=True).start()
    for queue, slots in JOBS_AT_ONCE.items():
        for _ in range(slots):
            threading.Thread(target=work, args=(db, queue, settings, stopping), name=queue).start()
    stopping.wait()


if __name__ == "__main__":
    main()
