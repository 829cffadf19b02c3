"""The routes under `/v1/webhooks`."""

from typing import Annotated

from fastapi import Depends, Query

from skulens.core.networks import Networks
from skulens.core.paging import Page
from skulens.core.settings import Settings
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.guard import guarded_router
from skulens.web.headers import HOLDS_SECRET
from skulens.web.receipts import ONCE, CurrentReceipt, SecretReceipt
from skulens.web.state import Db, PageQuery, app_state
from skulens.webhooks import deliveries, service
from skulens.webhooks.schemas import (
    Delivery,
    DeliveryQuery,
    Retried,
    Rotation,
    Webhook,
    WebhookCreate,
    WebhookUpdate,
    WebhookWithSecret,
)

router = guarded_router(Role.ADMIN, tag="webhooks")

_NO_WEBHOOK = "404 webhook_not_found"
_NO_DELIVERY = "404 delivery_not_found"
_NOT_SENDING = ("409 webhook_disabled", "409 webhooks_off")


async def _allowed_networks(settings: Annotated[Settings, app_state("settings")]) -> Networks:
    return Networks.parse(settings.webhook_networks)


Allowed = Annotated[Networks, Depends(_allowed_networks)]


@router.post("/webhooks", status_code=201, dependencies=[HOLDS_SECRET])
@raises("409 webhook_exists", "409 too_many_webhooks", "422 address_not_allowed")
def create_webhook(body: WebhookCreate, db: Db, networks: Allowed, receipt: SecretReceipt) -> WebhookWithSecret:
    """Create a webhook, which is sent the events that happen from now on. Its secret is in this answer only."""
    return service.create_webhook(db, networks, receipt, body=body)


@router.get("/webhooks")
def list_webhooks(paging: PageQuery, db: Db) -> Page[Webhook]:
    """List webhooks, without their secrets."""
    return service.list_webhooks(db, paging=paging)


@router.get("/webhooks/{id}")
@raises(_NO_WEBHOOK)
def get_webhook(id: str, db: Db) -> Webhook:
    """Return a webhook, with the numbers of its pending and failed deliveries."""
    return service.get_webhook(db, webhook_id=id)


@router.patch("/webhooks/{id}")
@raises(_NO_WEBHOOK, "409 webhook_exists", "422 address_not_allowed")
def update_webhook(id: str, body: WebhookUpdate, db: Db, networks: Allowed) -> Webhook:
    """Change the fields that are given, and keep the others."""
    return service.update_webhook(db, networks, webhook_id=id, body=body)


@router.delete("/webhooks/{id}", status_code=204)
@raises(_NO_WEBHOOK)
def delete_webhook(id: str, db: Db) -> None:
    """Delete a webhook with its log, and with any events that it has not received."""
    service.delete_webhook(db, webhook_id=id)


@router.post("/webhooks/{id}/secret", dependencies=[HOLDS_SECRET])
@raises(_NO_WEBHOOK)
def rotate_webhook_secret(id: str, db: Db, receipt: SecretReceipt, body: Rotation | None = None) -> WebhookWithSecret:
    """Replace a webhook's secret. The new one is in this answer only, and for a while both sign each delivery."""
    return service.rotate_secret(db, receipt, webhook_id=id, body=body or Rotation())


@router.post("/webhooks/{id}/test", status_code=202)
@raises(_NO_WEBHOOK, *_NOT_SENDING)
def send_test_event(id: str, db: Db, receipt: CurrentReceipt, networks: Allowed) -> Delivery:
    """Queue an event of the type `webhook.test`. Read the delivery again to see how the receiver answered."""
    return deliveries.queue_test(db, networks, receipt, webhook_id=id)


@router.post("/webhooks/{id}/retry", status_code=202, dependencies=[ONCE])
@raises(_NO_WEBHOOK, *_NOT_SENDING)
def retry_undelivered(id: str, db: Db, networks: Allowed) -> Retried:
    """Make every pending or failed delivery due now, with all its attempts."""
    return deliveries.retry_undelivered(db, networks, webhook_id=id)


@router.get("/webhooks/{id}/deliveries")
@raises(_NO_WEBHOOK)
def list_deliveries(id: str, query: Annotated[DeliveryQuery, Query()], db: Db) -> Page[Delivery]:
    """List a webhook's deliveries, newest first."""
    return deliveries.list_deliveries(db, webhook_id=id, query=query)


@router.get("/webhooks/{id}/deliveries/{delivery}")
@raises(_NO_WEBHOOK, _NO_DELIVERY)
def get_delivery(id: str, delivery: str, db: Db) -> Delivery:
    """Return a delivery, with its event and its attempts."""
    return deliveries.get_delivery(db, webhook_id=id, delivery_id=delivery)


@router.post("/webhooks/{id}/deliveries/{delivery}/retry", status_code=202, dependencies=[ONCE])
@raises(_NO_WEBHOOK, _NO_DELIVERY, *_NOT_SENDING)
def retry_delivery(id: str, delivery: str, db: Db, networks: Allowed) -> Delivery:
    """Send a delivery again, whatever its state, under the same `webhook-id`."""
    return deliveries.retry_delivery(db, networks, webhook_id=id, delivery_id=delivery)


@router.delete("/webhooks/{id}/deliveries/{delivery}", status_code=204)
@raises(_NO_WEBHOOK, _NO_DELIVERY)
def delete_delivery(id: str, delivery: str, db: Db) -> None:
    """Delete a delivery, such as one that the receiver will never accept."""
    deliveries.delete_delivery(db, webhook_id=id, delivery_id=delivery)
