"""The bodies, queries and answers of the webhook routes."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from skulens.core import limits
from skulens.core.paging import Paging
from skulens.core.text import ShortLine
from skulens.web.errors import Cause
from skulens.web.schemas import Body, RowSchema, omittable
from skulens.webhooks.events import EVENT_TYPES, Event, EventType
from skulens.webhooks.tables import DeliveryState, DisabledReason
from skulens.webhooks.urls import normalise_url

_URL_EXAMPLE = "https://erp.example.com/hooks/skulens"

Url = Annotated[
    str,
    Field(max_length=limits.WEBHOOK_URL_LENGTH, description="Where events are posted.", examples=[_URL_EXAMPLE]),
    AfterValidator(normalise_url),
]
EventTypes = Annotated[
    list[EventType],
    Field(min_length=1, max_length=len(EVENT_TYPES), description="The types to send.", examples=[["scan.succeeded"]]),
    AfterValidator(lambda given: [each for each in EVENT_TYPES if each in given]),
]


class WebhookCreate(Body):
    """A webhook to create."""

    url: Url
    events: EventTypes = Field(list(EVENT_TYPES))


class WebhookUpdate(Body):
    """The fields of a webhook to change."""

    url: Url = omittable("Pending deliveries go to the new URL too.")
    events: EventTypes = omittable("The types to send from now on.")
    enabled: bool = omittable("A disabled webhook gets no new events, and its pending deliveries wait.")


class Rotation(Body):
    """The terms on which a webhook's secret is replaced."""

    overlap_hours: int = Field(
        24, ge=0, le=limits.SECRET_OVERLAP_HOURS, description="For how long the old secret signs beside the new one."
    )


class Webhook(RowSchema):
    """A webhook, without its secret."""

    id: str = Field(examples=["webhook_1"])
    url: str = Field(examples=[_URL_EXAMPLE])
    events: list[EventType]
    enabled: bool
    disabled_reason: DisabledReason | None
    throttled_until: datetime | None = Field(description="Nothing is sent before then, as the receiver is overloaded.")
    old_secret_ends_at: datetime | None = Field(description="Until then, the secret before this one signs too.")
    pending: int = Field(description="The number of deliveries that wait for an attempt.")
    failed: int = Field(description="The number of deliveries that have run out of attempts.")
    created_at: datetime


class WebhookWithSecret(Webhook):
    """A webhook with the secret that it has just been given."""

    secret: str = Field(description="It signs each delivery, and is shown this once.", examples=["whsec_…"])


class Attempt(BaseModel):
    """One attempt at a delivery."""

    at: datetime
    seconds: float
    status: int | None = Field(description="The receiver's HTTP status, or null if it gave none.", examples=[204])
    error: Cause | None = Field(description="Null if the receiver accepted the event.")
    response: str | None = Field(description="The start of the body with which the receiver refused it.")


class Delivery(RowSchema):
    """One event on its way to one webhook."""

    id: str = Field(examples=["delivery_31"])
    message_id: str = Field(description="The header `webhook-id`, which is the same in every attempt.")
    event: Event
    state: DeliveryState
    attempts: list[Attempt] = Field(description=f"The last {limits.LOGGED_ATTEMPTS}, oldest first.")
    next_attempt_at: datetime | None = Field(description="The earliest time of the next one, while it is pending.")
    created_at: datetime
    delivered_at: datetime | None


class DeliveryQuery(Paging):
    """The query parameters that choose which deliveries to list."""

    state: DeliveryState | None = None
    about: ShortLine | None = Field(None, description="The id of a scan or a job.")


class Retried(BaseModel):
    """The result of retrying all that a webhook has not received."""

    deliveries: int = Field(description="How many are now due.")
