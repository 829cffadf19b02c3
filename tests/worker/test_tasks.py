"""The registry, bundles and activation with a model that is not an encoder."""

import json

import pytest
from PIL import Image

from skulens.maintenance import doctor
from skulens.registry import archive
from skulens.vision import BundleError, Encoder
from skulens.vision.detector import BUILT_IN_ID
from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.detectors import detector_bundle, result_of
from tests.support.jobs import bundle_in, linear_bundle, photos, png, upload
from tests.support.pictures import encoded


def detectors(api):
    return {each["id"]: each for each in ok(api.get("/v1/models", params={"task": "detection"}))["items"]}


def detect(api):
    picture = Image.new("RGB", (96, 96))
    picture.paste("white", (40, 40, 48, 48))
    return api.post("/v1/detect", files={"image": encoded(picture)})


def test_each_task_has_its_own_models_and_its_own_active_one(api, worker):
    api.register("a", png("a", 0))
    encoders, before = ok(api.get("/v1/models")), api.lookup(png("a", 0))
    assert {each["task"] for each in encoders["items"]} == {"embedding"}
    first = worker.add_model(detector_bundle() | {"result.json": json.dumps(result_of(0.7))})
    second = worker.add_model(api.get(f"/v1/models/{first}/bundle").content)
    assert worker.activate(first) == {"model": first, "previous": BUILT_IN_ID}
    assert worker.activate(second)["previous"] == first

    listed = detectors(api)
    assert [(id, each["active"]) for id, each in listed.items()] == [
        (BUILT_IN_ID, False),
        (first, False),
        (second, True),
    ]
    assert (listed[second]["detector_score"]["ap50"], listed[first]["detector_comparison"]["active_ap50"]) == (0.7, 0.7)
    assert (ok(api.get("/v1/models")), api.lookup(png("a", 0))) == (encoders, before)
    assert not listed[first]["trainable"]  # the trainer does not know its architecture
    found = ok(detect(api))
    assert (found["detector"], [each["box"] for each in found["boxes"]]) == (second, [[20, 20, 48, 48]])
    assert ok(api.get("/readyz")) == {"status": "ready", "model": "resnet18", "detector": second}
    problem(api.delete(f"/v1/models/{second}"), 409, "model_active")
    problem(api.delete(f"/v1/models/{BUILT_IN_ID}"), 409, "model_built_in")
    ok(api.delete(f"/v1/models/{first}"), 204)


@on_sqlite
def test_a_missing_built_in_detector_is_named_and_lookups_go_on(api, worker, settings, monkeypatch, tmp_path):
    monkeypatch.setattr(archive, "BUILT_IN_FOLDER", tmp_path)
    assert "install" in problem(detect(api), 503, "model_failed")
    assert "install" in worker.failure(api.post(f"/v1/models/{BUILT_IN_ID}/activate"), "model_damaged")
    ok(api.get("/readyz"))
    monkeypatch.setattr(doctor, "BUILT_IN_FOLDER", tmp_path)
    (fault,) = doctor.check_installation(settings, clear=False, deep=False, progress=lambda *_: None).faults
    assert "install" in fault
    bundle_in(tmp_path, detector_bundle())
    assert ok(detect(api))["detector"] == BUILT_IN_ID
    assert worker.add_model(api.get(f"/v1/models/{BUILT_IN_ID}/bundle").content) in detectors(api)


@on_sqlite
def test_work_for_an_encoder_refuses_a_detector(api, worker):
    worker.add_dataset("d", photos())
    problem(api.post(f"/v1/models/{BUILT_IN_ID}/index"), 422, "wrong_task")
    for kind, field in (("evaluate", "model"), ("train", "weights"), ("improve", "teacher")):
        refusal = api.post("/v1/jobs", json={"kind": kind, field: BUILT_IN_ID, "dataset": "d"})
        assert f"needs an encoder, and {BUILT_IN_ID} is a detector" in problem(refusal, 422, "wrong_task")


@on_sqlite
def test_a_bundle_that_is_no_detector_is_refused(api, worker):
    causes = {
        "does not know": detector_bundle(task="captioning"),
        "does not run on a picture of any size": linear_bundle(task="detection"),
        "of any size": detector_bundle(size=(96, 160)),
        "for each cell of 8 pixels": detector_bundle(stride=16),
        "not from 0 to 1": detector_bundle(gain=5),
        "result.json is damaged": detector_bundle() | {"result.json": json.dumps(result_of(70))},
    }
    for cause, files in causes.items():
        assert cause in worker.failure(upload(api, "/v1/models", files), "broken_bundle")
    assert list(detectors(api)) == [BUILT_IN_ID]


def test_only_an_embedding_bundle_makes_an_encoder(tmp_path):
    with pytest.raises(BundleError, match="is for detection"):
        Encoder(bundle_in(tmp_path, detector_bundle()))
