import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFilter

from skulens.core import limits
from tests.support.api import bearer, files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import stored
from tests.support.pictures import encoded, with_orientation
from tests.support.scans import WAIT, reread, scan, send, shelf, skus, stock, url, warnings


def test_a_scan_counts_a_shelf_and_outlives_what_it_names(api, settings):
    stock(api, "ABCD")
    ok(api.put("/v1/skus/new", json={"name": "No picture yet"}), 201)
    ok(api.put("/v1/assortments/tea", json={"skus": ["A", "B", "D", "new"]}), 201)
    key = api.new_key("lookup")
    found = scan(api, "AA B", "CCCA", store="Oslo Øst", assortment="tea", headers=WAIT | bearer(key["key"]))
    assert [(item["row"], item["position"]) for item in found["items"]][2:4] == [(1, 3), (2, 1)]
    assert (skus(found), [item["misplaced"] for item in found["items"]]) == ("AABCCCA", [0, 0, 0, 1, 1, 1, 0])
    assert found["counts"][0] == {"sku": "A", "name": "Name of A", "facings": 3, "sure": 3, "share": round(3 / 7, 4)}
    assert (found["missing"], found["unsure"], found["warnings"]) == (["D"], ["new"], [])
    assert found["names"] == {"D": "Name of D", "new": "No picture yet"}
    assert ([gap["row"] for gap in found["gaps"]], found["model"], found["detector"]) == ([1], "resnet18", None)
    assert 0 < found["seconds"]["recognise"] <= found["seconds"]["total"]
    assert 'skulens_scans_total{state="succeeded"} 1.0' in api.get("/metrics").text

    ok(api.patch("/v1/skus/A", json={"sku": "Z", "name": "Renamed"}))
    for gone in ("skus/C", "skus/D", "assortments/tea", f"keys/{key['id']}"):
        ok(api.delete(f"/v1/{gone}"), 204)
    later = reread(api, found)
    assert (skus(later), later["missing"], later["assortment"]) == ("ZZBCCCZ", ["D"], "tea")
    assert [count["name"] for count in later["counts"]] == ["Name of C", "Renamed", "Name of B"]

    assert sum(name.startswith("scans/") for name in stored(settings)) == 1
    ok(api.delete(url(found)), 204)
    problem(api.get(url(found) + "/photos/0"), 404, "scan_not_found")
    assert not any(name.startswith("scans/") for name in stored(settings))


@on_sqlite
def test_warnings_say_why_nothing_is_counted_and_then_nothing_is_called_missing(api):
    assert warnings(scan(api, "AB")) == ["empty_catalogue"]
    stock(api, "AB")
    ok(api.put("/v1/assortments/all", json={"skus": ["A", "B"]}), 201)
    picture, boxes = shelf("AA")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (290, 370, 3), np.uint8))
    for photo, given, warning in [
        (picture, [], "nothing_found"),
        (noise, boxes, "nothing_recognised"),
        (picture.filter(ImageFilter.GaussianBlur(8)), boxes, "blurred"),
    ]:
        form = {"boxes": json.dumps(given), "assortment": "all"}
        found = ok(api.post("/v1/scans", data=form, files=files(encoded(photo)), headers=WAIT), 201)
        assert (warning in warnings(found), found["missing"], "B" in found["unsure"]) == (True, [], True), found
        assert ok(api.get("/v1/scans"))["items"][0]["warnings"] == found["warnings"]


@on_sqlite
def test_a_phone_photo_is_scanned_upright_and_its_metadata_is_not_stored(api, settings):
    stock(api, "AB")
    picture, boxes = shelf("AB")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for orientation, turned, more in [(6, picture.rotate(90, expand=True), {"icc_profile": profile}), (1, picture, {})]:
        exif = with_orientation(orientation)
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"SECRET"
        photo = encoded(turned, "JPEG", quality=90, exif=exif, comment="SECRET", xmp=b"<x>SECRET</x>", **more)
        form = {"boxes": json.dumps(boxes)}
        found = ok(api.post("/v1/scans", data=form, files=files(photo + b"SECRET"), headers=WAIT), 201)
        assert (skus(found), found["photos"]) == ("AB", [{"width": 370, "height": 290, "cleared": False}])
        served = Image.open(io.BytesIO(api.get(url(found) + "/photos/0").content))
        assert (served.size, [marker for marker, _ in served.applist]) == (picture.size, ["APP0"])
        assert Image.open(io.BytesIO(api.get(url(found) + "/photos/0?size=37").content)).size == (37, 29)
    assert not any(b"SECRET" in (settings.storage_dir / name).read_bytes() for name in stored(settings))
    problem(api.get(url(found) + "/photos/1"), 404, "photo_not_found")


@on_sqlite
def test_a_bad_scan_is_refused_at_once_and_stores_nothing(api, settings, monkeypatch):
    photo = encoded(shelf("A")[0], "JPEG")
    problem(api.post("/v1/scans", files=files(b"no picture")), 422, "unsupported_image")
    problem(api.post("/v1/scans", files=files(photo[:1500])), 422, "damaged_image")
    problem(send(api, "A", assortment="none"), 404, "assortment_not_found")
    problem(send(api, "A", planogram="none"), 404, "planogram_not_found")
    problem(send(api, "A", boxes="{}"), 422, "invalid_boxes")
    problem(send(api, "A", boxes=json.dumps([[0, 0, 9, 9]] * (limits.SCAN_ITEMS + 1))), 413, "too_many_boxes")
    assert "boxes[1]" in problem(send(api, "A", boxes="[[0, 0, 9, 9], [1, 2]]"), 422, "invalid_box")
    assert "215 x 290" in problem(send(api, "A", boxes="[[900, 0, 9, 9]]"), 422, "box_outside_image")
    for field, value in [("taken_at", "31.01.2026"), ("taken_at", "0001-01-01T00:00+05:00"), ("store", "x" * 201)]:
        assert field in problem(send(api, "A", **{field: value}), 422, "invalid_request")
    assert (ok(api.get("/v1/scans"))["items"], stored(settings)) == ([], [])
    assert scan(api, "A", boxes="[[-5, 280.5, 20, 99]]")["items"][0]["box"] == [0, 280.5, 15, 9.5]

    ok(api.put("/v1/skus/a", json={"name": "a"}), 201)
    ok(api.put("/v1/assortments/all", json={"skus": ["a"]}), 201)
    monkeypatch.setattr(limits, "SCAN_ASSORTMENT_SKUS", 0)
    problem(send(api, "A", assortment="all"), 409, "assortment_too_large")


def test_a_repeated_request_makes_one_scan_for_each_api_key(api, settings):
    once = WAIT | {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: scan(api, "A", headers=once)["id"], range(4)))) == 1
    problem(send(api, "B", headers=once), 422, "idempotency_key_reused")
    problem(send(api, "A", headers=once, shelf="other"), 422, "idempotency_key_reused")
    scan(api, "B", headers=once | bearer(api.new_key("lookup")["key"]))
    assert (len(ok(api.get("/v1/scans"))["items"]), len(stored(settings))) == (2, 2)


def test_scans_are_listed_by_when_they_were_taken_and_a_lookup_key_has_only_its_own(api):
    phone, other = (bearer(api.new_key("lookup")["key"]) for _ in range(2))
    times = ["2026-03-02T00:30:00+01:00", "2026-03-03", "2026-03-02T23:59:59.5Z", "2026-03-03T00:00:00"]
    ids = [scan(api, "A", taken_at=time, store="s", shelf=str(i % 2), boxes="[]")["id"] for i, time in enumerate(times)]
    own = scan(api, "A", taken_at="2026-01-01", headers=WAIT | phone)

    def listed(headers=None, **query):
        page = ok(api.get("/v1/scans", params=query | {"limit": 1}, headers=headers))
        rest = listed(headers, **query | {"cursor": page["next"]}) if page["next"] else []
        return [each["id"] for each in page["items"]] + rest

    assert listed(store="s") == [ids[3], ids[1], ids[2], ids[0]]
    assert listed(shelf="0") == [ids[2], ids[0]]
    assert listed(**{"from": "2026-03-02", "to": "2026-03-02"}) == [ids[2]]
    assert listed(**{"from": "2026-03-03T01:00:00+01:00", "to": "2026-03-03T00:00:00Z"}) == [ids[3], ids[1]]
    assert (listed(phone), listed(other)) == ([own["id"]], [])
    (summary,) = ok(api.get("/v1/scans", headers=phone))["items"]
    assert (summary["facings"], summary["unknown"], "items" in summary) == (1, 1, False)

    for method, path, body in [
        ("GET", url(own), None),
        ("GET", url(own) + "/photos/0", None),
        ("GET", url(own, 0) + "/lookalikes", None),
        ("PATCH", url(own, 0), {"sku": None}),
        ("PATCH", url(own) + "/items", {"items": [own["items"][0]["id"]], "sku": None}),
        ("POST", url(own) + "/items", {"box": [0, 0, 9, 9]}),
        ("DELETE", url(own, 0), None),
        ("DELETE", url(own), None),
    ]:
        problem(api.request(method, path, json=body, headers=other), 404, "scan_not_found")
        assert api.request(method, path, json=body, headers=phone).is_success
