import base64
from datetime import UTC, datetime

from skulens.webhooks.signatures import new_secret, signed_headers


def test_the_test_vector_of_standard_webhooks_is_met():
    secret, time = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", datetime.fromtimestamp(1614265330.9, UTC)
    assert signed_headers([secret], "msg_p5jXN8AQM9LWM0D4loKWxJek", time, b'{"test": 2432232314}') == {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }


def test_a_secret_has_the_specified_form():
    prefix, _, encoded = new_secret().partition("_")
    assert (prefix, len(base64.b64decode(encoded, validate=True))) == ("whsec", 32)
