"""Celery, which carries only a job's id. The row is the truth, so a message may be lost or come twice."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from celery import Celery
from kombu.exceptions import ChannelError

from skulens.core.database import Database
from skulens.jobs.claims import waiting
from skulens.jobs.schemas import Queue

log = logging.getLogger(__name__)

TASK = "skulens.run_job"

_POLL_SECONDS = 0.5
_RESEND_SECONDS = 5


def celery_app(url: str) -> Celery:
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
    """Sends a message for each waiting job. No request touches the broker, so none fails with it."""

    def __init__(self, db: Database, url: str) -> None:
        self._db = db
        self._celery = celery_app(url)
        self._sent: dict[Queue, dict[int, float]] = {queue: {} for queue in Queue}  # when, by job

    def run(self, stopping: threading.Event) -> None:
        failing = False
        while not stopping.wait(_POLL_SECONDS):
            try:
                self.send_what_waits()
            except Exception as error:  # of the database, the broker or its client; all may pass
                if not failing:
                    log.error("Jobs cannot be handed to the workers, and wait until they can: %s", error)
                failing = True
            else:
                failing = False

    def send_what_waits(self) -> None:
        for queue in Queue:
            jobs = waiting(self._db, queue)
            self._sent[queue] = {job: self._sent[queue][job] for job in jobs if job in self._sent[queue]}
            if jobs:
                self._send(queue, jobs)

    def _send(self, queue: Queue, jobs: Sequence[int]) -> None:
        """A job that still waits when its queue is empty has lost its message."""
        sent, messages = self._sent[queue], 0
        with self._celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            with suppress(ChannelError):  # in Redis, an empty queue does not exist
                messages = connection.default_channel.queue_declare(queue.value, passive=True).message_count
            for job in jobs:
                if job not in sent or (not messages and time.monotonic() - sent[job] > _RESEND_SECONDS):
                    self._celery.send_task(TASK, [job], queue=queue.value, connection=connection, retry=False)
                    sent[job] = time.monotonic()
