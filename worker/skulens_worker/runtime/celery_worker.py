"""The process of `skulens worker`: `python -m skulens_worker.runtime.celery_worker QUEUE [JOBS_AT_ONCE]`."""

import sys
import threading

from celery import signals

from skulens.core.database import Database
from skulens.core.processes import log_to_stderr
from skulens.core.settings import read_settings
from skulens.jobs.broker import TASK, celery_app
from skulens.jobs.claims import claim_job
from skulens.jobs.schemas import Queue
from skulens_worker.runtime.runner import JOBS_AT_ONCE, run_job


def main() -> None:
    """Run the jobs of one queue as Celery delivers them, until the worker is shut down."""
    log_to_stderr()
    queue, settings, stopping = Queue(sys.argv[1]), read_settings(), threading.Event()
    db, app = Database(settings.database), celery_app(str(settings.broker_url))

    def run(job: int) -> None:
        claim = None if stopping.is_set() else claim_job(db, job)
        if claim:
            run_job(claim, queue, settings, stopping)

    def put_jobs_back(**_: object) -> None:
        stopping.set()  # or a shutdown would wait for hours of training

    app.task(run, name=TASK)
    signals.worker_shutting_down.connect(put_jobs_back)
    slots = sys.argv[2] if sys.argv[2:] else JOBS_AT_ONCE[queue]
    # Threads, as each only watches a child process.
    options = f"--pool threads --concurrency {slots} --queues {queue} --hostname {queue}@%h --loglevel INFO"
    app.worker_main(["worker", *options.split(), "--without-gossip", "--without-mingle", "--without-heartbeat"])


if __name__ == "__main__":
    main()
