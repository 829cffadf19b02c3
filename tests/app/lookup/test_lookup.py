import json

import pytest
from PIL import Image, ImageDraw

from skulens.vision.packages import not_a_product
from tests.support.api import files, ok, problem
from tests.support.databases import mostly_on_sqlite, on_sqlite
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot, with_orientation

CODES = list("abcdef")


@pytest.fixture
def stocked(api):
    for i, code in enumerate(CODES):
        api.register(code, packshot(i))
    return api


def shelf(size=(800, 500)):
    photo = Image.new("RGB", size, "grey")
    photo.paste(PACKSHOTS[0], (10, 20))
    photo.paste(PACKSHOTS[2], (400, 100))
    return photo, [10, 20, *PACKSHOTS[0].size], [400, 100, *PACKSHOTS[2].size]


def test_an_empty_catalogue_gives_unknown_and_no_matches(api):
    reason = {"code": "no_candidates", "detail": "No product that it could be has a picture.", "skus": []}
    assert ok(api.post("/v1/lookup", files=files(crop(0)))) == {
        "model": "resnet18",
        "calibrated": False,
        "results": [{"filename": "0.jpg", "box": None, "status": "unknown", "matches": [], "reason": reason}],
    }


@mostly_on_sqlite
def test_other_views_find_their_skus_in_order(stocked):
    assert [r["matches"][0]["sku"] for r in stocked.lookup(*map(crop, range(6)))] == CODES


def test_a_registered_picture_is_a_match_with_itself_as_evidence(stocked):
    _, second, _ = stocked.register("a", crop(0, 1), crop(0, 2), crop(0, 3))
    (result,) = stocked.lookup(crop(0, 2))
    assert result["status"] == "match"
    assert result["matches"][0] == {
        "sku": "a",
        "name": "Name of a",
        "score": 1,
        "confidence": pytest.approx(1, abs=0.01),
        "reference": second["id"],
    }


@on_sqlite
def test_k_counts_different_skus_and_changes_nothing_else(stocked):
    stocked.register("a", *(crop(0, seed) for seed in range(1, 9)))
    one, five, every = (stocked.lookup(crop(0), **form)[0] for form in ({"k": 1}, {}, {"k": 100}))
    assert sorted(match["sku"] for match in every["matches"]) == CODES
    assert (one, five) == (every | {"matches": every["matches"][:1]}, every | {"matches": every["matches"][:5]})
    scores = [match["score"] for match in every["matches"]]
    assert scores == sorted(scores, reverse=True)


@on_sqlite
def test_a_result_depends_on_no_other_image(stocked):
    images = [crop(i % 6, seed=i) for i in range(9)]
    together = [r | {"filename": "0.jpg"} for r in stocked.lookup(*images)]
    assert together == [stocked.lookup(image)[0] for image in images]


@on_sqlite
def test_the_small_and_the_large_pack_are_ambiguous_with_both(stocked):
    for weight in ("250 g", "500 g"):
        pack = PACKSHOTS[4].copy()
        ImageDraw.Draw(pack).text((300, 205), weight, "black")
        stocked.register(weight, encoded(pack))
    ok(stocked.delete("/v1/skus/e"), 204)
    (result,) = stocked.lookup(crop(4))
    assert result["status"] == "ambiguous"
    assert {match["sku"] for match in result["matches"][:2]} == {"250 g", "500 g"}


@pytest.mark.parametrize("image", [not_a_product(), Image.effect_mandelbrot((200, 200), (-2, -1.5, 1, 1.5), 50)])
@on_sqlite
def test_something_else_is_unknown_and_still_lists_the_nearest(stocked, image):
    (result,) = stocked.lookup(encoded(image))
    assert (result["status"], len(result["matches"])) == ("unknown", 5)


def test_an_assortment_limits_the_candidates_and_a_misplaced_product_is_unknown(stocked):
    ok(stocked.put("/v1/assortments/kiosk", json={"skus": ["a", "c"]}), 201)
    carried, misplaced = stocked.lookup(crop(0), crop(3), assortment="kiosk")
    assert (carried["status"], misplaced["status"]) == ("match", "unknown")
    assert sorted(match["sku"] for match in misplaced["matches"]) == ["a", "c"]
    ok(stocked.patch("/v1/assortments/kiosk", json={"remove": ["a", "c"]}))
    assert stocked.ranking(crop(0), assortment="kiosk") == []
    problem(stocked.post("/v1/lookup", data={"assortment": "x"}, files=files(crop(0))), 404, "assortment_not_found")


@on_sqlite
def test_an_assortment_settles_a_tie_with_a_sku_that_it_does_not_carry(stocked):
    stocked.register("a, large", packshot(0))
    ok(stocked.put("/v1/assortments/kiosk", json={"skus": ["a", "c"]}), 201)
    assert [stocked.lookup(crop(0), **form)[0]["status"] for form in ({}, {"assortment": "kiosk"})] == [
        "ambiguous",
        "match",
    ]


@on_sqlite
def test_sideways_photos_are_turned_in_a_batch_too(stocked):
    sideways = [encoded(p.rotate(90, expand=True), exif=with_orientation(6)) for p in PACKSHOTS]
    assert [r["matches"][0]["score"] for r in stocked.lookup(*sideways)] == [1] * 6


def test_transparent_pictures_do_not_match_each_other(api):
    cutouts = [Image.new("RGBA", (400, 400)), Image.new("RGBA", (400, 400))]
    ImageDraw.Draw(cutouts[0]).ellipse((50, 50, 350, 350), "black")
    ImageDraw.Draw(cutouts[1]).text((40, 120), "TEA", "black", font_size=160)
    api.register("disc", encoded(cutouts[0]))
    assert api.lookup(encoded(cutouts[1]))[0]["status"] == "unknown"


@on_sqlite
def test_a_bad_image_spoils_only_its_own_result(stocked):
    results = stocked.lookup(b"", crop(1), b"text", crop(2)[:2000], crop(3))
    assert [r["error"]["code"] if r["status"] == "error" else r["matches"][0]["sku"] for r in results] == [
        "empty_image",
        "b",
        "unsupported_image",
        "damaged_image",
        "d",
    ]


def test_with_nothing_usable_the_answer_is_422(api):
    assert problem(api.post("/v1/lookup", files=files(b"", b"text")), 422, "empty_image").startswith("0.jpg: ")
    problem(api.post("/v1/lookup", data={"boxes": "[[0,0,5,5]]"}, files=files(b"text")), 422, "unsupported_image")


def test_a_bad_box_spoils_only_its_own_result(stocked):
    photo, first, second = shelf()
    bad = [[900, 0, 5, 5], [0, 0, -5, 5], [1, 2, 3], [1, 2, 3, "4"], [0, 0, True, 9], [0, 0, 10**400, 1.5], None]
    results = stocked.lookup(encoded(photo), boxes=json.dumps([second, *bad, [0, 0, float("nan"), 9], first]))
    assert [(r["box"], r["matches"][0]["sku"]) for r in (results[0], results[-1])] == [(second, "c"), (first, "a")]
    assert [r["error"]["code"] for r in results[1:-1]] == ["box_outside_image"] + ["invalid_box"] * 7


@on_sqlite
@pytest.mark.large
def test_a_48_megapixel_sideways_photo_with_300_boxes(stocked):
    photo, first, second = shelf((6000, 8000))
    content = encoded(photo.rotate(90, expand=True), "JPEG", exif=with_orientation(6))
    results = stocked.lookup(content, boxes=json.dumps([first, second] * 150))
    assert [r["matches"][0]["sku"] for r in results] == ["a", "c"] * 150


@pytest.mark.parametrize(
    ("form", "images", "status", "code"),
    [
        ({"boxes": "10,20,30,40"}, 1, 422, "invalid_boxes"),
        ({"boxes": '{"x": 1}'}, 1, 422, "invalid_boxes"),
        ({"boxes": "[]"}, 1, 422, "invalid_boxes"),
        ({"boxes": "[" * 5000}, 1, 422, "invalid_boxes"),
        ({"boxes": "[10, 20, 30, 40]"}, 1, 422, "invalid_box"),
        ({"boxes": "[[0, 0, 9, 9]]"}, 2, 422, "invalid_boxes"),
        ({"boxes": "[[5000, 0, 9, 9]]"}, 1, 422, "box_outside_image"),
        ({"boxes": json.dumps([[0, 0, 9, 9]] * 1001)}, 1, 413, "too_many_boxes"),
        ({}, 501, 413, "too_many_images"),
        ({"k": 0}, 1, 422, "invalid_request"),
        ({"k": 101}, 1, 422, "invalid_request"),
        ({"asortment": "kiosk"}, 1, 422, "invalid_request"),
        ({"k": 1}, 0, 422, "invalid_request"),
        ({"images": "crop.jpg"}, 0, 422, "invalid_request"),
    ],
    ids=lambda value: str(value)[:30],
)
@on_sqlite
def test_an_unusable_request_is_refused(api, form, images, status, code):
    problem(api.post("/v1/lookup", data=form, files=files(*[crop(0)] * images)), status, code)


def test_empty_optional_fields_count_as_left_out(stocked):
    assert stocked.lookup(crop(0), k="", assortment="", boxes="") == stocked.lookup(crop(0))
