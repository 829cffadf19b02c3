import base64
import hashlib
import hmac
import json
import time
from email.message import Message

import pytest

from skulens_client import InvalidWebhook, verify_webhook

KEY = bytes(range(32))
SECRET = "whsec_" + base64.b64encode(KEY).decode()
EVENT = {"type": "scan.succeeded", "timestamp": "2026-01-31T09:30:00Z", "data": {"store": "Oslo Øst"}}
BODY = json.dumps(EVENT, ensure_ascii=False).encode()


def signed(key=KEY, age=0, timestamp=None):
    timestamp = timestamp or str(int(time.time()) - age)
    digest = hmac.new(key, f"msg_1.{timestamp}.".encode() + BODY, hashlib.sha256).digest()
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": "msg_1", "webhook-timestamp": timestamp, "webhook-signature": signature}


def test_the_example_of_the_standards_own_libraries_verifies():
    signature = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    headers = {"webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp": "1614265330"}
    secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    event = verify_webhook(secret, headers | {"webhook-signature": signature}, body, tolerance=float("inf"))
    assert event == {"test": 2432232314}


def test_one_good_signature_among_several_is_enough_in_headers_of_any_case():
    headers, message = signed(), Message()
    headers["webhook-signature"] = f"v1a,other {signed(b'older')['webhook-signature']} {headers['webhook-signature']}"
    for name, value in headers.items():
        message[name.title()] = value
    assert verify_webhook(SECRET, message, BODY) == verify_webhook(SECRET, headers, BODY.decode()) == EVENT


@pytest.mark.parametrize(
    ("signing", "changed", "body", "code"),
    [
        ({}, {}, BODY + b" ", "invalid_signature"),
        ({"key": b"another"}, {}, BODY, "invalid_signature"),
        ({}, {"webhook-id": "msg_2"}, BODY, "invalid_signature"),
        ({}, {"webhook-timestamp": "1"}, BODY, "invalid_signature"),
        ({}, {"webhook-signature": "v1,ø"}, BODY, "invalid_signature"),
        ({}, {"webhook-signature": ""}, BODY, "missing_header"),
        ({"age": 400}, {}, BODY, "stale_timestamp"),
        ({"age": -400}, {}, BODY, "stale_timestamp"),
        ({"timestamp": "nan"}, {}, BODY, "stale_timestamp"),
    ],
)
def test_a_delivery_that_was_changed_or_is_not_recent_is_refused(signing, changed, body, code):
    with pytest.raises(InvalidWebhook) as raised:
        verify_webhook(SECRET, signed(**signing) | changed, body)
    assert raised.value.code == code


@pytest.mark.parametrize("secret", ["", "whsec_", "whsec_not base64"])
def test_an_unusable_secret_verifies_nothing(secret):
    with pytest.raises(ValueError, match="Base64"):
        verify_webhook(secret, signed(b""), BODY)
