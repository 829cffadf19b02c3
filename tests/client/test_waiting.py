"""Waiting for jobs, scans and readiness, against a service that answers at once whatever it is asked to hold."""

import pytest

from skulens_client import ConnectionFailed, JobFailed, NotFound, ScanFailed, Unavailable, WaitTimeout
from tests.support.gateway import DROP, Reply, problem

NOW = "2026-01-31T09:30:00Z"
ERROR = {"code": "file_lost", "detail": "It is gone."}


def work(state, **fields):
    progress = {"fraction": 0.5, "message": state}
    common = {"state": state, "progress": progress, "error": None, "created_at": NOW, "finished_at": None}
    return Reply(common | fields)


def job(state, **fields):
    own = {"id": "job_1", "kind": "train", "queue": "gpu", "parameters": {}, "result": None, "attempts": 1}
    return work(state, **own, outputs=[], epochs=[], started_at=None, **fields)


def scan(state, **fields):
    unset = dict.fromkeys(["store", "shelf", "assortment", "planogram", "confirmed_at", "model", "detector", "seconds"])
    empty = {name: [] for name in ("photos", "warnings", "items", "gaps", "counts", "missing", "unsure")}
    return work(state, id="scan_1", taken_at=NOW, facings=0, unknown=0, names={}, **unset, **empty, **fields)


def holds(requests):
    return [(request.method, request.headers["Prefer"]) for request in requests]


def test_the_service_is_asked_to_hold_and_is_not_hammered_if_it_does_not(answering, clock):
    client, requests = answering(job("queued"), *[job("running")] * 3, job("succeeded"))
    assert client.jobs.create("train", dataset="catalogue").state == "succeeded"
    assert holds(requests) == [("POST", "wait=30"), *[("GET", "wait=30")] * 4]
    assert clock.pauses == [0.5] * 3


def test_without_wait_the_job_is_returned_as_it_is(answering):
    client, requests = answering(job("queued"))
    assert not client.models.activate("model_1", wait=False).finished
    assert holds(requests) == [("POST", None)]


def test_progress_is_given_the_whole_scan_from_the_start(answering):
    box = {"photo": 0, "box": [1, 2, 3, 4], "sku": None, "name": None}
    running = [scan("running", boxes=[box]), scan("running", boxes=[box | {"sku": "a", "name": "A"}])]
    client, requests = answering(scan("queued"), *running, scan("succeeded"))
    seen = []
    client.scan(b"photo", details=True, progress=lambda scan: seen.append([found.sku for found in scan.boxes]))
    assert seen == [[], [None], ["a"]]
    assert holds(requests) == [("POST", None), *[("GET", "wait=1")] * 3]
    assert requests[-1].path == "/v1/scans/scan_1?details=true"


def test_a_timeout_bounds_the_holds_and_gives_the_work_as_it_was(answering, clock):
    client, requests = answering(scan("running"))
    with pytest.raises(WaitTimeout, match=r"scan_1 after 2\.2 seconds") as raised:
        client.scans.wait("scan_1", timeout=2.2)
    assert (raised.value.last.state, clock.monotonic()) == ("running", pytest.approx(2.2))
    assert [hold for _, hold in holds(requests)] == ["wait=2", "wait=1", "wait=1", None, None, None]


def test_work_that_does_not_succeed_raises_with_its_code(answering):
    client, _ = answering(scan("failed", error=ERROR), job("failed", error=ERROR), job("cancelled"))
    with pytest.raises(ScanFailed, match=r"scan_1 failed\. It is gone") as raised:
        client.scan(b"photo")
    assert (raised.value.code, raised.value.scan.id) == ("file_lost", "scan_1")
    for code in ("file_lost", "cancelled"):
        with pytest.raises(JobFailed) as raised:
            client.jobs.wait("job_1")
        assert (raised.value.code, raised.value.job.id) == (code, "job_1")


def test_a_wait_outlasts_a_restart_and_honours_retry_after(answering, clock):
    outage = [*[DROP] * 10, Reply(b"", 502), problem(500, "internal_error"), problem(429, "rate_limited", 9)]
    client, _ = answering(job("running"), *outage, job("succeeded"))
    assert client.jobs.wait("job_1").state == "succeeded"
    assert clock.pauses == [*[0.5] * 13, 9]


def test_a_wait_ends_if_the_work_is_gone_or_the_outage_lasts(answering, clock):
    client, _ = answering(job("running"), problem(404, "job_not_found"), *[problem(503, "busy", 60)] * 3, DROP)
    with pytest.raises(NotFound):
        client.jobs.wait("job_1")
    with pytest.raises(ConnectionFailed):
        client.jobs.wait("job_1", timeout=None)
    assert clock.pauses == [0.5, 60, 60, 60]


def test_readiness_is_waited_for_unless_the_model_has_failed(answering):
    loading = problem(503, "model_loading", 2)
    loading.body["progress"] = {"fraction": 0.2, "message": "Downloading"}
    ready = Reply({"status": "ready", "model": "resnet18", "detector": "d"})
    client, _ = answering(DROP, loading, ready, problem(503, "model_failed"), loading)
    seen = []
    assert client.wait_until_ready(progress=seen.append).model == "resnet18"
    assert [progress.message for progress in seen] == ["Downloading"]
    with pytest.raises(Unavailable, match="model_failed"):
        client.wait_until_ready()
    with pytest.raises(WaitTimeout):
        client.wait_until_ready(timeout=1)
