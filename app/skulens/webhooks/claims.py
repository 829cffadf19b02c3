"""A sender's claim on a delivery. If the sender dies, its lease runs out and another sends the delivery again."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from http import HTTPStatus

from sqlalchemy import ColumnElement, exists, select

from skulens.core import limits
from skulens.core.database import Database, now
from skulens.webhooks.backoff import retry_delay, throttle_delay
from skulens.webhooks.schemas import Attempt
from skulens.webhooks.tables import DELIVERY_IDS, WEBHOOK_IDS, DeliveryRow, DeliveryState, DisabledReason, WebhookRow
from skulens.webhooks.transport import Outcome

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)  # well over an attempt's deadline, so it needs no renewal


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One attempt's hold on a delivery, with all that is needed to send it."""

    webhook: int
    delivery: int
    token: str
    at: datetime
    url: str
    secrets: list[str] = field(repr=False)
    message_id: str
    body: bytes


def due_webhooks(db: Database) -> Sequence[int]:
    """Return the webhooks that have a delivery to attempt now."""
    time = now()
    has_due = exists().where(DeliveryRow.webhook_id == WebhookRow.id, DeliveryRow.next_attempt_at <= time)
    with db.read() as session:
        return session.scalars(select(WebhookRow.id).where(_is_open(time), has_due)).all()


def claim_next(db: Database, webhook: int) -> Claim | None:
    """Claim the delivery of a webhook that has been due for longest. Return None if there is none to attempt."""
    with db.write() as session:
        time = now()
        target = session.scalar(select(WebhookRow).where(WebhookRow.id == webhook, _is_open(time)))
        due = select(DeliveryRow).where(DeliveryRow.webhook_id == webhook, DeliveryRow.next_attempt_at <= time)
        row = session.scalar(due.order_by(DeliveryRow.next_attempt_at).limit(1).with_for_update(skip_locked=True))
        if target is None or row is None:
            return None
        row.claim, row.next_attempt_at = uuid.uuid4().hex, time + LEASE
        is_rotating = target.old_secret_ends_at and time < target.old_secret_ends_at
        return Claim(
            webhook=webhook,
            delivery=row.id,
            token=row.claim,
            at=time,
            url=target.url,
            secrets=[target.secret, target.old_secret] if target.old_secret and is_rotating else [target.secret],
            message_id=row.message_id,
            body=row.body.encode(),
        )


def record(db: Database, claim: Claim, outcome: Outcome) -> None:
    """Log an attempt, and schedule what follows from it. Do nothing if the claim was lost."""
    with db.write() as session:
        webhook = session.get(WebhookRow, claim.webhook, with_for_update={"key_share": True})
        row = session.get(DeliveryRow, claim.delivery, with_for_update=True)
        if webhook is None or row is None or row.claim != claim.token:
            return
        attempt = Attempt(
            at=claim.at, seconds=outcome.seconds, status=outcome.status, error=outcome.error, response=outcome.response
        )
        row.claim, row.attempts = None, [*row.attempts, attempt.model_dump(mode="json")][-limits.LOGGED_ATTEMPTS :]
        if outcome.error is None:
            row.state, row.next_attempt_at, row.delivered_at = DeliveryState.DELIVERED, None, now()
            return
        _back_off(row, outcome)
        if webhook.url == claim.url:  # or the answer came from a receiver that an admin has since replaced
            _obey_receiver(webhook, outcome)


def _back_off(row: DeliveryRow, outcome: Outcome) -> None:
    """Schedule a delivery's next attempt, or mark it as failed if it has none left."""
    row.failures += 1
    if delay := retry_delay(row.failures, outcome.retry_after):
        row.next_attempt_at = now() + delay
    else:
        row.state, row.next_attempt_at = DeliveryState.FAILED, None
        names = DELIVERY_IDS.show(row.id), WEBHOOK_IDS.show(row.webhook_id)
        log.warning("%s has run out of attempts. To send it again, run `skulens webhooks retry %s`.", *names)


def _obey_receiver(webhook: WebhookRow, outcome: Outcome) -> None:
    """Disable a webhook whose receiver is gone, or throttle one whose receiver is overloaded."""
    if outcome.status == HTTPStatus.GONE and webhook.disabled_reason is None:
        webhook.disabled_reason = DisabledReason.GONE
        log.warning("%s is disabled, as its receiver answered 410 Gone.", WEBHOOK_IDS.show(webhook.id))
    elif delay := throttle_delay(outcome.status, outcome.retry_after):
        webhook.throttled_until = max(now() + delay, webhook.throttled_until or now())


def _is_open(time: datetime) -> ColumnElement[bool]:
    """Return the condition that a webhook is enabled, and is not throttled at `time`."""
    is_unthrottled = WebhookRow.throttled_until.is_(None) | (WebhookRow.throttled_until <= time)
    return WebhookRow.disabled_reason.is_(None) & is_unthrottled
