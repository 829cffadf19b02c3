"""The link to Celery. A message holds only a job's id and the row is the truth, so one may be lost or repeated."""

import time
from collections.abc import Sequence
from contextlib import suppress

from celery import Celery
from kombu.exceptions import ChannelError

from skulens.core.database import Database
from skulens.jobs.claims import waiting_jobs
from skulens.jobs.schemas import Queue

TASK = "skulens.run_job"

_RESEND_SECONDS = 5


def celery_app(url: str) -> Celery:
    """Return a Celery app for the broker at `url`, configured alike for the dispatcher and the workers."""
    app = Celery("skulens", broker=url, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        # A message is acknowledged at once: the lease covers a dead worker. A late acknowledgement would also crash
        # the worker, if its connection had broken during the job.
        task_acks_late=False,
        worker_disable_prefetch=True,  # or a busy worker holds a job that a free one could run
        worker_prefetch_multiplier=1,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5, "socket_keepalive": True},
        worker_hijack_root_logger=False,
    )
    return app


class Dispatcher:
    """The sender of a message for each waiting job. No request touches the broker, so none fails with it."""

    def __init__(self, db: Database, url: str) -> None:
        self._db = db
        self._celery = celery_app(url)
        self._sent: dict[Queue, dict[int, float]] = {queue: {} for queue in Queue}  # when each job was sent

    def send_waiting_jobs(self) -> None:
        """Send a message for each waiting job that has none in its queue."""
        for queue in Queue:
            jobs = waiting_jobs(self._db, queue)
            self._sent[queue] = {job: self._sent[queue][job] for job in jobs if job in self._sent[queue]}
            if jobs:
                self._send(queue, jobs)

    def _send(self, queue: Queue, jobs: Sequence[int]) -> None:
        """Send each new job. Send the others again if the queue is empty, as they have lost their messages."""
        sent, messages = self._sent[queue], 0
        with self._celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            with suppress(ChannelError):  # in Redis, an empty queue does not exist
                messages = connection.default_channel.queue_declare(queue.value, passive=True).message_count
            for job in jobs:
                if job not in sent or (not messages and time.monotonic() - sent[job] > _RESEND_SECONDS):
                    self._celery.send_task(TASK, [job], queue=queue.value, connection=connection, retry=False)
                    sent[job] = time.monotonic()
