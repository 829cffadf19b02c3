"""The threads of `serve` that send deliveries. Each webhook has its own, so that a slow one holds up no other."""

import logging
import threading
from importlib.metadata import version

from skulens.core import limits
from skulens.core.database import Database
from skulens.core.networks import Networks
from skulens.webhooks.claims import Claim, claim_next, due_webhooks, record
from skulens.webhooks.signatures import signed_headers
from skulens.webhooks.tables import DELIVERY_IDS, WEBHOOK_IDS
from skulens.webhooks.transport import Outcome, post

log = logging.getLogger(__name__)


class Sender:
    """Sends the deliveries that are due, until `stopping` is set. Any number of senders may share a database."""

    def __init__(self, db: Database, networks: Networks, stopping: threading.Event) -> None:
        self._db = db
        self._networks = networks
        self._stopping = stopping
        self._headers = {"Content-Type": "application/json", "User-Agent": f"skulens/{version('skulens')}"}
        self._threads: dict[threading.Thread, int] = {}  # each with its webhook

    def tick(self) -> None:
        """Start one more thread for each webhook that has a delivery due, up to the limit for one webhook.

        With no allowed network, start none, so that not even a name is looked up.
        """
        self._threads = {thread: webhook for thread, webhook in self._threads.items() if thread.is_alive()}
        for webhook in due_webhooks(self._db) if self._networks else ():
            if list(self._threads.values()).count(webhook) < limits.WEBHOOK_CONCURRENT:
                thread = threading.Thread(target=self._send_due, args=[webhook], name="webhook")
                thread.start()
                self._threads[thread] = webhook

    def join(self) -> None:
        """Wait for the threads. Once `stopping` is set, each ends after its present attempt."""
        for thread in self._threads:
            thread.join()

    def _send_due(self, webhook: int) -> None:
        try:
            while not self._stopping.is_set() and (claim := claim_next(self._db, webhook)):
                record(self._db, claim, self._attempt(claim))
        except Exception as error:  # of the database. The lease runs out, and the delivery is claimed again
            log.error("The deliveries of %s are held up: %s", WEBHOOK_IDS.show(webhook), getattr(error, "orig", error))

    def _attempt(self, claim: Claim) -> Outcome:
        try:
            headers = self._headers | signed_headers(claim.secrets, claim.message_id, claim.at, claim.body)
            return post(claim.url, headers, claim.body, self._networks)
        except Exception:  # it must count as an attempt, or it would be repeated for ever with nothing in the log
            log.exception("%s failed.", DELIVERY_IDS.show(claim.delivery))
            outcome = Outcome()
            outcome.fail("internal_error", "The service failed on this attempt; its log has the cause.")
            return outcome
