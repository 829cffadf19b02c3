"""The registry, bundles and activation with a model that is not an encoder."""

import json
from types import SimpleNamespace

import pytest

from skulens.jobs.context import Outcome
from skulens.registry.loader import LOADERS
from skulens.vision import BundleError, Encoder
from skulens_worker.tasks import TASKS
from tests.support.api import ok, problem
from tests.support.jobs import bundle_in, linear_bundle, photos, png, upload


def bundle_for(task, seed=0):
    files = linear_bundle(seed, task=task)
    manifest = {name: value for name, value in json.loads(files["manifest.json"]).items() if name != "dimension"}
    return files | {"manifest.json": json.dumps(manifest)}


@pytest.fixture
def second_task(monkeypatch):
    """The least that a task needs: it has nothing to check or prepare, and its loaded form is its bundle."""
    monkeypatch.setitem(TASKS, "detection", SimpleNamespace(check=lambda _: None, prepare=lambda *_: Outcome({})))
    monkeypatch.setitem(LOADERS, "detection", lambda bundle, settings, threads: bundle)


def test_each_task_has_its_own_models_and_its_own_active_one(second_task, api, worker):
    api.register("a", png("a", 0))
    encoders, before = ok(api.get("/v1/models")), api.lookup(png("a", 0))
    first, second = (worker.add_model(bundle_for("detection", seed)) for seed in range(2))
    assert worker.activate(first) == {"model": first, "previous": None}
    assert worker.activate(second) == {"model": second, "previous": first}
    listed = ok(api.get("/v1/models", params={"task": "detection"}))["items"]
    assert [(each["id"], each["task"], each["active"]) for each in listed] == [
        (first, "detection", False),
        (second, "detection", True),
    ]
    assert (ok(api.get("/v1/models")), api.lookup(png("a", 0))) == (encoders, before)
    assert api.app.state.models.load(second).task == "detection"
    problem(api.delete(f"/v1/models/{second}"), 409, "model_active")
    ok(api.delete(f"/v1/models/{first}"), 204)


def test_work_for_an_encoder_refuses_another_model(second_task, api, worker):
    model = worker.add_model(bundle_for("detection"))
    worker.add_dataset("d", photos())
    problem(api.post(f"/v1/models/{model}/index"), 422, "wrong_task")
    for job in (
        {"kind": "evaluate", "model": model},
        {"kind": "train", "weights": model},
        {"kind": "improve", "teacher": model},
    ):
        problem(api.post("/v1/jobs", json=job | {"dataset": "d"}), 422, "wrong_task")


@pytest.mark.parametrize(("task", "cause"), [("detection", "cannot serve"), ("captioning", "does not know")])
def test_a_bundle_for_a_task_that_is_not_served_is_refused(api, worker, task, cause):
    assert cause in worker.failure(upload(api, "/v1/models", bundle_for(task)), "broken_bundle")


def test_only_an_embedding_bundle_makes_an_encoder(tmp_path):
    with pytest.raises(BundleError, match="is for detection"):
        Encoder(bundle_in(tmp_path, bundle_for("detection")))
