"""Creating, reading, changing and deleting webhooks, and rotating their secrets."""

from collections import Counter
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, count_rows, now
from skulens.core.networks import Networks
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict
from skulens.receipts.service import Receipt
from skulens.webhooks.batches import apply_in_batches
from skulens.webhooks.schemas import Rotation, Webhook, WebhookCreate, WebhookUpdate, WebhookWithSecret
from skulens.webhooks.signatures import new_secret
from skulens.webhooks.tables import WEBHOOK_IDS, DeliveryRow, DeliveryState, DisabledReason, WebhookRow
from skulens.webhooks.urls import check_address


def create_webhook(db: Database, networks: Networks, receipt: Receipt, *, body: WebhookCreate) -> WebhookWithSecret:
    """Create a webhook, and return it with its secret. Raise `Conflict` if its URL has one, or there are too many."""
    check_address(body.url, networks)
    with db.write(exclusive=True) as session:
        _require_unused(session, body.url)
        if count_rows(session, select(WebhookRow.id)) >= limits.WEBHOOKS:
            raise Conflict("too_many_webhooks", f"There are {limits.WEBHOOKS} webhooks already. Delete one first.")
        row = WebhookRow(url=body.url, events=body.events, secret=new_secret())
        session.add(row)
        session.flush()
        return receipt.keep(session, WebhookWithSecret(**dict(_show(session, row)), secret=row.secret))


def list_webhooks(db: Database, *, paging: Paging) -> Page[Webhook]:
    """Return a page of webhooks, oldest first."""
    with db.read() as session:
        return paginate(session, select(WebhookRow), paging, by=WebhookRow.id, show=partial(_show, session))


def get_webhook(db: Database, *, webhook_id: str) -> Webhook:
    """Return a webhook, or raise `NotFound`."""
    with db.read() as session:
        return _show(session, find_webhook(session, webhook_id))


def update_webhook(db: Database, networks: Networks, *, webhook_id: str, body: WebhookUpdate) -> Webhook:
    """Change the fields that `body` sets. A new URL, or enabling the webhook, ends its throttling."""
    with db.write(exclusive=True) as session:
        row = find_webhook(session, webhook_id, lock=True)
        if body.url not in (None, row.url):
            check_address(body.url, networks)
            _require_unused(session, body.url)
            row.url, row.throttled_until = body.url, None
        row.events = list(body.events or row.events)
        if body.enabled:
            row.disabled_reason = row.throttled_until = None
        elif "enabled" in body.model_fields_set:
            row.disabled_reason = row.disabled_reason or DisabledReason.ADMIN
        return _show(session, row)


def rotate_secret(db: Database, receipt: Receipt, *, webhook_id: str, body: Rotation) -> WebhookWithSecret:
    """Give a webhook a new secret, and return it with that. The present one signs too until the overlap ends."""
    with db.write() as session:
        row = find_webhook(session, webhook_id, lock=True)
        row.old_secret = row.secret if body.overlap_hours else None
        row.old_secret_ends_at = now() + timedelta(hours=body.overlap_hours) if body.overlap_hours else None
        row.secret = new_secret()
        return receipt.keep(session, WebhookWithSecret(**dict(_show(session, row)), secret=row.secret))


def delete_webhook(db: Database, *, webhook_id: str) -> None:
    """Delete a webhook with all its deliveries. It is disabled first, so that it gets no more meanwhile."""
    with db.write() as session:
        row = find_webhook(session, webhook_id, lock=True)
        row.disabled_reason = DisabledReason.ADMIN
    apply_in_batches(db, delete(DeliveryRow), row.id)
    with db.write() as session:
        session.execute(delete(WebhookRow).where(WebhookRow.id == row.id))


def find_webhook(session: Session, webhook_id: str, *, lock: bool = False) -> WebhookRow:
    """Return a webhook's row, or raise `NotFound`. Its lock does not hold up a scan or a job that adds a delivery."""
    row = session.get(WebhookRow, WEBHOOK_IDS.parse(webhook_id), with_for_update={"key_share": True} if lock else None)
    if row is None:
        raise WEBHOOK_IDS.not_found(webhook_id)
    return row


def count_undelivered(session: Session, webhook: int) -> Counter[str]:
    """Return how many of a webhook's deliveries are pending and how many have failed, by those states."""
    is_undelivered = DeliveryRow.state.in_([DeliveryState.PENDING, DeliveryState.FAILED])
    counts = select(DeliveryRow.state, func.count()).where(DeliveryRow.webhook_id == webhook, is_undelivered)
    return Counter(dict(session.execute(counts.group_by(DeliveryRow.state)).all()))


def _require_unused(session: Session, url: str) -> None:
    """Raise `Conflict` if a webhook has this URL, so that a repeated request never doubles a receiver's events."""
    if number := session.scalar(select(WebhookRow.id).where(WebhookRow.url == url)):
        name = WEBHOOK_IDS.show(number)
        raise Conflict("webhook_exists", f"{name} has this URL. Change it, or rotate its secret.", webhook=name)


def _show(session: Session, row: WebhookRow) -> Webhook:
    counts = count_undelivered(session, row.id)
    return Webhook.from_row(
        row,
        id=WEBHOOK_IDS.show(row.id),
        enabled=row.disabled_reason is None,
        throttled_until=_unless_past(row.throttled_until),
        old_secret_ends_at=_unless_past(row.old_secret_ends_at),
        pending=counts[DeliveryState.PENDING],
        failed=counts[DeliveryState.FAILED],
    )


def _unless_past(time: datetime | None) -> datetime | None:
    return time if time and time > now() else None
