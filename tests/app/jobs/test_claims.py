from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from skulens.core.database import now
from skulens.jobs import claims
from skulens.jobs.claims import ClaimLost, claim_next
from skulens.registry.loader import request_export
from tests.support.api import ok, problem


def submit(db, subject="a"):
    return request_export(db, subject).id


@pytest.fixture
def url(db):
    return f"/v1/jobs/{submit(db)}"


def test_each_job_is_claimed_once_however_many_workers_ask(db):
    for subject in "abcde":
        submit(db, subject)
    with ThreadPoolExecutor(8) as workers:
        claimed = [claim.job for claim in workers.map(claim_next, [db] * 24, ["cpu"] * 24) if claim]
    assert sorted(claimed) == [1, 2, 3, 4, 5]


def test_a_job_under_way_is_not_submitted_again(db):
    first = submit(db)
    claim = claim_next(db, "cpu")
    assert submit(db) == first
    claim.succeed({})
    assert submit(db) != first


def test_progress_and_result_can_be_followed(api, db, url):
    claim = claim_next(db, "cpu")
    claim.report(0.25, "Reading", 90)
    job = ok(api.get(url))
    assert (job["state"], job["progress"]) == ("running", {"fraction": 0.25, "message": "Reading", "seconds_left": 90})
    claim.succeed({"model": "a"})
    (job,) = ok(api.get("/v1/jobs"))["items"]
    assert (job["state"], job["result"], job["error"]) == ("succeeded", {"model": "a"}, None)
    assert ok(api.post(f"{url}/cancel"), 202)["state"] == "succeeded"
    problem(api.post(f"{url}/retry"), 409, "job_not_retryable")


def test_a_lapsed_lease_passes_the_job_on_and_silences_its_holder(api, db, url, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(claims, "LEASE", timedelta(seconds=-1))
        stale = claim_next(db, "cpu")
    current = claim_next(db, "cpu")
    assert claim_next(db, "cpu") is None
    with pytest.raises(ClaimLost):
        stale.succeed({"by": "stale"})
    current.succeed({"by": "current"})
    job = ok(api.get(url))
    assert (job["result"], job["attempts"]) == ({"by": "current"}, 2)


def test_a_job_that_keeps_dying_fails_with_its_reason_and_can_be_retried(api, db, url):
    for _ in range(5):
        claim_next(db, "cpu").release()  # a shutdown costs no attempt
    for _ in range(3):
        claim_next(db, "cpu").died("the power went")
    job = ok(api.get(url))
    assert (job["state"], claim_next(db, "cpu")) == ("failed", None)
    assert "the power went" in job["error"]["detail"]
    assert ok(api.post(f"{url}/retry"), 202)["error"] is None
    assert claim_next(db, "cpu").spec()[:3] == ("export", "cpu", {"model": "a"})


def test_cancelling_a_queued_and_a_running_job(api, db, url):
    assert ok(api.post(f"{url}/cancel"), 202)["state"] == "cancelled"
    assert claim_next(db, "cpu") is None
    ok(api.post(f"{url}/retry"), 202)
    claim = claim_next(db, "cpu")
    assert claim.renew()
    ok(api.post(f"{url}/cancel"), 202)
    assert not claim.renew()
    claim.release()
    assert ok(api.get(url))["state"] == "cancelled"


def test_after_an_outage_a_job_pauses_before_its_next_attempt(db, url, monkeypatch):
    claim_next(db, "cpu").died("the store was away", outage=True)
    assert claim_next(db, "cpu") is None
    monkeypatch.setattr(claims, "now", lambda: now() + claims.PAUSE)
    assert claim_next(db, "cpu")
