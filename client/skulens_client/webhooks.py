"""Verification of a webhook delivery, as Standard Webhooks specifies it. It uses only the standard library."""

import base64
import hmac
import json
import time
from collections.abc import Iterable
from typing import Any, Protocol, TypedDict

from skulens_client.errors import InvalidWebhook

_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


class WebhookEvent(TypedDict):
    """What a delivery says: the event's `type`, when it happened, and its `data`."""

    type: str
    timestamp: str
    data: dict[str, Any]


class _Headers(Protocol):
    def items(self) -> Iterable[tuple[str, Any]]: ...


def verify_webhook(secret: str, headers: _Headers, body: bytes | str, *, tolerance: float = 300) -> WebhookEvent:
    """Return the event of a delivery, or raise `InvalidWebhook` if the service did not send it just now.

    Args:
        secret: The webhook's secret, which starts with `whsec_`.
        headers: The request's headers, in any letter case.
        body: The request's body exactly as it came. JSON that was parsed and written again does not verify.
        tolerance: By how many seconds the delivery's time may differ from this machine's, which bounds a replay.
    """
    key = _decode_secret(secret)
    received = {name.lower(): str(value) for name, value in headers.items()}
    for name in _HEADERS:
        if not received.get(name):
            raise InvalidWebhook("missing_header", f"The delivery has no {name} header.")
    message_id, timestamp, signatures = (received[name].encode(errors="replace") for name in _HEADERS)
    content = body.encode(errors="replace") if isinstance(body, str) else body
    expected = b"v1," + base64.b64encode(hmac.digest(key, b".".join([message_id, timestamp, content]), "sha256"))
    if not any(hmac.compare_digest(signature, expected) for signature in signatures.split()):
        raise InvalidWebhook("invalid_signature", "The signature does not fit this secret and this body.")
    if not timestamp.isdigit() or abs(time.time() - float(timestamp)) > tolerance:
        raise InvalidWebhook("stale_timestamp", f"The delivery's time is over {tolerance:g} seconds from now.")
    event: WebhookEvent = json.loads(content)
    return event


def _decode_secret(secret: str) -> bytes:
    """Return a secret's key. An empty one is refused, as anyone could sign with it."""
    try:
        key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("A webhook's secret is whsec_ followed by Base64. Copy it again.")
    return key
