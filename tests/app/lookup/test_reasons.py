from PIL import ImageFilter

from skulens.vision import packages
from tests.support.api import ok
from tests.support.databases import on_sqlite
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot
from tests.support.scans import scan, stock, url


def reason(api, image, **form):
    return api.lookup(image, **form)[0]["reason"]


@on_sqlite
def test_each_answer_that_is_not_a_match_says_why(api):
    for code, i in (("small", 0), ("large", 0), ("milk", 1), ("tea", 3)):
        api.register(code, packshot(i))
    ok(api.put("/v1/assortments/kiosk", json={"skus": ["tea"]}), 201)
    assert reason(api, packshot(1)) is None
    assert reason(api, crop(0), k="1") == {
        "code": "lookalikes",
        "detail": "It could be Name of small (small) or Name of large (large).",
        "skus": ["small", "large"],
    }
    assert reason(api, packshot(1), assortment="kiosk")["code"] == "outside_assortment"
    assert reason(api, encoded(PACKSHOTS[0].resize((22, 34))))["code"] == "small"
    assert reason(api, encoded(PACKSHOTS[0].filter(ImageFilter.GaussianBlur(9))))["code"] == "blurred"
    assert reason(api, encoded(packages.draw(packages.STRANGER)))["code"] == "unlike"


@on_sqlite
def test_an_item_keeps_its_reason_until_a_person_names_it(api):
    stock(api, "AB")
    found = scan(api, "AC")
    assert [item["reason"] is None for item in found["items"]] == [True, False]
    assert ok(api.patch(url(found, 1), json={"sku": "B"}))["reason"] is None
