"""`Prefer: wait` on jobs. That on scans is tested with them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from skulens.core import limits
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import photos, upload
from tests.support.service import free_port, serving, wait_for

WAIT = {"Prefer": "wait=120"}


def wait_until_waiting(api, count):
    wait_for(lambda: api.app.state.job_waiters._awaited.total() == count)


def test_a_request_is_answered_when_its_job_ends_and_keeps_its_status(api, worker):
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(api.post, "/v1/exports", headers=WAIT | {"Idempotency-Key": "a"})
        wait_until_waiting(api, 1)
        job = worker.run(api.post("/v1/exports", headers={"Idempotency-Key": "a"}))
        response = waiting.result()
    assert (ok(response, 202), job["state"]) == (job, "succeeded")
    assert response.headers["preference-applied"] == "wait=120"
    again = api.get(f"/v1/jobs/{job['id']}", headers=[("Prefer", "handling=strict"), ("Prefer", "wait=999")])
    assert (ok(again), again.headers["preference-applied"]) == (job, "wait=300")
    assert "preference-applied" not in api.get(f"/v1/jobs/{job['id']}").headers


@on_sqlite
def test_waiting_requests_hold_no_thread_or_upload_and_are_limited(api, monkeypatch):
    closed = []

    async def close(file):
        closed.append(file.filename)
        file.file.close()

    monkeypatch.setattr("starlette.datastructures.UploadFile.close", close)
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 46)
    with ThreadPoolExecutor(46) as threads:  # more than the server has threads
        waiting = [threads.submit(upload, api, "/v1/datasets", photos("a", [0]), WAIT, name="a")]
        wait_until_waiting(api, 1)
        assert closed == ["upload.zip"]
        url = f"/v1/jobs/{ok(api.get('/v1/jobs'))['items'][0]['id']}"
        waiting += [threads.submit(api.get, url, headers=WAIT) for _ in range(45)]
        wait_until_waiting(api, 46)
        refused = api.get(url, headers=WAIT)
        assert (ok(refused)["state"], refused.headers.get("preference-applied")) == ("queued", None)
        ok(api.post(f"{url}/cancel"), 202)
        assert [each.result().status_code for each in waiting] == [202] + [200] * 45
        assert {each.result().json()["state"] for each in waiting} == {"cancelled"}


@on_sqlite
def test_a_wait_ends_in_time_and_needs_the_right_to_see_the_job(api):
    response = api.post("/v1/jobs", json={"kind": "calibrate"}, headers={"Prefer": "wait=0.01"})
    assert (ok(response, 202)["state"], response.headers["preference-applied"]) == ("queued", "wait=0.01")
    other = bearer(api.new_key("operator")["key"])
    problem(api.get(f"/v1/jobs/{response.json()['id']}", headers=other | WAIT), 404, "job_not_found")


@pytest.mark.large
def test_a_wait_for_a_job_does_not_delay_a_shutdown(tmp_path, bundle):
    # With a broker the service starts no worker, and nothing listens at this port.
    with serving(tmp_path, ready=False, SKULENS_BROKER_URL=f"redis://127.0.0.1:{free_port()}") as api:
        with ThreadPoolExecutor(1) as thread:
            waiting = thread.submit(api.post, "/v1/exports", headers={"Prefer": "wait=100"})
            wait_for(lambda: ok(api.get("/v1/jobs", params={"kind": "export-catalogue"}))["items"])
            api.process.terminate()
            response = waiting.result()
        assert ok(response, 202)["state"] == "queued"
        assert "preference-applied" not in response.headers
        assert api.process.wait(60) == 0
