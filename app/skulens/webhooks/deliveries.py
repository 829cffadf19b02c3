"""Reading, retrying and deleting a webhook's deliveries, and queueing a test event."""

import json

from sqlalchemy import ColumnElement, Update, delete, select, update
from sqlalchemy.orm import Session

from skulens.core.database import Database, now
from skulens.core.networks import Networks
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict
from skulens.receipts.service import Receipt
from skulens.webhooks.batches import apply_in_batches
from skulens.webhooks.events import PingedWebhook
from skulens.webhooks.outbox import enqueue
from skulens.webhooks.schemas import Delivery, DeliveryQuery, Retried
from skulens.webhooks.service import find_webhook
from skulens.webhooks.tables import DELIVERY_IDS, DeliveryRow, DeliveryState


def list_deliveries(db: Database, *, webhook_id: str, query: DeliveryQuery) -> Page[Delivery]:
    """Return a page of a webhook's deliveries, newest first."""
    with db.read() as session:
        deliveries = select(DeliveryRow).where(DeliveryRow.webhook_id == find_webhook(session, webhook_id).id)
        if query.state:
            deliveries = deliveries.where(DeliveryRow.state == query.state)
        if query.about:
            deliveries = deliveries.where(DeliveryRow.about == query.about)
        return paginate(session, deliveries, query, by=DeliveryRow.id, show=_show, descending=True)


def get_delivery(db: Database, *, webhook_id: str, delivery_id: str) -> Delivery:
    """Return a delivery, or raise `NotFound`."""
    with db.read() as session:
        return _show(_find(session, find_webhook(session, webhook_id).id, delivery_id))


def queue_test(db: Database, networks: Networks, receipt: Receipt, *, webhook_id: str) -> Delivery:
    """Queue a test event for a webhook, whichever types it wants, and return the delivery."""
    with db.write() as session:
        webhook = _resume(session, networks, webhook_id)
        (row,) = enqueue(session, [webhook], "webhook.test", PingedWebhook(id=webhook_id))
        session.flush()
        return receipt.keep(session, _show(row))


def retry_delivery(db: Database, networks: Networks, *, webhook_id: str, delivery_id: str) -> Delivery:
    """Make a delivery in any state due now, with all its attempts. Leave one that is being sent as it is."""
    with db.write() as session:
        row = _find(session, _resume(session, networks, webhook_id), delivery_id)
        session.connection().execute(_requeue().where(DeliveryRow.id == row.id, _is_idle()))
        session.refresh(row)
        return _show(row)


def retry_undelivered(db: Database, networks: Networks, *, webhook_id: str) -> Retried:
    """Do as `retry_delivery` does to each pending or failed delivery of a webhook."""
    with db.write() as session:
        webhook = _resume(session, networks, webhook_id)
    is_undelivered = DeliveryRow.state != DeliveryState.DELIVERED
    return Retried(deliveries=apply_in_batches(db, _requeue(), webhook, is_undelivered, _is_idle()))


def delete_delivery(db: Database, *, webhook_id: str, delivery_id: str) -> None:
    """Delete a delivery in any state."""
    with db.write() as session:
        row = _find(session, find_webhook(session, webhook_id).id, delivery_id)
        session.execute(delete(DeliveryRow).where(DeliveryRow.id == row.id))


def _resume(session: Session, networks: Networks, webhook_id: str) -> int:
    """End a webhook's throttling, and return its row id. Raise `Conflict` if nothing would be sent to it."""
    row = find_webhook(session, webhook_id, lock=True)
    if not networks:
        raise Conflict("webhooks_off", "This service sends no webhooks, as SKULENS_WEBHOOK_NETWORKS is `none`.")
    if row.disabled_reason:
        raise Conflict("webhook_disabled", f"{webhook_id} is disabled. Enable it first.")
    row.throttled_until = None
    return row.id


def _requeue() -> Update:
    """Return the statement that starts a delivery's schedule afresh."""
    fresh = {"state": DeliveryState.PENDING, "failures": 0, "claim": None, "delivered_at": None}
    return update(DeliveryRow).values(next_attempt_at=now(), **fresh)


def _is_idle() -> ColumnElement[bool]:
    """Return the condition that no sender holds a delivery."""
    return DeliveryRow.claim.is_(None) | (DeliveryRow.next_attempt_at <= now())


def _find(session: Session, webhook: int, delivery_id: str) -> DeliveryRow:
    row = session.get(DeliveryRow, DELIVERY_IDS.parse(delivery_id))
    if row is None or row.webhook_id != webhook:
        raise DELIVERY_IDS.not_found(delivery_id)
    return row


def _show(row: DeliveryRow) -> Delivery:
    return Delivery.from_row(row, id=DELIVERY_IDS.show(row.id), event=json.loads(row.body))
