"""A barcode on the pack settles the answer. One on a shelf tag or a neighbour does not."""

import json

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageOps

from skulens.vision.barcodes import read_pack_barcode
from tests.support.api import files, ok, sku_url
from tests.support.databases import on_sqlite
from tests.support.pictures import PACKSHOTS, encoded
from tests.support.scans import WAIT

WALNUT, COCOA, OTHER = "7038010000065", "036000291452", "4006381333931"
PACK = PACKSHOTS[0].convert("RGB").resize((440, 680))


def bars(text):
    symbol = zxingcpp.create_barcode(text.zfill(13), zxingcpp.BarcodeFormat.EAN13)
    return Image.fromarray(np.array(zxingcpp.write_barcode_to_image(symbol, scale=2))).convert("RGB")


def with_barcodes(*placed, pack=PACK):
    picture = pack.copy()
    for image, corner in placed:
        picture.paste(image, corner)
    return picture


def tag(text):
    return ImageOps.expand(bars(text), (50, 25), "white")


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        (with_barcodes((bars(WALNUT), (100, 300))), WALNUT),
        (with_barcodes((bars(COCOA), (190, 540))), COCOA),
        (with_barcodes((bars(WALNUT).rotate(90, expand=True), (150, 200))), WALNUT),
        (with_barcodes((bars(WALNUT), (100, 300)), pack=Image.new("RGB", PACK.size, "white")), WALNUT),
        (with_barcodes((bars(WALNUT), (100, 300)), (tag(OTHER), (60, 535))), WALNUT),
        (with_barcodes((tag(OTHER), (60, 535))), None),
        (with_barcodes((tag(OTHER), (60, -15))), None),
        (with_barcodes((tag(OTHER), (60, 535)), pack=Image.new("RGB", PACK.size, "white")), None),
        (with_barcodes((bars(OTHER).rotate(90, expand=True), (375, 200))), None),
        (with_barcodes((bars(WALNUT), (100, 100)), (bars(COCOA), (100, 400))), None),
    ],
    ids=[
        "in the middle",
        "in a corner",
        "turned",
        "on a white pack",
        "beside a tag",
        "a tag below",
        "a tag above",
        "a tag over a white pack",
        "a neighbour's",
        "two that differ",
    ],
)
def test_only_the_packs_own_barcode_is_read(picture, expected):
    assert read_pack_barcode(picture) == (expected and expected.zfill(14))


@pytest.fixture
def stocked(api):
    for code, picture, barcode in (("cocoa", PACK, COCOA), ("walnut", PACKSHOTS[1], WALNUT)):
        api.register(code, encoded(picture))
        ok(api.patch(sku_url(code), json={"barcodes": [barcode]}))
    return api


def test_a_barcode_outweighs_looks_in_a_lookup_and_in_a_scan(stocked):
    walnut, tagged = (encoded(with_barcodes(each)) for each in ((bars(WALNUT), (100, 300)), (tag(WALNUT), (60, 535))))
    settled, unmoved = stocked.lookup(walnut, tagged)
    assert (settled["status"], [(m["sku"], m["confidence"]) for m in settled["matches"]]) == (
        "match",
        [("walnut", 1), ("cocoa", 0)],
    )
    assert unmoved["matches"][0]["sku"] == "cocoa"
    form = {"boxes": json.dumps([[0, 0, *PACK.size]])}
    (item,) = ok(stocked.post("/v1/scans", data=form, files=files(walnut), headers=WAIT), 201)["items"]
    assert (item["sku"], item["status"]) == ("walnut", "match")


@on_sqlite
def test_a_barcode_of_no_candidate_refuses_the_lookalike_that_has_another(stocked):
    def answer(barcode, **form):
        (result,) = stocked.lookup(encoded(with_barcodes((bars(barcode), (100, 300)))), **form)
        return result["status"], result["reason"] and (result["reason"]["code"], result["reason"]["skus"])

    ok(stocked.put("/v1/assortments/kiosk", json={"skus": ["cocoa"]}), 201)
    assert answer(OTHER) == answer(WALNUT, assortment="kiosk") == ("unknown", ("other_barcode", ["cocoa"]))
    assert answer(COCOA) == ("match", None)
    assert answer("2012345004504")[1] != ("other_barcode", ["cocoa"])  # a store's own, with a weight in it
    ok(stocked.patch(sku_url("cocoa"), json={"barcodes": []}))
    assert answer(OTHER)[1] != ("other_barcode", ["cocoa"])
