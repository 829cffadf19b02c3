"""Secrets and symmetric signatures, as version 1.0.0 of Standard Webhooks specifies them."""

import base64
import hmac
import secrets
from collections.abc import Sequence
from datetime import datetime

_PREFIX = "whsec_"


def new_secret() -> str:
    """Return a new random signing secret."""
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(signing_secrets: Sequence[str], message_id: str, time: datetime, body: bytes) -> dict[str, str]:
    """Return the three `webhook-` headers of an attempt at `time`, with one signature for each secret."""
    timestamp = str(int(time.timestamp()))
    content = f"{message_id}.{timestamp}.".encode() + body
    keys = (base64.b64decode(secret.removeprefix(_PREFIX)) for secret in signing_secrets)
    signatures = (f"v1,{base64.b64encode(hmac.digest(key, content, 'sha256')).decode()}" for key in keys)
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": " ".join(signatures)}
