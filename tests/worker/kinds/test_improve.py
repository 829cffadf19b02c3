import json
from dataclasses import replace

import pytest
import torch

from skulens_training.embedding.selection import candidates, model_selection, recommendation
from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import linear_bundle, png
from tests.support.scans import scan

TINY = {"encoder": "test_resnet", "weights": "random", "image_size": 32, "batch_size": 16}


@pytest.fixture
def teacher(api, worker, monkeypatch):
    """A catalogue of ten SKUs under a quick model, and tiny networks in place of the recipes' own."""
    worker.activate(model := worker.add_model(linear_bundle()))
    for sku in "abcdefghij":
        api.register(sku, *(png(sku, view) for view in range(10)))
    monkeypatch.setattr(
        model_selection, "RECIPES", [replace(r, settings={**r.settings, **TINY}) for r in candidates.RECIPES]
    )
    monkeypatch.setattr(candidates, "MAX_EPOCHS", 15)
    monkeypatch.setattr(recommendation, "_MIN_QUANTISED_SPEEDUP", 0)  # this one is too quick to time
    return model


def improve(api, **fields):
    return api.post("/v1/jobs", json={"kind": "improve", **fields})


@on_sqlite
def test_candidates_are_scored_and_the_best_is_finished_on_everything(api, worker, teacher, monkeypatch):
    trained_on, train = {}, candidates.RecipeTrainer.train

    def noting(self, recipe, pictures, folder, **options):
        trained_on[folder.path.name] = (len(pictures), len({picture.sku for picture in pictures}))
        return train(self, recipe, pictures, folder, **options)

    monkeypatch.setattr(candidates.RecipeTrainer, "train", noting)
    scanned = scan(api, "ABCDE")["facings"]
    result = worker.result(improve(api, teacher=teacher))
    assert [each["name"] for each in result["candidates"]] == [teacher, "quantised", "distilled", "contrastive"]
    assert [result["queries"][count] for count in ("used", "of_unseen_skus")] == [20, 4]
    distilled, finalist = result["candidates"][2:]
    assert trained_on == {"distilled": (64 + scanned, 8 + 1), "contrastive": (64, 8), "contrastive-final": (100, 10)}
    origin = ok(api.get(f"/v1/models/{distilled['model']}"))["origin"]
    assert (origin["teacher"], distilled["last_epochs"], result["scan_crops"]) == (teacher, 0, scanned)
    assert (result["active"], finalist["epochs"], finalist["last_epochs"]) == (teacher, 15, 15)

    quantised = ok(api.get(f"/v1/models/{result['candidates'][1]['model']}"))
    assert (quantised["source"], quantised["origin"]["quantised_from"]) == ("quantised", teacher)
    worker.activate(quantised["id"])
    assert api.best(png("c", 0)) == "c"

    model = ok(api.get(f"/v1/models/{finalist['model']}"))
    comparison = model["comparison"]
    assert (model["trainable"], comparison["protocol"], comparison["top1"]) == (True, "lookup", finalist["top1"])
    worker.activate(model["id"])
    assert api.best(png("c", 0)) == "c"

    # It has seen every picture, so it cannot be scored again. And with no time, nothing is trained.
    monkeypatch.setattr(model_selection, "_RUN_OVERHEAD", 1000)
    again = worker.result(improve(api, teacher=teacher, minutes=1))
    assert ([each["name"] for each in again["candidates"]], again["model"]) == ([teacher], model["id"])
    assert "trained on nearly all" in json.dumps(again["warnings"])
    assert f"need a budget of {again['minutes_needed']} minutes" in json.dumps(again["warnings"])
    assert (result["minutes_needed"], again["minutes_needed"] > 1000 / 60) == (None, True)

    def run_out_of_memory(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(candidates.Loop, "fit", run_out_of_memory)  # even while a candidate is only being timed
    assert "The run contrastive failed. The GPU ran out" in json.dumps(worker.result(improve(api, teacher=teacher)))


def test_what_cannot_work_is_refused_at_once(api):
    assert "has 0 pictures of 0 SKUs" in problem(improve(api), 422, "too_few_skus")
    problem(improve(api, teacher="nobody"), 404, "model_not_found")
    problem(improve(api, dataset="nothing"), 404, "dataset_not_found")
    problem(improve(api, minutes=0), 422, "invalid_request")
