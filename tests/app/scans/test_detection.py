from PIL import Image

from skulens.core import limits
from tests.support.api import bearer, files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.detectors import detector_bundle
from tests.support.jobs import stored
from tests.support.pictures import encoded, with_orientation
from tests.support.scans import WAIT, reread, warnings


@on_sqlite
def test_detect_gives_the_boxes_that_a_scan_keeps_by_the_active_detector(api, worker, settings, monkeypatch):
    detector = worker.add_model(detector_bundle())
    worker.activate(detector)
    picture, before = Image.new("L", (96, 64)), stored(settings)
    for x, y, brightness in [(24, 24, 200), (72, 24, 255), (48, 48, 100)]:
        picture.paste(brightness, (x, y, x + 8, y + 8))
    photo = encoded(picture.rotate(90, expand=True), exif=with_orientation(6))
    phone = bearer(api.new_key("lookup")["key"])

    def detect(image=photo, **form):
        return api.post("/v1/detect", data=form, files={"image": image}, headers=phone)

    found = ok(detect())
    assert (found["detector"], found["width"], found["height"]) == (detector, 96, 64)
    assert [each["box"] for each in found["boxes"]] == [[52, 4, 44, 48], [4, 4, 48, 48]]
    assert [round(each["score"], 1) for each in ok(detect(min_score=0))["boxes"]] == [1.0, 0.8, 0.4]
    problem(detect(b"no picture"), 422, "unsupported_image")
    problem(detect(min_score="nan"), 422, "invalid_request")
    assert stored(settings) == before

    scan = ok(api.post("/v1/scans", files=files(photo), headers=WAIT), 201)
    assert (scan["detector"], [item["box"] for item in scan["items"]]) == (detector, [[4, 4, 48, 48], [52, 4, 44, 48]])
    blank = ok(api.post("/v1/scans", files=files(encoded(Image.new("L", (96, 64), 90))), headers=WAIT), 201)
    assert (blank["items"], warnings(blank)) == ([], ["nothing_found"])
    monkeypatch.setattr(limits, "SCAN_ITEMS", 1)
    capped = ok(api.post("/v1/scans", files=files(photo), headers=WAIT), 201)
    assert (capped["facings"], "too_many_items" in warnings(capped)) == (1, True)

    worker.activate(worker.add_model(detector_bundle(gain=0.9)))
    ok(api.delete(f"/v1/models/{detector}"), 204)
    assert reread(api, scan) == scan
