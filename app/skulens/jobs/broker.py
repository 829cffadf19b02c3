"""The link to Celery. A message holds only a row's id and the row is the truth, so one may be lost or repeated."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from celery import Celery
from kombu.exceptions import ChannelError

from skulens.core.database import Database
from skulens.jobs.claims import waiting_jobs
from skulens.jobs.schemas import Queue

TASK = "skulens.run_job"

_RESEND_SECONDS = 5
_MAX_STALE_MESSAGES = 1_000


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


class Feed(NamedTuple):
    """A Celery queue, the task that its messages call, and the function that lists the rows which wait for it."""

    queue: str
    task: str
    waiting: Callable[[Database], Sequence[int]]


class Dispatcher:
    """The sender of a message for each waiting job, and for each row that waits in one of the `other_feeds`.

    No request touches the broker, so none fails with it.
    """

    def __init__(self, db: Database, url: str, other_feeds: Sequence[Feed] = ()) -> None:
        self._db = db
        self._celery = celery_app(url)
        feeds = [*(Feed(queue.value, TASK, partial(waiting_jobs, queue=queue)) for queue in Queue), *other_feeds]
        self._sent: dict[Feed, dict[int, float]] = {feed: {} for feed in feeds}  # when each row was sent

    def send_waiting_jobs(self) -> None:
        """Send a message for each waiting row that has none in its queue."""
        for feed, sent in self._sent.items():
            rows = feed.waiting(self._db)
            self._sent[feed] = {row: sent[row] for row in rows if row in sent}
            if rows:
                self._send(feed, rows)

    def _send(self, feed: Feed, rows: Sequence[int]) -> None:
        """Send each new row. Send the others again if the queue is empty, as they have lost their messages."""
        sent, messages = self._sent[feed], 0
        with self._celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            with suppress(ChannelError):  # in Redis, an empty queue does not exist
                messages = connection.default_channel.queue_declare(feed.queue, passive=True).message_count
            if messages > len(rows) + _MAX_STALE_MESSAGES:  # no worker reads it, and its rows ended in other ways
                connection.default_channel.queue_purge(feed.queue)
                sent.clear()
            for row in rows:
                if row not in sent or (not messages and time.monotonic() - sent[row] > _RESEND_SECONDS):
                    self._celery.send_task(feed.task, [row], queue=feed.queue, connection=connection, retry=False)
                    sent[row] = time.monotonic()
