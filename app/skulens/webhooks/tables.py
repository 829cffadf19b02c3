"""The tables of webhooks and of their deliveries, which are both the outbox and the log."""

import enum
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, select
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.core.ids import Ids
from skulens.storage.ownership import Subject

WEBHOOK_IDS = Ids("webhook", "webhook")
DELIVERY_IDS = Ids("delivery", "delivery")


class DisabledReason(enum.StrEnum):
    """Why a webhook is disabled: an admin asked, its receiver answered 410, or too many events are undelivered."""

    ADMIN = "admin"
    GONE = "gone"
    BACKLOG = "backlog"


class DeliveryState(enum.StrEnum):
    """The state of a delivery. One that has failed has run out of attempts, and can be retried."""

    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class WebhookRow(Table):
    """A receiver's URL, the events that it wants, and the secrets that sign them."""

    __tablename__ = "webhooks"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    url: Mapped[str]
    events: Mapped[list[str]]
    secret: Mapped[str]  # not hashed, as signing needs it
    old_secret: Mapped[str | None]
    old_secret_ends_at: Mapped[datetime | None]
    disabled_reason: Mapped[str | None]  # None while it is enabled
    throttled_until: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class DeliveryRow(Table):
    """One event on its way to one webhook."""

    __tablename__ = "webhook_deliveries"
    __table_args__ = (
        Index("ix_webhook_deliveries_webhook_id_id", "webhook_id", "id"),
        Index("ix_webhook_deliveries_webhook_id_state_id", "webhook_id", "state", "id"),
        Index("ix_webhook_deliveries_webhook_id_next_attempt_at", "webhook_id", "next_attempt_at"),
        Index("ix_webhook_deliveries_webhook_id_about_id", "webhook_id", "about", "id"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    webhook_id: Mapped[int] = mapped_column(ForeignKey(WebhookRow.id, ondelete="CASCADE"))
    message_id: Mapped[str]  # random, so that a restored installation never gives an old id to a new event
    about: Mapped[str]  # the id of the scan or the job
    body: Mapped[str]  # the event's JSON, exactly as it is signed and sent
    state: Mapped[str]
    failures: Mapped[int] = mapped_column(default=0)  # since it was queued or retried
    next_attempt_at: Mapped[datetime | None]  # None unless it is pending. During an attempt, the end of the lease
    claim: Mapped[str | None]  # a token of the running attempt: only its holder may record an outcome
    attempts: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)  # each an `Attempt`, oldest first
    created_at: Mapped[datetime] = mapped_column(default=now)
    delivered_at: Mapped[datetime | None]


SUBJECT = Subject(tables=[WebhookRow, DeliveryRow], user_data={"webhooks": select(WebhookRow.id)})
