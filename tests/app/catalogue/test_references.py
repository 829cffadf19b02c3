from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from skulens.core import limits
from tests.support.api import files, ok, problem, sku_url
from tests.support.databases import on_sqlite
from tests.support.jobs import stored
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot, with_orientation


def references(api, code):
    return ok(api.get(sku_url(code)))["references"]


def test_only_a_name_creates_a_missing_sku_and_it_renames_none(api):
    response = api.post("/v1/references", data={"sku": "a"}, files=files(packshot(0)))
    assert "`name`" in problem(response, 404, "sku_not_found")
    api.register("a", packshot(0), name="First")
    api.register("a", packshot(1), name="Second")
    ok(api.post("/v1/references", data={"sku": "a"}, files=files(packshot(2))), 201)
    sku = ok(api.get("/v1/skus/a"))
    assert (sku["name"], sku["reference_count"]) == ("First", 3)


def test_the_same_picture_is_stored_once_for_a_sku(api):
    first, twice, other = api.register("a", packshot(0), packshot(0), packshot(1))
    (again,) = api.register("a", packshot(0), kind="packshot")
    assert first["id"] == twice["id"] == again["id"] != other["id"]
    assert [r["created"] for r in (first, twice, other, again)] == [True, False, True, False]
    assert [r["kind"] for r in references(api, "a")] == ["packshot", None]


def test_the_same_upload_from_many_clients_at_once_is_stored_once(api):
    with ThreadPoolExecutor(6) as clients:
        answers = list(clients.map(lambda _: api.register("a", packshot(0))[0], range(6)))
    assert sum(answer["created"] for answer in answers) == len(references(api, "a")) == 1


def test_a_picture_of_two_skus_survives_the_deletion_of_one(api):
    api.register("a", packshot(0))
    (kept,) = api.register("b", packshot(0))
    ok(api.delete("/v1/skus/a"), 204)
    assert api.get(f"/v1/references/{kept['id']}/image").content == packshot(0)
    assert api.ranking(packshot(0)) == ["b"]


def test_the_picture_comes_back_as_uploaded_typed_by_its_content(api):
    content = encoded(PACKSHOTS[0], "WEBP")
    form = {"data": {"sku": "a", "name": "x"}, "files": {"images": ("<b>牛奶.html", content, "text/html")}}
    (reference,) = ok(api.post("/v1/references", **form), 201)["references"]
    response = api.get(f"/v1/references/{reference['id']}/image")
    assert (response.content, response.headers["content-type"]) == (content, "image/webp")
    assert reference["filename"] == "<b>牛奶.html"


@on_sqlite
def test_a_sideways_reference_is_registered_upright(api):
    api.register("a", encoded(PACKSHOTS[0].rotate(90, expand=True), exif=with_orientation(6)))
    assert api.lookup(packshot(0))[0]["matches"][0]["score"] == 1


def test_a_group_is_one_value_or_one_for_each_image(api):
    assert [r["group"] for r in api.register("a", crop(0), crop(0, 1), group="p", kind="store")] == ["p", "p"]
    assert [r["group"] for r in api.register("b", crop(1), crop(1, 1), group=["p", "q"])] == ["p", "q"]
    assert [r["group"] for r in api.register("c", crop(2), crop(2, 1), group=["", "q"])] == [None, "q"]


@pytest.mark.parametrize(
    ("last", "form", "status", "code", "named"),
    [
        (b"", {}, 422, "empty_image", "1.jpg"),
        (b"text", {}, 422, "unsupported_image", "1.jpg"),
        (crop(1)[:3000], {}, 422, "damaged_image", "1.jpg"),
        (encoded(Image.new("1", (40_000, 1))), {}, 413, "too_many_pixels", "1.jpg"),
        (crop(1), {"kind": "selfie"}, 422, "invalid_request", "packshot"),
        (crop(1), {"group": ["p", "q", "r"]}, 422, "invalid_request", "2 images"),
        (crop(1), {"sku": "a/../b"}, 422, "invalid_request", "sku"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_refused_upload_stores_nothing(api, settings, last, form, status, code, named):
    response = api.post("/v1/references", data={"sku": "a", "name": "x"} | form, files=files(packshot(0), last))
    assert named in problem(response, status, code)
    assert api.codes() == []
    assert stored(settings) == []


def test_the_references_of_a_sku_are_limited(api, settings, monkeypatch):
    monkeypatch.setattr(limits, "REFERENCES_PER_SKU", 1)
    api.register("a", packshot(0))
    api.register("a", packshot(0))
    problem(api.post("/v1/references", data={"sku": "a"}, files=files(packshot(1))), 409, "too_many_references")
    assert len(stored(settings)) == 1


def test_a_reference_is_moved_changed_and_deleted(api):
    (wrong,) = api.register("a", packshot(0), kind="store", group="p")
    api.register("b", packshot(1))
    url = f"/v1/references/{wrong['id']}"
    assert api.best(packshot(0)) == "a"
    problem(api.patch(url, json={"sku": "missing", "kind": "packshot"}), 404, "sku_not_found")
    ok(api.patch(url, json={"sku": "b"}), 204)
    assert [(m["sku"], m["reference"]) for m in api.lookup(packshot(0))[0]["matches"]] == [("b", wrong["id"])]
    assert references(api, "b")[0]["kind"] == "store"
    ok(api.patch(url, json={"kind": "packshot"}), 204)
    assert (references(api, "b")[0]["kind"], references(api, "b")[0]["group"]) == ("packshot", "p")
    ok(api.delete(url), 204)
    assert api.lookup(packshot(0))[0]["matches"][0]["reference"] != wrong["id"]
    problem(api.delete(url), 404, "reference_not_found")


def test_a_reference_moved_onto_its_twin_is_merged(api):
    (moved,), (kept,) = api.register("a", packshot(0)), api.register("b", packshot(0))
    ok(api.patch(f"/v1/references/{moved['id']}", json={"sku": "b"}), 204)
    assert ([r["id"] for r in references(api, "b")], references(api, "a")) == ([kept["id"]], [])
    assert api.ranking(packshot(0)) == ["b"]
