import json

import pytest

from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.pictures import crop, encoded, packshot
from tests.support.scans import shelf, stock

pytestmark = on_sqlite


def live(api, dataset, **fields):
    return api.post("/v1/jobs", json={"kind": "evaluate", "dataset": dataset, "protocol": "live"} | fields)


def test_crops_are_scored_against_the_catalogue_and_references_are_left_out(api, worker):
    for i, code in enumerate("ab"):
        api.register(code, packshot(i))
    pictures = {"a/1.jpg": crop(0, 1), "a/2.jpg": crop(0, 2), "a/wrong.jpg": crop(1, 3), "b/1.jpg": crop(1, 1)}
    worker.add_dataset("visit", pictures | {"b/own.png": packshot(1), "other/1.jpg": crop(4)})
    result = worker.result(live(api, "visit"))
    assert [result["metrics"][name] for name in ("top1", "top5", "strangers_matched")] == [0.75, 1, 0]
    assert [result["queries"][name] for name in ("used", "strangers", "left_out")] == [4, 1, {"duplicate": 1}]
    assert result["confusions"] == [{"skus": ["a", "b"], "count": 1}]
    answers = api.lookup(*pictures.values())
    right = [
        each["matches"][0]["sku"] == name[0]
        for name, each in zip(pictures, answers, strict=True)
        if each["status"] == "match"
    ]
    assert result["metrics"]["match_precision"] == pytest.approx(sum(right) / len(right))


def test_boxes_are_scored_as_a_scan_would_name_them(api, worker):
    stock(api, "AB")
    picture, boxes = shelf("ABC")
    coco = {
        "images": [{"id": 1, "file_name": "shelf.jpg", "width": picture.width, "height": picture.height}],
        "categories": [{"id": i, "name": code} for i, code in enumerate("ABC")],
        "annotations": [
            {"id": i, "image_id": 1, "category_id": i, "bbox": [x + 6, y + 9, width - 9, height - 9]}
            for i, (x, y, width, height) in enumerate(boxes)
        ],
    }
    worker.add_dataset("aisle", {"shelf.jpg": encoded(picture, "JPEG"), "annotations.json": json.dumps(coco)})
    result = worker.result(live(api, "aisle"))
    assert (result["metrics"]["top1"], result["queries"]["used"], result["queries"]["strangers"]) == (1, 2, 1)


def test_what_cannot_be_scored_is_refused_with_the_cause(api, worker):
    api.register("a", packshot(0))
    worker.add_dataset("others", {"x/1.jpg": crop(3), "a/1.png": packshot(0)})
    problem(live(api, "catalogue"), 422, "no_queries")
    assert "resnet50" in problem(live(api, "others", model="resnet50"), 422, "invalid_setting")
    assert "compare" in problem(live(api, "others", compare=True), 422, "invalid_setting")
    problem(api.post("/v1/jobs", json={"kind": "evaluate", "dataset": "others"}), 422, "invalid_request")
    assert "1 are references themselves, and 1 have other labels" in worker.failure(live(api, "others"), "no_queries")
    assert ok(api.get("/v1/catalogue/health"))["weeks"] == []
