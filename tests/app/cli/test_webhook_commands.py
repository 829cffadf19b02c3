import json

import pytest

from skulens_client import verify_webhook
from tests.support.api import ok
from tests.support.receiver import LOOPBACK, receiving, reply
from tests.support.service import serving


@pytest.fixture(scope="module")
def service(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("webhooks"), ready=False, SKULENS_WEBHOOK_NETWORKS=LOOPBACK) as api:
        yield api


def test_a_webhook_is_set_up_tested_mended_and_deleted(skulens, service):
    def webhooks(*arguments, **options):
        printed = skulens("webhooks", *arguments, **options)
        return printed.stdout + printed.stderr

    assert "There are no webhooks" in webhooks()
    assert "SKULENS_WEBHOOK_NETWORKS" in webhooks("create", "http://127.0.0.2/hook", status=1)
    with receiving() as receiver:
        receiver.answers["/old"] = reply(410, b"[bold]Moved\x1b[2J")
        secret = skulens("webhooks", "create", f"{receiver.url}/old", "--event", "job.failed").stdout.strip()
        assert "answered 410. It said: [bold]Moved\ufffd[2J" in webhooks("test", "webhook_1", status=1)
        assert receiver.next().is_signed_with(secret)
        assert "disabled: its receiver answered 410" in webhooks()
        assert "1 undelivered event?" in webhooks("delete", "webhook_1", input="n\n", status=1)
        assert all(text in webhooks("show", "webhook_1", "delivery_1") for text in ("pending", "webhook.test", "410"))

        webhooks("change", "webhook_1", "--receiver", receiver.url, "--event", "job.failed", "--event", "job.succeeded")
        secret = skulens("webhooks", "rotate", "webhook_1", "--overlap-hours", 0).stdout.strip()
        webhooks("enable", "webhook_1")
        assert "Queued delivery_1 again" in webhooks("retry", "webhook_1", "delivery_1")
        assert receiver.next().is_signed_with(secret)
        assert "The receiver answered 204" in webhooks("test", "webhook_1")

        job = ok(service.post("/v1/exports"), 202)["id"]  # it ends in a process of the embedded worker
        request = next(each for each in iter(receiver.next, None) if each.event["data"]["id"] == job)
        assert verify_webhook(secret, request.headers, request.body)["type"] == "job.succeeded"
    (listed,) = json.loads(webhooks("deliveries", "webhook_1", "--about", job, "--json"))
    webhooks("discard", "webhook_1", listed["id"])
    assert "There are older ones" in webhooks("deliveries", "webhook_1", "--limit", 1)
    assert "Queued 0 events again" in webhooks("retry", "webhook_1")
    webhooks("disable", "webhook_1")
    assert "is disabled" in webhooks("test", "webhook_1", status=1)
    assert "Deleted webhook_1" in webhooks("delete", "webhook_1")
