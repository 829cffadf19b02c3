"""Datasets of photos with boxes: uploads, and the confirmed scans."""

from sqlalchemy import update

from skulens.datasets.tables import DatasetRow
from skulens.storage import open_store
from tests.support.api import ok, problem
from tests.support.boxes import blank, coco, shelves
from tests.support.confirmed import add_scan
from tests.support.jobs import TRAIN, linear_bundle, photos, upload


def listed(api, limit=100):
    found, cursor = [], {}
    while cursor is not None:
        page = ok(api.get("/v1/datasets", params={"limit": limit} | cursor))
        assert 1 <= len(page["items"]) <= limit
        found += [(each["name"], each["pictures"], each["skus"], each["boxes"]) for each in page["items"]]
        cursor = page["next"] and {"cursor": page["next"]}
    return found


def evaluation(api, dataset, model):
    return api.post("/v1/jobs", json={"kind": "evaluate", "dataset": dataset, "model": model})


def test_a_set_is_audited_by_its_photos_boxes_and_classes(api, worker):
    rows = "0 .5 .5 .2 .2\n1 .2 .2 .1 .1\n2 .8 .8 .1 .1\n"
    files = {"images/train/a.jpg": blank(), "images/val/b.jpg": blank((50, 90)), "images/val/c.jpg": blank()[:-200]}
    files |= {"labels/train/a.txt": rows + "1 2", "labels/val/b.txt": "", "labels/val/c.txt": rows}
    audit = worker.add_dataset("yolo", files | {"data.yaml": "names: [007, milk, unknown]"})
    assert (audit["format"], audit["photos"], audit["boxes"], audit["unlabelled"]) == ("YOLO", 2, 3, 1)
    assert audit["class_sizes"] == {"007": 1, "milk": 1}
    assert [each["file"] for each in audit["unreadable"] + audit["skipped"]] == [
        "images/val/c.jpg",
        "labels/train/a.txt",
    ]
    assert audit["summary"][:3] == [
        "A YOLO set. Photos: 2 (1 train, 1 val). Boxes: 3, of which 1 with no SKU. Classes that are SKUs: 2.",
        "Photos with no box, which a detector takes to show no product: 1.",
        "Problems: 2.",
    ]
    worker.add_dataset("generic", {"a.jpg": blank(), "a.json": coco({"a.jpg": [("product", [0, 0, 9, 9])]})})
    assert listed(api)[1:] == [("yolo", 2, 2, 3), ("generic", 1, 0, 1)]
    assert "each box" in problem(api.post("/v1/jobs", json=TRAIN | {"dataset": "generic"}), 422, "no_labels")
    for name in ("yolo", "scans"):
        problem(api.patch("/v1/calibration", json={"store_photos": name}), 422, "invalid_request")

    alone = upload(api, "/v1/datasets", {"annotations.json": shelves()["annotations.json"]}, name="alone")
    assert "The ZIP is a COCO set with no usable box. For one, annot" in worker.failure(alone, "unusable_dataset")


def test_an_encoder_is_scored_on_the_boxes_of_held_out_photos(api, worker, db):
    model = worker.add_model(linear_bundle())
    worker.add_dataset("shelves", shelves())
    queries = worker.result(evaluation(api, "shelves", model))["queries"]
    assert (queries["used"], queries["left_out"]) == (4, {})

    # An earlier release read no boxes, and its datasets stay as it audited them.
    worker.add_dataset("earlier", photos() | {"a/0.txt": "0 .5 .5 .9 .9"})
    with db.write() as session:
        session.execute(update(DatasetRow).filter_by(name="earlier").values(name="scans", boxes=0, skus=4, pictures=24))
    assert listed(api)[2:] == [("scans", 24, 4, 0)]
    assert worker.result(evaluation(api, "scans", model))["queries"]["used"] == 4
    ok(api.delete("/v1/datasets/scans"), 204)
    assert ok(api.get("/v1/datasets/scans"))["created_at"] is None


def test_the_confirmed_scans_are_a_dataset_as_of_a_jobs_submission(api, worker, db, settings):
    model = worker.add_model(linear_bundle())
    empty = {"name": "scans", "pictures": 0, "skus": 0, "boxes": 0, "created_at": None, "audit": None}
    assert ok(api.get("/v1/datasets/scans")) == empty
    problem(evaluation(api, "scans", model), 422, "no_queries")
    problem(upload(api, "/v1/datasets", photos(), name="scans"), 409, "dataset_exists")
    problem(api.delete("/v1/datasets/scans"), 409, "dataset_built_in")

    worker.add_dataset("crops", photos())
    for sku in "abc":
        ok(api.put(f"/v1/skus/{sku}", json={"name": sku}), 201)
    files = [add_scan(db, settings, view, store=f"Store {view // 2}") for view in range(7)]
    add_scan(db, settings, 7, confirmed=False)
    expected = [("catalogue", 0, 0, 0), ("scans", 7, 3, 28), ("crops", 24, 4, 0)]
    assert [listed(api, limit) for limit in (1, 2, 3)] == [expected] * 3

    submitted = evaluation(api, "scans", model)
    add_scan(db, settings, 8)
    open_store(settings).delete(files[6])
    queries = worker.result(submitted)["queries"]
    assert (queries["used"], queries["left_out"]) == (6, {"no_reference": 2})  # both photos of one store
    assert "24 boxes on 6 photos" in api.get(f"/v1/jobs/{submitted.json()['id']}/log").text
