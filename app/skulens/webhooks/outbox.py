"""Queueing an event in the transaction that causes it, so that neither commits without the other."""

import secrets
from collections.abc import Callable, Sequence

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import now
from skulens.web.errors import Cause
from skulens.webhooks.events import EndedJob, EndedScan, Event, PingedWebhook
from skulens.webhooks.tables import DeliveryRow, DeliveryState, WebhookRow

_EVENT = TypeAdapter[Event](Event)

# On PostgreSQL this lock keeps a webhook from being deleted before its new delivery commits, and blocks nothing else.
_ENABLED = (
    select(WebhookRow.id, WebhookRow.events)
    .where(WebhookRow.disabled_reason.is_(None))
    .with_for_update(read=True, key_share=True)
)


def emit(session: Session, event_type: str, describe: Callable[[], EndedScan | EndedJob]) -> None:
    """Queue an event for each enabled webhook that wants its type. `describe` gives its data, if any does."""
    if webhooks := [number for number, wanted in session.execute(_ENABLED) if event_type in wanted]:
        enqueue(session, webhooks, event_type, describe())


def enqueue(
    session: Session, webhooks: Sequence[int], event_type: str, data: EndedScan | EndedJob | PingedWebhook
) -> list[DeliveryRow]:
    """Add a delivery of one event to each of these webhooks, and return the new rows."""
    time = now()
    event = _EVENT.validate_python({"type": event_type, "timestamp": time, "data": data})
    message = {"message_id": f"msg_{secrets.token_hex(16)}", "about": data.id, "body": event.model_dump_json()}
    rows = [
        DeliveryRow(webhook_id=number, state=DeliveryState.PENDING, created_at=time, next_attempt_at=time, **message)
        for number in webhooks
    ]
    session.add_all(rows)
    return rows


def short_cause(error: dict[str, str] | None) -> Cause | None:
    """Return the stored error of a scan or a job as an event carries it, with a long detail cut short."""
    return Cause(code=error["code"], detail=error["detail"][: limits.EVENT_DETAIL_LENGTH]) if error else None
