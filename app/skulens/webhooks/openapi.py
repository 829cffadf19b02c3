"""The request that a receiver gets, for the `webhooks` section of the OpenAPI document. Nothing here is served."""

from typing import Annotated, Any

from fastapi import APIRouter, Header

from skulens.webhooks.events import Event

outgoing = APIRouter(tags=["webhooks"])

_ANSWERS: dict[int | str, dict[str, Any]] = {
    410: {"description": "The webhook is disabled."},
    "default": {"description": "Unless the status is 2xx, the event is sent again later. `Retry-After` is honoured."},
}


@outgoing.post("event", status_code=204, response_description="The event is delivered.", responses=_ANSWERS)
def receive_event(
    event: Event,
    webhook_id: Annotated[str, Header(description="The event's id. Use it to ignore a repeat.")],
    webhook_timestamp: Annotated[int, Header(description="The time of this attempt, in seconds since 1970.")],
    webhook_signature: Annotated[str, Header(description="One `v1,SIGNATURE` for each secret, with spaces between.")],
) -> None:
    """Receive the event that a scan or a job has ended. It is signed as Standard Webhooks specifies."""
