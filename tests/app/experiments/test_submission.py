from concurrent.futures import ThreadPoolExecutor

import pytest

from skulens.core import limits
from tests.support.api import ok, problem
from tests.support.jobs import TRAIN, linear_bundle, photos, png, stored

JOB = TRAIN | {"dataset": "catalogue"}
EVALUATE = {"kind": "evaluate", "dataset": "catalogue", "model": "resnet18"}


@pytest.fixture(autouse=True)
def catalogue(api):
    for sku in "ab":
        api.register(sku, png(sku, 0), png(sku, 1))


def test_what_cannot_work_is_refused_with_the_cause(api, worker, settings):
    worker.add_dataset("loose", photos([""]))
    bare, before = worker.add_model(linear_bundle()), stored(settings)
    for body, status, code, cause in [
        ({"dataset": "catalogue"}, 422, "invalid_request", "kind"),
        (JOB | {"kind": "export"}, 422, "invalid_request", "'train'"),
        (JOB | {"epoch": 3}, 422, "invalid_request", "epoch"),
        (JOB | {"epochs": True}, 422, "invalid_request", "epochs"),
        (JOB | {"epochs": 0}, 422, "invalid_setting", "from 1 to 10,000"),
        (JOB | {"method": "nonsense"}, 422, "invalid_setting", "simclr"),
        (JOB | {"encoder": "resnet19"}, 422, "invalid_setting", "timm/NAME"),
        (JOB | {"alpha": 0.1}, 422, "invalid_setting", "supcon has no use for alpha"),
        (JOB | {"method": "cs-scl", "common_size": 256}, 422, "invalid_setting", "style field"),
        (JOB | {"processes": 8}, 422, "invalid_setting", "16 or more"),
        (JOB | {"weights": "resnet50"}, 422, "invalid_setting", "set encoder"),
        (JOB | {"weights": str(settings.data_dir)}, 404, "model_not_found", "no model"),
        (JOB | {"weights": f"weights_{'0' * 64}.pt"}, 404, "weights_not_found", "POST /v1/weights"),
        (JOB | {"weights": bare}, 422, "model_not_trainable", "whole folder"),
        (JOB | {"dataset": "missing"}, 404, "dataset_not_found", "missing"),
        (JOB | {"evaluate_on": "../.."}, 404, "dataset_not_found", "../.."),
        (JOB | {"dataset": "loose"}, 422, "no_labels", "simclr"),
        (JOB | {"kind": "sweep", "vary": {"seed": []}}, 422, "invalid_setting", "its values"),
        (JOB | {"kind": "sweep", "vary": {"leave_out": ["/"]}}, 422, "invalid_setting", "leave_out"),
        (JOB | {"kind": "sweep", "vary": {"temperature": [0.1, 99]}}, 422, "invalid_setting", "99"),
        (JOB | {"kind": "sweep", "vary": {"evaluate_on": ["loose"]}}, 422, "no_queries", "loose has 0"),
        (EVALUATE | {"protocol": "vibes"}, 422, "invalid_setting", "linear-probe"),
        (EVALUATE | {"protocol": "fine-tune,"}, 422, "invalid_setting", "protocol cannot be"),
        (JOB | {"kind": "sweep", "vary": {"temperature": [10**400]}}, 422, "invalid_setting", "must be a number"),
        (EVALUATE | {"model": "random"}, 422, "invalid_setting", "id of a model"),
        (EVALUATE | {"model": bare, "protocol": "fine-tune"}, 422, "model_not_trainable", bare),
    ]:
        assert cause in problem(api.post("/v1/jobs", json=body), status, code), body
    assert (stored(settings), ok(api.get("/v1/jobs", params={"state": "queued"}))["items"]) == (before, [])


def test_only_what_trains_goes_to_the_gpu_queue(api):
    bodies = [JOB, JOB | {"kind": "sweep", "vary": {"seed": [1, 2]}}, EVALUATE | {"protocol": "fine-tune"}, EVALUATE]
    assert [ok(api.post("/v1/jobs", json=body), 202)["queue"] for body in bodies] == ["gpu", "gpu", "gpu", "cpu"]


def test_a_repeated_key_makes_one_job_even_at_the_same_moment(api, settings):
    def submit(body=JOB, key="nightly 52"):
        return api.post("/v1/jobs", json=body, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(6) as clients:
        assert set(clients.map(lambda _: ok(submit(), 202)["id"], range(12))) == {"job_1"}
    assert sum(name.startswith("uploads/") for name in stored(settings)) == 1
    ok(api.post("/v1/jobs/job_1/cancel"), 202)
    assert ok(submit(), 202)["state"] == "cancelled"
    assert "job_1" in problem(submit(JOB | {"seed": 1}), 422, "idempotency_key_reused")
    problem(submit(key="x" * 256), 422, "invalid_request")
    assert ok(submit(key="another"), 202)["id"] == "job_2"


def test_a_full_queue_refuses_and_leaves_the_other_open(api, settings, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_JOBS", 1)
    ok(api.post("/v1/jobs", json=JOB), 202)
    before = stored(settings)
    problem(api.post("/v1/jobs", json=JOB), 409, "too_many_jobs")
    assert stored(settings) == before
    ok(api.post("/v1/jobs", json=EVALUATE), 202)
