"""Each way in which a scan or a job ends queues one event, in the transaction that ends it."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from skulens.calibration.jobs import CALIBRATE
from skulens.core import limits
from skulens.core.database import now
from skulens.jobs import claims
from skulens.jobs.claims import MAX_ATTEMPTS, claim_next
from skulens.jobs.service import cancel_job, get_job, retry_job
from skulens.jobs.submission import Order, submit
from skulens.registry.loader import request_export
from skulens.scans.claims import claim_scan
from skulens.scans.tables import ScanRow
from skulens.server.upkeep import _AutomaticRefit
from tests.support.api import ok
from tests.support.receiver import add_webhook
from tests.support.scans import scan, stock


def test_a_job_is_announced_however_it_ends(db, receiver, send):
    secret = add_webhook(db, f"{receiver.url}/all").secret
    add_webhook(db, f"{receiver.url}/successes", events=["job.succeeded", "scan.failed"])

    def announced():
        (request,) = send()
        assert request.is_signed_with(secret)
        assert (request.event["data"]["id"], request.event["data"]["kind"]) == (job, "export")
        retry_job(db, job_id=job)
        return request.event["type"], request.event["data"]["error"]

    job = request_export(db, "a").id
    for _ in range(2):
        cancel_job(db, job_id=job)
    assert announced() == ("job.cancelled", None)

    claim = claim_next(db, "cpu")
    cancel_job(db, job_id=job)
    assert send() == []
    claim.release()
    assert announced() == ("job.cancelled", None)

    claim_next(db, "cpu").fail("broken", "ø" * 5_000)
    assert announced() == ("job.failed", {"code": "broken", "detail": "ø" * limits.EVENT_DETAIL_LENGTH})

    for _ in range(MAX_ATTEMPTS):
        claim_next(db, "cpu").died("it ran out of memory")
    assert announced()[1]["code"] == "job_died"

    claim_next(db, "cpu").succeed({"large": "result"})
    one, other = send()
    assert (one.body, one.headers["webhook-id"]) == (other.body, other.headers["webhook-id"])
    assert one.event["data"] == {"id": job, "kind": "export", "state": "succeeded", "error": None}

    submit(db, Order(CALIBRATE, _AutomaticRefit()))
    claim_next(db, "cpu").succeed({})
    assert send() == []


def test_an_end_and_its_event_commit_together_or_not_at_all(db, receiver, send, monkeypatch):
    add_webhook(db, receiver.url)
    job, announce = request_export(db, "a").id, claims.announce_end

    def crash(session, row):
        announce(session, row)
        session.flush()
        raise MemoryError

    monkeypatch.setattr(claims, "announce_end", crash)
    with pytest.raises(MemoryError):
        claim_next(db, "cpu").succeed({})
    assert (get_job(db, job_id=job).state, send()) == ("running", [])


def test_a_scan_is_announced_however_it_ends(api, db, receiver, send):
    add_webhook(db, receiver.url)
    stock(api, "AB")
    found = scan(api, "AAB", store="Tromsø", shelf="Coffee")
    (request,) = send()
    expected = {name: found[name] for name in ("id", "state", "store", "shelf", "planogram", "taken_at", "error")}
    totals = {"items": 3, "unknown": found["unknown"], "skus": len(found["counts"])}
    assert (request.event["type"], request.event["data"]) == ("scan.succeeded", expected | {"totals": totals})
    assert len(ok(api.get("/v1/webhooks/webhook_1/deliveries", params={"about": found["id"]}))["items"]) == 1

    api.app.state.scan_runner.stop()
    for attempts, code in [(0, "file_lost"), (MAX_ATTEMPTS, "scan_died")]:
        with db.write() as session:
            lapsed = now() - timedelta(seconds=1)
            session.execute(update(ScanRow).values(state="running", attempts=attempts, lease_ends_at=lapsed))
        if claim := claim_scan(db, 1, by_worker=True):
            claim.fail("file_lost", "Its stored photo is missing.")
        (event,) = [request.event for request in send()]
        assert (event["type"], event["data"]["error"]["code"], event["data"]["totals"]) == ("scan.failed", code, None)
