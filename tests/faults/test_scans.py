"""Scans in a served process: one that is killed, and the largest that the limits promise."""

import json

import pytest
from PIL import Image

from tests.support.api import files, ok
from tests.support.pictures import encoded
from tests.support.scans import PACKS, reread, send, skus, stock, url
from tests.support.service import serving, wait_for

pytestmark = pytest.mark.large


def test_a_scan_that_is_killed_halfway_is_finished_after_a_restart(tmp_path, bundle):
    rows = ["AB" * 10] * 10
    with serving(tmp_path) as api:
        stock(api, "AB")
        found = ok(send(api, *rows, headers={}), 202)
        wait_for(lambda: ok(api.get(url(found)))["state"] != "queued")
        api.process.kill()
    with serving(tmp_path) as api:
        assert skus(reread(api, found)) == "".join(rows)


def test_600_products_on_48_megapixels(tmp_path, bundle):
    picture = Image.new("RGB", (8000, 6000), (60, 60, 60))
    boxes = [[20 + 200 * column, 100 + 390 * row, 195, 286] for row in range(15) for column in range(40)]
    for i, box in enumerate(boxes):
        picture.paste(PACKS["AB"[i % 2]].resize(box[2:]), tuple(box[:2]))
    with serving(tmp_path) as api:
        stock(api, "AB")
        photo = files(encoded(picture, "JPEG", quality=90))
        found = ok(api.post("/v1/scans", data={"boxes": json.dumps(boxes)}, files=photo), 202)
        assert api.best(encoded(PACKS["B"])) == "B"
        wait_for(lambda: ok(api.get(url(found)))["finished_at"], 600)
        found = reread(api, found)
        assert (skus(found), found["items"][-1]["row"], found["gaps"]) == ("AB" * 300, 15, [])
