"""Scans of several photos, with the built-in detector."""

import io
from collections import Counter

import numpy as np
from PIL import Image, ImageEnhance

from skulens.scans.dataset import confirmed_photos
from skulens.vision import packages
from skulens.vision.boxes import iou
from tests.support.api import files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import stored
from tests.support.pictures import encoded
from tests.support.scans import WAIT, reread, url, warnings

PHOTO = packages.shelves()
LEFT = PHOTO.crop((0, 0, 1_050, 1_320))
RIGHT = ImageEnhance.Brightness(
    PHOTO.transform((900, 1_150), Image.Transform.QUAD, (560, -30, 520, 1_350, 1_600, 1_320, 1_600, 0), Image.BICUBIC)
).enhance(0.8)


def scan(api, *photos, **form):
    found = ok(api.post("/v1/scans", data=form, files=files(*map(encoded, photos)), headers=WAIT), 201)
    assert found["state"] == "succeeded", found["error"]
    return found


def layout(found):
    return [(item["row"], item["position"], item["sku"]) for item in found["items"]]


def test_overlapping_photos_in_any_order_count_as_one_photo_does(api, db, settings):
    for package in packages.PACKAGES:
        api.register(package.product, encoded(packages.draw(package)))
    whole, joined = scan(api, PHOTO), scan(api, RIGHT, LEFT)
    assert (layout(joined), warnings(joined), whole["panorama"]) == (layout(whole), [], None)
    assert Counter(item["photo"] for item in joined["items"]).keys() == {0, 1}
    assert [gap["row"] for gap in joined["gaps"]] == [gap["row"] for gap in whole["gaps"]] == [1]
    assert np.allclose(*([count["share"] for count in each["counts"]] for each in (joined, whole)), atol=0.02)

    picture = Image.open(io.BytesIO(api.get(url(joined) + "/panorama").content))
    assert picture.size == (joined["panorama"]["width"], joined["panorama"]["height"])
    for index, package in ((0, packages.PACKAGES[0]), (7, packages.PACKAGES[1])):
        x, y, width, height = joined["items"][index]["panorama_box"]
        seen, drawn = (
            np.mean(picture.crop((x, y, x + width, y + height)), (0, 1)),
            np.mean(packages.draw(package), (0, 1)),
        )
        assert np.allclose(seen / seen.sum(), drawn / drawn.sum(), atol=0.03)

    ok(api.post(url(joined) + "/confirm"))
    with db.read() as session:
        _, left = confirmed_photos(session)
    in_view = [box for _, box in packages.facings() if box[0] + box[2] < LEFT.width]
    assert (iou(in_view, left.boxes).max(axis=1) > 0.7).all()
    assert None in left.skus

    last = joined["items"][7]
    ok(api.delete(url(joined, 7)), 204)
    added = ok(api.post(url(joined) + "/items", json={"panorama_box": last["panorama_box"]}), 201)
    assert (added["photo"], np.allclose(added["box"], last["box"], atol=3)) == (last["photo"], True)
    assert layout(reread(api, joined)) == layout(whole)
    moved = ok(api.patch(url(joined, 0), json={"panorama_box": last["panorama_box"]}))
    assert (moved["photo"], moved["sku"]) == (last["photo"], last["sku"])

    ok(api.delete(url(joined)), 204)
    assert sum(name.startswith("scans/") for name in stored(settings)) == 1


@on_sqlite
def test_photos_that_do_not_overlap_are_counted_apart_with_a_warning(api):
    upper, lower = PHOTO.crop((0, 0, 1_600, 430)), PHOTO.crop((0, 860, 1_600, 1_320))
    found = scan(api, upper, lower, Image.new("RGB", (1, 1)))
    assert found["facings"] == scan(api, upper)["facings"] + scan(api, lower)["facings"] > 15
    (detail,) = (each["detail"] for each in found["warnings"] if each["code"] == "no_overlap")
    assert "between photo 1 and photo 2 and photo 3" in detail
    assert len({(item["row"], item["position"]) for item in found["items"]}) == found["facings"]
    assert api.get(url(found) + "/panorama?size=300").status_code == 200


@on_sqlite
def test_a_refused_scan_of_several_photos_leaves_nothing(api, settings):
    photo = encoded(LEFT.resize((80, 100)))
    problem(api.post("/v1/scans", files=files(*[photo] * 21)), 422, "too_many_photos")
    problem(api.post("/v1/scans", files=files(photo, b"no picture")), 422, "unsupported_image")
    problem(api.post("/v1/scans", data={"boxes": "[[1, 1, 9, 9]]"}, files=files(photo, photo)), 422, "invalid_boxes")
    assert (ok(api.get("/v1/scans"))["items"], [name for name in stored(settings) if "scans/" in name]) == ([], [])
