"""The bounds on the log. A delivered event expires, but an undelivered one is never deleted to make room."""

import logging
from datetime import datetime, timedelta

from sqlalchemy import delete, select, update

from skulens.core import limits
from skulens.core.database import Database
from skulens.webhooks.batches import apply_in_batches
from skulens.webhooks.service import count_undelivered
from skulens.webhooks.tables import WEBHOOK_IDS, DeliveryRow, DeliveryState, DisabledReason, WebhookRow

log = logging.getLogger(__name__)


def prune_deliveries(db: Database, time: datetime) -> None:
    """Delete the deliveries and old secrets that have expired at `time`, and disable each webhook that is full."""
    with db.read() as session:
        webhooks = session.scalars(select(WebhookRow)).all()
        backlogs = [count_undelivered(session, webhook.id).total() for webhook in webhooks]
    for webhook, backlog in zip(webhooks, backlogs, strict=True):
        _delete_delivered(db, webhook.id, time)
        own = update(WebhookRow).where(WebhookRow.id == webhook.id)
        if webhook.old_secret_ends_at and webhook.old_secret_ends_at <= time:
            expired = own.where(WebhookRow.old_secret_ends_at <= time)
            with db.write() as session:
                session.execute(expired.values(old_secret=None, old_secret_ends_at=None))
        if backlog >= limits.UNDELIVERED_EVENTS and webhook.disabled_reason is None:
            with db.write() as session:
                session.execute(own.values(disabled_reason=DisabledReason.BACKLOG))
            log.warning("%s is disabled, as %d of its events are undelivered.", WEBHOOK_IDS.show(webhook.id), backlog)


def _delete_delivered(db: Database, webhook: int, time: datetime) -> None:
    """Delete a webhook's delivered events that are too old, or too many."""
    is_delivered = DeliveryRow.state == DeliveryState.DELIVERED
    newest = select(DeliveryRow.id).where(DeliveryRow.webhook_id == webhook, is_delivered)
    with db.read() as session:
        surplus = session.scalar(newest.order_by(DeliveryRow.id.desc()).offset(limits.DELIVERED_EVENTS).limit(1))
    is_old = DeliveryRow.delivered_at < time - timedelta(days=limits.DELIVERED_DAYS)
    apply_in_batches(db, delete(DeliveryRow), webhook, is_delivered, is_old | (DeliveryRow.id <= (surplus or 0)))
