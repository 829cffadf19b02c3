"""The job that trains the detector: what it is given, and what it makes."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from skulens.annotations import read_annotations
from skulens.core import limits
from skulens.jobs import claims
from skulens.jobs.claims import claim_next
from skulens.jobs.context import Context, JobFailed
from skulens.storage import StorageError, open_store
from skulens.vision.detector import BUILT_IN_ID
from skulens_training.embedding.data.folders import LABELS
from skulens_training.engine import loop
from skulens_worker.steps import checkpoints
from skulens_worker.steps.shelves import lay_out_shelves
from tests.support.api import ok, problem
from tests.support.boxes import blank, shelves
from tests.support.confirmed import add_scan
from tests.support.databases import on_sqlite
from tests.support.detectors import detector_bundle
from tests.support.jobs import photos, png

YOLO = {f"{part}/a.jpg": blank() for part in ("train", "val")} | {"classes.txt": "milk"}
YOLO |= {"train/cut off.jpg": blank()[:-200], "train/cut off.txt": "0 .5 .5 .2 .2"}
YOLO |= {f"{part}/a.txt": "0 .5 .5 .2 .2" for part in ("train", "val")}


def submit(api, **fields):
    return api.post("/v1/jobs", json={"kind": "train_detector"} | fields)


@pytest.fixture
def lay_out(db, settings, tmp_path, monkeypatch):
    """Lay out what a submitted job would train on, in a new working directory."""

    def lay_out(response):
        job, claim = ok(response, 202), claim_next(db, "gpu")
        (tmp_path / job["id"]).mkdir()
        monkeypatch.chdir(tmp_path / job["id"])
        context = Context(settings=settings, files=open_store(settings), claim=claim, job=claim.spec(), report=print)
        return lay_out_shelves(context, job["parameters"]["dataset"], lambda *_: None)

    return lay_out


def test_with_no_dataset_it_learns_from_what_the_installation_has(api, worker, db, settings, lay_out, monkeypatch):
    worker.add_dataset("crops", photos())
    assert "confirm" in problem(submit(api), 422, "no_boxes")
    for name in ("crops", "scans", "catalogue"):
        problem(submit(api, dataset=name), 422, "no_boxes")
    problem(submit(api, dataset="none"), 404, "dataset_not_found")
    problem(submit(api, minutes=0), 422, "invalid_request")

    monkeypatch.setattr(limits, "COMPOSED_PICTURES", 4)
    for sku, count in (("a", 4), ("b", 1), ("c", 1)):
        api.register(sku, *(png(sku, view) for view in range(count)))
    composed = lay_out(submit(api))
    lines = [json.loads(line) for line in Path(composed.products, LABELS).read_text().splitlines()]
    assert (composed.data, sorted(sku for _, sku, _ in lines)) == (None, list("aabc"))

    file = add_scan(db, settings, 7, store="Oslo")
    problem(submit(api), 422, "too_few_photos")
    worker.add_dataset("coco", shelves(range(2)))
    worker.add_dataset("yolo", YOLO)
    merged = lay_out(submit(api))
    assert (merged.products, merged.datasets) == (None, ["scans", "coco", "yolo"])
    assert {(photo.group, photo.part, *photo.labels) for photo in read_annotations(Path(merged.data)).photos} == {
        ("Oslo / ", None, *"abc", None),
        *((f"{view}.png", None, *"abcd") for view in range(2)),
        *((f"{part}/a.jpg", part, "milk") for part in ("train", "val")),
    }
    problem(api.delete("/v1/datasets/yolo"), 409, "dataset_in_use")
    assert [lay_out(submit(api, dataset=name)).datasets for name in ("catalogue", "yolo")] == [["catalogue"], ["yolo"]]

    files = [file, add_scan(db, settings, 8)]
    submitted = submit(api, dataset="scans")
    for each in files:
        open_store(settings).delete(each)
    with pytest.raises(JobFailed, match="have been deleted"):
        lay_out(submitted)


@on_sqlite
def test_a_job_resumes_from_the_detector_it_began_with_and_its_model_serves(api, worker, monkeypatch):
    monkeypatch.setattr(claims, "PAUSE", timedelta(0))
    monkeypatch.setattr(checkpoints, "_SYNC_SECONDS", 0)
    take_step, steps = loop.Loop._take_step, []

    def failing_once(self, *arguments):
        steps.append(self.step)
        if steps.count(6) == 1 and self.step == 6:  # past those that are only timed
            raise StorageError("The store went away.")
        return take_step(self, *arguments)

    monkeypatch.setattr(loop.Loop, "_take_step", failing_once)
    worker.add_dataset("aisles", shelves(range(3)))
    submitted = submit(api, dataset="aisles", minutes=0.001, device="cpu")
    assert worker.run(submitted)["state"] == "queued"
    worker.activate(worker.add_model(detector_bundle()))
    job = worker.run(submitted)
    result = job["result"]
    assert (job["state"], result["start"], result["datasets"]) == ("succeeded", BUILT_IN_ID, ["aisles"])
    assert (result["held_out"], result["steps"]) == ({"photos": 1, "boxes": 4, "composed": False}, 10)
    assert "Epoch 1 is done: loss" in api.get(f"/v1/jobs/{job['id']}/log").text

    worker.activate(BUILT_IN_ID)
    model = ok(api.get(f"/v1/models/{result['model']}"))
    compared = model["detector_comparison"]
    assert (compared["ap50"], compared["active_ap50"]) == (result["metrics"]["ap50"], result["baseline"]["ap50"])
    assert (model["name"], model["source"], model["detector_score"]["photos"]) == ("detector on aisles", "trained", 1)
    assert model["trainable"]
    worker.activate(model["id"])
    assert ok(api.post("/v1/detect", files={"image": shelves([0])["0.png"]}))["detector"] == model["id"]
