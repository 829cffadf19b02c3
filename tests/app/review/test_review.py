import io
import json
from datetime import timedelta

import pytest
from PIL import Image
from sqlalchemy import func, select, update

from skulens.core.database import now
from skulens.review.retention import delete_expired
from skulens.review.tables import CropRow
from tests.support.api import bearer, ok, problem, sku_url
from tests.support.jobs import linear_bundle
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot, with_orientation


@pytest.fixture
def keeping(api):
    for i, code in enumerate("abc"):
        api.register(code, packshot(i))
    assert "review" not in api.lookup(crop(3))[0]
    assert ok(api.patch("/v1/review", json={"limit": 10})) == {"limit": 10, "days": 14, "crops": 0, "proposals": 0}
    return api


def feedback(api, image, **form):
    return api.post("/v1/feedback", data=form, files={"image": ("photo.jpg", image)})


def waiting(api):
    return [each["id"] for each in ok(api.get("/v1/review/crops"))["items"]]


def sideways_shelf():
    photo = Image.new("RGB", (700, 500), "grey")
    photo.paste(PACKSHOTS[3], (300, 40))
    return encoded(photo.rotate(90, expand=True), exif=with_orientation(6)), [300, 40, *PACKSHOTS[3].size]


def test_feedback_on_a_box_teaches_the_next_lookup_and_can_be_corrected(keeping):
    photo, box = sideways_shelf()
    (unsure,) = keeping.lookup(photo, boxes=json.dumps([box]))
    kept = Image.open(io.BytesIO(keeping.get(f"/v1/review/crops/{unsure['review']}/image").content))
    assert (kept.size, dict(kept.getexif())) == (PACKSHOTS[3].size, {})
    ok(keeping.post("/v1/review/resolve", json={"crops": [unsure["review"]], "sku": "b"}), 201)
    for sku in ("a", "tea"):
        (reference,) = ok(feedback(keeping, photo, sku=sku, name="Tea", box=json.dumps(box)), 201)["references"]
        best = keeping.lookup(photo, boxes=json.dumps([box]))[0]["matches"][0]
        assert (best["sku"], best["score"], best["reference"], reference["kind"]) == (sku, 1, reference["id"], "store")
    assert ([ok(keeping.get(sku_url(sku)))["reference_count"] for sku in "ab"], waiting(keeping)) == ([1, 1], [])


def test_a_correction_takes_a_wrongly_filed_picture_from_its_sku(keeping):
    assert ok(feedback(keeping, packshot(0), sku="a"), 201)["references"][0]["kind"] is None
    ok(feedback(keeping, packshot(0), sku="b"), 201)
    assert [ok(keeping.get(sku_url(sku)))["reference_count"] for sku in "ab"] == [0, 2]


def test_bad_feedback_is_refused_and_stores_nothing(api):
    for image, form, status, code in [
        (crop(0), {}, 404, "sku_not_found"),
        (b"text", {"name": "x"}, 422, "unsupported_image"),
        (b"text", {"name": "x", "box": "[0, 0, 5, 5]"}, 422, "unsupported_image"),
        (crop(0), {"name": "x", "box": "[[0, 0, 5, 5]]"}, 422, "invalid_box"),
        (crop(0), {"name": "x", "box": "[0, 0, 0, 0]"}, 422, "invalid_box"),
        (crop(0), {"name": "x", "box": "[9000, 0, 5, 5]"}, 422, "box_outside_image"),
    ]:
        problem(feedback(api, image, sku="new", **form), status, code)
    assert api.codes() == []
    problem(api.get("/v1/review/crops", headers=bearer(api.new_key("lookup")["key"])), 403, "forbidden")


def test_look_alikes_become_a_new_sku_in_one_action(keeping):
    results = keeping.lookup(crop(0), b"text", *(crop(3, seed) for seed in range(4)), crop(5), crop(3, 0))
    ids = [result.get("review") for result in results]
    assert (ids[:2], ids[7], waiting(keeping)) == ([None, None], ids[2], ids[2:7])
    (group,) = ok(keeping.get("/v1/review/groups"))["items"]
    assert sorted(group["crops"]) == ids[2:6]
    problem(
        keeping.post("/v1/review/resolve", json={"crops": [*ids[2:6], "crop_99"], "sku": "a"}), 404, "crop_not_found"
    )
    ok(keeping.post("/v1/review/resolve", json={"crops": group["crops"], "sku": "tea", "name": "Tea"}), 201)
    (result,) = keeping.lookup(crop(3, 9))
    assert (result["status"], result["matches"][0]["sku"], waiting(keeping)) == ("match", "tea", [ids[6]])
    for _ in range(2):
        ok(keeping.post("/v1/review/dismiss", json={"crops": [ids[6]]}), 204)
    assert waiting(keeping) == []


def test_the_queue_has_a_cap_and_an_expiry(keeping, db):
    ok(keeping.patch("/v1/review", json={"limit": 2, "days": 3}))
    first, second, third = (result.get("review") for result in keeping.lookup(crop(3), crop(4), crop(5)))
    assert (waiting(keeping), third) == ([first, second], None)
    with db.write() as session:
        session.execute(update(CropRow).where(CropRow.id == 1).values(created_at=now() - timedelta(days=3)))
    assert waiting(keeping) == [second]
    problem(keeping.get(f"/v1/review/crops/{first}/image"), 404, "crop_not_found")
    delete_expired(db)
    with db.read() as session:
        assert session.scalar(select(func.count(CropRow.id))) == 1
    assert "review" in keeping.lookup(crop(5))[0]
    problem(keeping.patch("/v1/review", json={"limit": 5001}), 422, "invalid_request")


def test_kept_crops_follow_the_catalogue_and_outlast_a_model_switch(keeping, worker):
    def nearest():
        return [match["sku"] for match in ok(keeping.get("/v1/review/crops"))["items"][0]["matches"][:1]]

    keeping.lookup(crop(3))
    keeping.register("tea", packshot(3))
    assert nearest() == ["tea"]
    worker.activate(worker.add_model(linear_bundle()))
    assert (nearest(), ok(keeping.get("/v1/review/groups"))["items"]) == ([], [])
    worker.result(keeping.post("/v1/jobs", json={"kind": "calibrate"}))
    assert nearest() == ["tea"]
