"""Scans with a draft encoder, from its activation to a correction. Both encoders are random projections."""

import json
from collections import Counter

import pytest
from PIL import Image
from sqlalchemy import select

from skulens.recognition import drafts
from skulens.registry.active import draft_for
from skulens.scans.tables import ItemEmbeddingRow
from tests.support.api import files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import linear_bundle, png
from tests.support.pictures import encoded
from tests.support.scans import WAIT, reread, skus, url
from tests.support.squares import picture

SKUS = "abcdefghijkl"


@pytest.fixture
def models(api, worker):
    """The active encoder and its draft."""
    worker.activate(large := worker.add_model(linear_bundle(dimension=96)))
    for sku in SKUS:
        api.register(sku, *(png(sku, view) for view in range(8)), kind="store")
    draft = worker.add_model(linear_bundle(seed=1, dimension=64))
    result = worker.result(api.post(f"/v1/models/{draft}/activate?draft=true"))
    assert (result["model"], result["previous"], result["note"].startswith(f"Scans ask {draft} first")) == (
        draft,
        None,
        True,
    )
    return large, draft


def scan(api, codes):
    """Scan a row of new views of these SKUs."""
    photo = Image.new("RGB", (100 * len(codes), 64))
    for i, code in enumerate(codes):
        photo.paste(picture(code, 20 + i), (100 * i, 0))
    boxes = json.dumps([[100 * i, 0, 48, 64] for i in range(len(codes))])
    return ok(api.post("/v1/scans", data={"boxes": boxes}, files=files(encoded(photo)), headers=WAIT), 201)


def status(api):
    return ok(api.get("/v1/calibration"))["cascade_status"]


def test_the_draft_answers_most_items_and_knows_a_sku_that_came_after_its_fit(api, db, models):
    large, draft = models
    found = scan(api, SKUS)
    assert (skus(found), found["model"], found["draft_model"]) == (SKUS, large, draft)
    with db.read() as session:
        embedded = Counter(session.scalars(select(ItemEmbeddingRow.model)))
    assert (embedded[draft], embedded[large] <= 4) == (12, True)
    assert ok(api.post("/v1/lookup", files=files(png("a", 20))))["model"] == large
    assert [each["id"] for each in ok(api.get("/v1/models"))["items"] if each["draft"]] == [draft]

    api.register("z", *(png("z", view) for view in range(3)), kind="store")
    found = scan(api, "zaz")
    assert (skus(found), found["draft_model"]) == ("zaz", draft)
    assert ok(api.get(url(found, 0) + "/lookalikes"))["items"] == [found["items"][2]["id"]]

    ok(api.post(url(found, 1) + "/register", json={"sku": "y", "name": "Y"}), 201)
    added = ok(api.post(url(found) + "/items", json={"box": [100, 0, 48, 64]}), 201)
    assert (added["matches"][0]["sku"], reread(api, found)["draft_model"]) == ("y", draft)


@on_sqlite
def test_scans_go_without_a_draft_that_is_far_behind_or_turned_off(api, worker, models, monkeypatch):
    monkeypatch.setattr(drafts, "MAX_LATE", 2)
    api.register("z", *(png("z", view) for view in range(3)), kind="store")
    found = scan(api, "za")
    assert (skus(found), found["draft_model"]) == ("za", None)
    worker.result(api.post("/v1/jobs", json={"kind": "calibrate"}))
    assert scan(api, "za")["draft_model"] == models[1]

    ok(api.patch("/v1/calibration", json={"cascade": False}))
    assert (scan(api, "a")["draft_model"], status(api)["in_use"], "turned off" in status(api)["note"]) == (
        None,
        False,
        True,
    )
    assert ok(api.patch("/v1/calibration", json={"cascade": True}))["up_to_date"]
    assert (scan(api, "a")["draft_model"], status(api)["in_use"]) == (models[1], True)


@on_sqlite
def test_what_cannot_be_the_draft_is_refused_and_the_draft_cannot_be_deleted(api, db, worker, models):
    large, draft = models
    problem(api.post(f"/v1/models/{large}/activate?draft=true"), 409, "model_active")
    problem(api.post("/v1/models/shelf-detector-1/activate?draft=true"), 422, "wrong_task")
    assert "draft encoder" in problem(api.delete(f"/v1/models/{draft}"), 409, "model_active")
    useless = worker.add_model(linear_bundle(seed=2, dimension=1))
    assert "too seldom" in worker.failure(api.post(f"/v1/models/{useless}/activate?draft=true"), "no_cascade")
    assert (status(api)["draft_model"], status(api)["in_use"]) == (draft, True)


@on_sqlite
def test_a_large_encoder_gets_the_built_in_draft_and_a_small_one_none(db):
    with db.read() as session:
        found = [draft_for(session, name) for name in ("siglip2-base", "resnet50", "resnet18", "resnet18-mid")]
    assert found == ["resnet18-mid", "resnet18-mid", None, None]
