"""The process of `skulens worker`: `python -m skulens_worker.runtime.celery_worker QUEUE [JOBS_AT_ONCE]`."""

import sys
import threading
from collections.abc import Callable

from celery import signals
from threadpoolctl import threadpool_limits

from skulens.core.database import Database
from skulens.core.metrics import Metrics
from skulens.core.processes import log_to_stderr
from skulens.core.settings import Settings, read_settings
from skulens.jobs.broker import TASK, celery_app
from skulens.jobs.claims import claim_job
from skulens.jobs.schemas import Queue
from skulens.scans import claims as scans
from skulens.server.gpus import log_gpu_warning
from skulens.storage import open_store
from skulens_worker.runtime.runner import JOBS_AT_ONCE, run_job


def main() -> None:
    """Work on one queue as Celery delivers its messages, until the worker is shut down."""
    log_to_stderr()
    queue, slots = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None
    if queue == scans.QUEUE:
        _run_scans(read_settings(), slots or 1)
    else:
        _run_jobs(read_settings(), Queue(queue), slots or JOBS_AT_ONCE[Queue(queue)])


def _run_jobs(settings: Settings, queue: Queue, slots: int) -> None:
    """Run jobs, each in a child process."""
    db, stopping = Database(settings.database), threading.Event()
    if queue == Queue.GPU:
        log_gpu_warning()

    def run(job: int) -> None:
        claim = None if stopping.is_set() else claim_job(db, job)
        if claim:
            run_job(claim, queue, settings, stopping)

    _consume(settings, queue, TASK, run, stop=stopping.set, slots=slots)


def _run_scans(settings: Settings, slots: int) -> None:
    """Run scans in this process, which keeps the models and the index loaded as an API process does."""
    from skulens.recognition.live import Live  # these load FAISS, which a worker of jobs does not need
    from skulens.registry.loader import ModelLoader
    from skulens.scans.runner import Runner
    from skulens.server.readiness import stay_ready

    threadpool_limits(1, "blas")  # idle threads would spin on the encoder's cores
    db, files, metrics, stopping = Database(settings.database), open_store(settings), Metrics(), threading.Event()
    models = ModelLoader(db, files, settings, metrics.record_batch)
    live = Live(db, files, models)
    runner = Runner(db, files, live, models, metrics)

    def run(scan: int) -> None:
        runner.run(scan, by_worker=True)

    threading.Thread(target=stay_ready, args=(live, models, stopping, True), name="watch").start()
    try:
        _consume(settings, scans.QUEUE, scans.TASK, run, stop=runner.stop, slots=slots)
    finally:
        stopping.set()


def _consume(
    settings: Settings, queue: str, task: str, run: Callable[[int], None], *, stop: Callable[[], None], slots: int
) -> None:
    """Call `run` with the row id in each message of a queue, in up to `slots` threads. At a shutdown, call `stop`."""

    def put_work_back(**_: object) -> None:
        stop()  # or a shutdown would wait for hours of training

    app = celery_app(str(settings.broker_url))
    app.task(run, name=task)
    signals.worker_shutting_down.connect(put_work_back)
    # Threads, as each only watches a child process, or shares the loaded models.
    options = f"--pool threads --concurrency {slots} --queues {queue} --hostname {queue}@%h --loglevel INFO"
    app.worker_main(["worker", *options.split(), "--without-gossip", "--without-mingle", "--without-heartbeat"])


if __name__ == "__main__":
    main()
