import io
import zipfile
from datetime import timedelta

import pytest
from safetensors.torch import load

import skulens_training
from skulens.jobs import claims
from skulens.storage import StorageError, open_store
from skulens_training.engine import loop
from skulens_worker.steps import checkpoints
from tests.support.api import ok, sku_url
from tests.support.databases import on_postgresql, on_sqlite
from tests.support.jobs import TRAIN, linear_bundle, photos, png, stored, upload
from tests.support.training import QUICK, write_split

SPLIT = photos(below="train/") | photos(views=range(6, 9), below="test/")
JOB = TRAIN | {"dataset": "a", "compare": False}


def submit(api, **changes):
    return api.post("/v1/jobs", json=JOB | changes)


def weights_of(api, model):
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"/v1/models/{model}/bundle").content))
    return archive.read("run/backbone/model.safetensors")


@on_sqlite
def test_a_job_trains_on_the_catalogue_as_it_was_and_shows_its_figures_log_and_report(api, worker, settings):
    codes = ["a/1", "A/1", "<i>train</i>", "牛" * 200]
    for code in codes:
        api.register(code, *(png(code, view) for view in range(6)), group=list("xxyyzz"))
    submitted = submit(api, dataset="catalogue", compare=True, test_share=0.3, protocols=["linear-probe", "retrieval"])
    ok(api.delete(sku_url(codes[0])), 204)
    api.register("later", png("later", 0))

    job = worker.run(submitted)
    result, log = job["result"], api.get(f"/v1/jobs/{job['id']}/log").text
    assert ([epoch["epoch"] for epoch in job["epochs"]], job["outputs"]) == ([1, 2], ["report"]), log
    assert "24 files: 16 train, 8 test; 4 SKUs" in log  # one whole photo is held out
    assert {sku for pair in result["confusions"] for sku in pair["skus"]} <= set(codes)
    assert result["metrics"] == result["protocols"]["linear-probe"]
    report = api.get(f"/v1/jobs/{job['id']}/report")
    assert ("<svg" in report.text or "image/svg" in report.text, "<i>" in report.text) == (True, False)

    model = ok(api.get(f"/v1/models/{result['model']}"))
    assert model["comparison"] == result["comparison"]
    assert (model["comparison"]["top1"], model["comparison"]["queries"]) == (
        result["protocols"]["retrieval"]["top1"],
        8,
    )
    assert (model["source"], model["origin"]["dataset"], model["origin"]["method"]) == (
        "trained",
        "catalogue",
        "supcon",
    )
    kept = [name for name in stored(settings) if len(name.partition("/")[0]) > 2]
    assert [name.rpartition("/")[0] for name in kept] == ["jobs/1", "models/model_1"]


@on_postgresql
def test_a_job_that_dies_in_mid_epoch_goes_on_from_its_checkpoint_to_the_same_model(api, worker, monkeypatch):
    monkeypatch.setattr(loop, "CHECK_EVERY", 1)
    monkeypatch.setattr(claims, "PAUSE", timedelta(0))
    monkeypatch.setattr(checkpoints, "_SYNC_SECONDS", 0)
    worker.add_dataset("a", SPLIT)
    take_step, steps = loop.Loop._take_step, []

    def failing_once(self, *arguments):
        steps.append(self.step)
        if len(steps) == 5:
            raise StorageError("The store went away.")
        return take_step(self, *arguments)

    monkeypatch.setattr(loop.Loop, "_take_step", failing_once)
    job = worker.run(submitted := submit(api, checkpoint_seconds=0))
    assert (job["state"], len(job["epochs"])) == ("queued", 1)
    resumed = worker.result(submitted)["model"]
    assert steps == [0, 1, 2, 3, 4, 4, 5]
    assert weights_of(api, resumed) == weights_of(api, worker.result(submit(api))["model"])


@on_sqlite
def test_a_run_that_diverges_fails_with_the_reason_and_a_lost_checkpoint_is_given_up(
    api, worker, settings, monkeypatch
):
    monkeypatch.setattr(checkpoints, "_SYNC_SECONDS", 0)
    worker.add_dataset("a", SPLIT)
    wild = {"optimizer": "sgd", "learning_rate": 1000, "weight_decay": 1, "method": "cross-entropy", "epochs": 30}
    assert "learning_rate" in worker.failure(submit(api, **wild), "not_finite")
    open_store(settings).delete_folder("jobs/2")
    worker.failure(api.post("/v1/jobs/job_2/retry"), "unusable_checkpoint")
    worker.failure(api.post("/v1/jobs/job_2/retry"), "not_finite")


@on_sqlite
def test_a_sweep_makes_a_model_of_its_best_run(api, worker):
    worker.add_dataset("a", SPLIT)
    worker.add_dataset("b", photos("wxyz"))
    vary = {"method": ["simclr", "cs-scl"], "evaluate_on": ["b"]}
    result = worker.result(submit(api, kind="sweep", vary=vary, protocols=["retrieval"]))
    best = max(result["runs"], key=lambda run: run["metrics"]["top1"])
    assert (len(result["runs"]), result["best"], result["metrics"]) == (2, best["varied"], best["metrics"])
    model = ok(api.get(f"/v1/models/{result['model']}"))
    assert (model["origin"]["method"], model["scores"][0]["dataset"]) == (best["varied"]["method"], "b")
    assert "method=simclr" in api.get("/v1/jobs/job_3/report").text


@on_sqlite
@pytest.mark.large
def test_a_run_from_elsewhere_keeps_its_score_and_can_be_trained_further(api, worker, tmp_path):
    data, run = write_split(tmp_path / "photos"), tmp_path / "run"
    there = skulens_training.train(data, run, **QUICK | {"export": True})["metrics"]["retrieval"]
    files = lambda folder: {str(f.relative_to(tmp_path)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}  # noqa: E731
    model = worker.add_model(files(run))
    worker.add_dataset("a", files(data))
    (brought,) = [s for s in ok(api.get(f"/v1/models/{model}"))["scores"] if s["protocol"] == "retrieval"]
    evaluate = {"kind": "evaluate", "dataset": "a", "model": model}
    here = worker.result(api.post("/v1/jobs", json=evaluate))
    assert (here["metrics"], here["queries"]["exam"]) == (there, brought["exam"])
    tuned = worker.result(api.post("/v1/jobs", json=evaluate | {"protocol": "fine-tune", "fine_tune_epochs": 1}))
    assert list(tuned["protocols"]) == ["fine-tune"]

    # It has seen most of another split's queries. Those count for neither model.
    worker.activate(model)
    worker.add_dataset("b", photos(views=range(12)))
    further = {"dataset": "b", "weights": model, "encoder": None, "test_share": 0.5, "learning_rate": 1e-9, "epochs": 1}
    afresh = worker.result(submit(api, dataset="b", test_share=0.5, compare=True, protocols=["retrieval"]))
    result = worker.result(submit(api, compare=True, protocols=["retrieval"], **further))
    assert afresh["comparison"]["queries"] == result["comparison"]["queries"] < afresh["queries"]["used"] == 24
    assert result["untrained"]["top1"] == result["comparison"]["active_top1"]


@on_sqlite
def test_a_job_starts_from_an_uploaded_weights_file(api, worker, tmp_path):
    worker.add_dataset("a", photos([""], range(8)))
    skulens_training.train(write_split(tmp_path / "photos"), tmp_path / "run", **QUICK)
    content = (tmp_path / "run/backbone/model.safetensors").read_bytes()
    weights = ok(api.post("/v1/weights", files={"file": ("Mine.SafeTensors", content)}), 201)["id"]
    result = worker.result(submit(api, method="simclr", weights=weights, learning_rate=1e-9, compare=True))
    assert (result["metrics"], result["comparison"]) == ({}, None)
    assert load(weights_of(api, result["model"]))["conv1.0.weight"].allclose(load(content)["conv1.0.weight"], atol=1e-6)
    ok(api.delete(f"/v1/weights/{weights}"), 204)
    rubbish = ok(upload(api, "/v1/weights", b"rubbish"), 201)["id"]
    worker.failure(submit(api, method="simclr", weights=rubbish), "unusable_weights")


@on_sqlite
def test_any_model_can_be_compared_with_the_active_one(api, worker):
    worker.add_dataset("a", SPLIT)
    model = worker.add_model(linear_bundle(dimension=2))
    body = {"kind": "evaluate", "dataset": "a", "model": model, "protocol": "linear-probe", "compare": True}
    comparison = worker.result(api.post("/v1/jobs", json=body))["comparison"]
    (score,) = [each for each in ok(api.get("/v1/models/resnet18"))["scores"] if each["protocol"] == "lookup"]
    assert comparison["top1"] < comparison["active_top1"] == score["top1"]


@on_sqlite
@pytest.mark.large
def test_a_job_can_train_in_two_processes(api, worker):
    worker.add_dataset("a", SPLIT)
    assert "each of 2 processes" in worker.result(submit(api, processes=2, protocols=["retrieval"]))["machine"]
