import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import httpx
import pytest

from skulens.core import limits
from skulens.core.database import Database, now
from skulens.core.networks import Networks
from skulens.core.problems import Conflict
from skulens.core.settings import Settings
from skulens.maintenance.backups import back_up, restore
from skulens.server.upkeep import Upkeep
from skulens.webhooks import deliveries, service
from skulens.webhooks.backoff import DELAYS
from skulens.webhooks.claims import LEASE, claim_next, record
from skulens.webhooks.retention import prune_deliveries
from skulens.webhooks.schemas import DeliveryQuery, Rotation, WebhookUpdate
from skulens.webhooks.sender import Sender
from skulens.webhooks.tables import WebhookRow
from skulens.webhooks.transport import Outcome
from tests.support.databases import on_sqlite
from tests.support.receiver import LOOPBACK, UNKEYED, add_webhook, reply

ALLOWED, FIRST = Networks.parse(LOOPBACK), {"webhook_id": "webhook_1"}


@pytest.fixture(autouse=True)
def webhook(db, receiver):
    return add_webhook(db, f"{receiver.url}/a")


def queue(db, count=1, webhook_id="webhook_1"):
    return [deliveries.queue_test(db, ALLOWED, UNKEYED, webhook_id=webhook_id).message_id for _ in range(count)]


def log(db):
    return deliveries.list_deliveries(db, **FIRST, query=DeliveryQuery()).items[::-1]


def ids(requests):
    return [request.headers["webhook-id"] for request in requests]


def test_an_event_that_runs_out_of_attempts_stays_and_can_be_sent_again(db, receiver, send, webhook, monkeypatch):
    monkeypatch.setattr(limits, "LOGGED_ATTEMPTS", 4)
    receiver.answers["/a"], queued = reply(500), queue(db)
    requests = send()
    for delay in DELAYS:
        assert delay < timedelta(minutes=1) or send(seconds=0.5 * delay.total_seconds()) == []
        requests += send(seconds=1.25 * delay.total_seconds())
    assert ids(requests) == queued * (len(DELAYS) + 1)
    assert len({request.headers["webhook-timestamp"] for request in requests}) == len(requests)
    assert all(request.is_signed_with(webhook.secret) and request.body == requests[0].body for request in requests)

    prune_deliveries(db, now() + timedelta(days=1_000))
    assert (send(days=1_000), service.get_webhook(db, **FIRST).failed) == ([], 1)
    del receiver.answers["/a"]
    assert deliveries.retry_undelivered(db, ALLOWED, **FIRST).deliveries == 1
    assert ids(send()) == queued
    assert [(each.state, [one.status for one in each.attempts]) for each in log(db)] == [
        ("delivered", [500] * 3 + [204])
    ]


def test_an_overloaded_receiver_is_left_alone_and_one_that_is_gone_is_disabled(db, receiver, send):
    receiver.answers["/a"], queued = reply(429, Retry_After="600"), queue(db, 3)
    assert (ids(send()), send(seconds=500)) == (queued[:1], [])
    assert service.get_webhook(db, **FIRST).throttled_until

    receiver.answers["/a"] = reply(410)
    assert (ids(send(seconds=101)), send(days=2)) == (queued[1:2], [])
    gone = service.get_webhook(db, **FIRST)
    assert (gone.enabled, gone.disabled_reason, gone.pending) == (False, "gone", 3)

    service.update_webhook(db, ALLOWED, **FIRST, body=WebhookUpdate(url=f"{receiver.url}/b", enabled=True))
    assert sorted(ids(send())) == sorted(queued)


def test_each_delivery_is_claimed_once_and_a_dead_senders_are_sent_again(db, send):
    queued = queue(db, 5)
    with ThreadPoolExecutor(6) as senders:
        held = list(filter(None, senders.map(claim_next, [db] * 12, [1] * 12)))
    assert sorted(claim.message_id for claim in held) == sorted(queued)
    assert (deliveries.retry_undelivered(db, ALLOWED, **FIRST).deliveries, send()) == (0, [])
    assert sorted(ids(send(seconds=LEASE.total_seconds()))) == sorted(queued)

    (late := Outcome()).fail("timeout", "It was too late.")
    record(db, held[0], late)
    assert {(each.state, len(each.attempts)) for each in log(db)} == {("delivered", 1)}


@on_sqlite
def test_a_receiver_that_hangs_holds_up_no_other_and_is_not_flooded(db, receiver):
    released, stopping = threading.Event(), threading.Event()
    receiver.answers["/a"] = lambda handler: (released.wait(60), reply(204)(handler))
    sender = Sender(db, ALLOWED, stopping)
    queue(db, 10)
    try:
        for _ in range(limits.WEBHOOK_CONCURRENT):
            sender.tick()
            assert receiver.next().path == "/a"
        queue(db, 2, add_webhook(db, f"{receiver.url}/b").id)
        sender.tick()
        assert [receiver.next().path for _ in range(2)] == ["/b", "/b"]
    finally:
        stopping.set()
        released.set()
        sender.join()
    assert (receiver.take(), service.get_webhook(db, **FIRST).pending) == ([], 10 - limits.WEBHOOK_CONCURRENT)


@on_sqlite
def test_a_fault_of_the_service_counts_as_an_attempt(db, send, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "no such file")
    monkeypatch.setattr("skulens.webhooks.transport._tls_context", httpx.create_ssl_context)
    queue(db)
    assert (send(), [attempt.error.code for attempt in log(db)[0].attempts]) == ([], ["internal_error"])


def test_the_log_is_bounded_and_a_full_webhook_is_disabled(db, send, monkeypatch):
    monkeypatch.setattr(limits, "DELIVERED_EVENTS", 2)
    monkeypatch.setattr(limits, "UNDELIVERED_EVENTS", 3)
    monkeypatch.setattr("skulens.webhooks.batches._BATCH_SIZE", 2)
    service.rotate_secret(db, UNKEYED, **FIRST, body=Rotation())
    delivered = queue(db, 5)
    send()
    waiting = queue(db, 2)
    Upkeep(db).tick(now())
    assert [each.message_id for each in log(db)] == delivered[-2:] + waiting
    assert service.get_webhook(db, **FIRST).enabled

    waiting += queue(db)
    prune_deliveries(db, now() + timedelta(days=limits.DELIVERED_DAYS))
    assert [each.message_id for each in log(db)] == waiting
    with db.read() as session:
        row = session.get(WebhookRow, 1)
        assert (row.disabled_reason, row.old_secret) == ("backlog", None)


@on_sqlite
def test_a_restored_copy_sends_what_was_pending_unless_no_network_is_allowed(db, settings, receiver, webhook, tmp_path):
    queued, copy = queue(db), Settings(data_dir=tmp_path / "copy")
    back_up(settings, tmp_path / "backup", lambda *_: None)
    restore(copy, tmp_path / "backup", lambda *_: None)
    with closing(Database(copy.database)) as restored:
        with pytest.raises(Conflict, match="sends no webhooks"):
            deliveries.queue_test(restored, Networks.parse("none"), UNKEYED, **FIRST)
        for networks, expected in [(Networks.parse("none"), []), (ALLOWED, queued)]:
            sender = Sender(restored, networks, threading.Event())
            sender.tick()
            sender.join()
            requests = receiver.take()
            assert (ids(requests), len(log(restored)[0].attempts)) == (expected, len(expected))
    assert requests[0].is_signed_with(webhook.secret)
