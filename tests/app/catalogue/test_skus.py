import unicodedata

import pytest

from skulens.catalogue import search
from skulens.core import limits
from tests.support.api import ok, problem, sku_url
from tests.support.databases import on_sqlite
from tests.support.pictures import packshot

CODES = ["007", "7", "abc", "ABC", "AB/12 x", "/a//b/", "牛奶-1", "=1+1", "50%", "a?b#c", "1.5", "...", "🥛"]


def test_codes_are_kept_as_typed(api):
    for code in CODES:
        assert ok(api.put(sku_url(code), json={"name": code}), 201)["sku"] == code
    assert [ok(api.get(sku_url(code)))["name"] for code in CODES] == CODES
    assert ok(api.get("/v1/skus/AB/12 x"))["sku"] == "AB/12 x"


def test_codes_are_trimmed_and_normalised(api):
    ok(api.put(sku_url(unicodedata.normalize("NFD", " blå\u00a0")), json={"name": "x"}), 201)
    ok(api.put(sku_url("blå"), json={"name": "x"}), 200)
    assert api.codes() == ["blå"]


@pytest.mark.parametrize("path", ["a%00b", "a%0Ab", "a%1B", "%2E%2E", "a%2F%2E%2Fb", "%20", "", "%FF", "x" * 201])
def test_unusable_codes_are_refused(api, path):
    assert problem(api.put(f"/v1/skus/{path}", json={"name": "x"}), 422, "invalid_request").startswith("sku: ")
    assert api.codes() == []


def test_put_replaces_the_fields_and_keeps_the_references(api):
    ok(api.put("/v1/skus/a", json={"name": "A", "barcodes": ["1"], "labels": {"x": "y"}, "active": False}), 201)
    (reference,) = api.register("a", packshot(0))
    sku = ok(api.put("/v1/skus/a", json={"name": "B"}))
    assert (sku["name"], sku["barcodes"], sku["labels"], sku["active"]) == ("B", [], {}, True)
    assert [r["id"] for r in sku["references"]] == [reference["id"]]
    assert sku["updated_at"].endswith("Z")


def test_what_a_get_gave_can_be_put_back(api):
    api.register("a", packshot(0))
    edited = ok(api.get("/v1/skus/a")) | {"name": "Edited"}
    assert ok(api.put("/v1/skus/a", json=edited))["name"] == "Edited"
    problem(api.put("/v1/skus/b", json=edited), 422, "sku_mismatch")


def test_patch_changes_only_the_fields_given_the_code_too(api):
    api.register("a", packshot(0))
    ok(api.put("/v1/assortments/kiosk", json={"skus": ["a"]}), 201)
    ok(api.patch("/v1/skus/a", json={"labels": {"aisle": "4"}}))
    sku = ok(api.patch("/v1/skus/a", json={"sku": "b/1"}))
    assert (sku["sku"], sku["name"], sku["labels"]) == ("b/1", "Name of a", {"aisle": "4"})
    assert api.best(packshot(0), assortment="kiosk") == "b/1"
    assert api.codes(q="b/1") == ["b/1"]
    problem(api.get("/v1/skus/a"), 404, "sku_not_found")


def test_a_code_cannot_be_changed_to_one_in_use(api):
    for code in "ab":
        ok(api.put(sku_url(code), json={"name": code}), 201)
    problem(api.patch("/v1/skus/a", json={"sku": "b", "name": "lost"}), 409, "sku_exists")
    assert ok(api.get("/v1/skus/a"))["name"] == "a"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"name": None}, "name"),
        ({"name": " "}, "name"),
        ({"name": "x" * 501}, "500"),
        ({"nmae": "x"}, "nmae"),
        ({"barcodes": [36000291452]}, "barcodes"),
        ({"barcodes": ["5.57E+10"]}, "spreadsheet"),
        ({"barcodes": ["7,03801E+12"]}, "spreadsheet"),
        ({"labels": {"a": "\0"}}, "U+0000"),
        ({"labels": {str(i): "" for i in range(101)}}, "100"),
        ([], "JSON object"),
    ],
)
@on_sqlite
def test_a_bad_field_is_named_and_changes_nothing(api, body, named):
    before = ok(api.put("/v1/skus/a", json={"name": "A"}), 201)
    assert named in problem(api.patch("/v1/skus/a", json=body), 422, "invalid_request")
    assert ok(api.get("/v1/skus/a")) == before


def test_the_forms_of_one_barcode_are_equal(api):
    forms = ["036000291452", "0036000291452", "00036000291452", "36000291452", "0 36000 29145 2"]
    for i, form in enumerate(forms):
        assert ok(api.put(f"/v1/skus/{i}", json={"name": "x", "barcodes": [form, *forms]}), 201)["barcodes"] == [form]
    ok(api.put("/v1/skus/other", json={"name": "x", "barcodes": ["7038010009457"]}), 201)
    assert [api.codes(q=form) for form in forms] == [list("01234")] * len(forms)


def test_search_ignores_letter_case_and_takes_wildcards_as_text(api):
    for code, name in [("K-1", "BLÅBÆR syltetøy 50%"), ("K-2", "Blåbær yoghurt 500 g"), ("T_1", "Te")]:
        ok(api.put(sku_url(code), json={"name": name}), 201)
    searches = {"blåbær": ["K-1", "K-2"], "500 BLÅ": ["K-2"], "k-1": ["K-1"], "%": ["K-1"], "_": ["T_1"], "'": []}
    searches |= {"blabaer syltetoy": ["K-1"], "blä": []}
    assert {q: api.codes(q=q) for q in searches} == searches


def test_pages_skip_and_repeat_nothing_while_the_list_changes(api):
    for code in CODES:
        ok(api.put(sku_url(code), json={"name": "x"}), 201)
    seen, parameters = [], {"limit": 3}
    while True:
        page = ok(api.get("/v1/skus", params=parameters))
        seen += [item["sku"] for item in page["items"]]
        ok(api.delete(sku_url(seen[-1])), 204)
        if page["next"] is None:
            break
        parameters["cursor"] = page["next"]
    assert sorted(seen) == sorted(CODES)
    problem(api.get("/v1/skus", params={"cursor": "!"}), 422, "invalid_cursor")
    problem(api.get("/v1/skus", params={"limit": 1001}), 422, "invalid_request")


def test_a_deleted_sku_takes_its_references_and_leaves_its_assortments(api):
    (reference,) = api.register("a", packshot(0))
    ok(api.put("/v1/assortments/kiosk", json={"skus": ["a"]}), 201)
    assert api.best(packshot(0)) == "a"
    ok(api.delete("/v1/skus/a"), 204)
    assert api.best(packshot(0)) is None
    problem(api.delete("/v1/skus/a"), 404, "sku_not_found")
    api.register("a", packshot(1))
    problem(api.get(f"/v1/references/{reference['id']}/image"), 404, "reference_not_found")
    assert ok(api.get("/v1/assortments/kiosk"))["skus"] == []


def test_an_inactive_sku_keeps_its_pictures_and_is_never_matched(api):
    api.register("a", packshot(0))
    assert ok(api.patch("/v1/skus/a", json={"active": False}))["reference_count"] == 1
    api.register("a", packshot(1))
    assert api.best(packshot(0)) is None
    ok(api.patch("/v1/skus/a", json={"active": True}))
    assert api.best(packshot(1)) == "a"


def test_the_number_of_skus_is_limited(api, monkeypatch):
    monkeypatch.setattr(limits, "SKUS", 1)
    ok(api.put("/v1/skus/a", json={"name": "x"}), 201)
    problem(api.put("/v1/skus/b", json={"name": "x"}), 409, "too_many_skus")
    ok(api.delete("/v1/skus/a"), 204)
    ok(api.put("/v1/skus/b", json={"name": "x"}), 201)


def test_a_search_finds_what_a_scan_would_as_skus_change(api, monkeypatch):
    names = {"1": 'Blå "ost" 50%', "2": "blåbær-saft", "3": "OST OR saft", "4": "x"}
    for code, name in names.items():
        ok(api.put(sku_url(code), json={"name": "before"}), 201)
        ok(api.patch(sku_url(code), json={"name": name}))
    ok(api.delete(sku_url("4")), 204)
    expected = {
        "before": "",
        "BLÅ": "12",
        '"ost"': "1",
        "50%": "1",
        "saft or": "3",
        "r-s": "2",
        "ost 1": "1",
        "x": "",
        "ost*": "",
    }
    for few in (500, 1):
        monkeypatch.setattr(search, "_MAX_INDEX_HITS", few)
        assert {q: "".join(api.codes(q=q)) for q in expected} == expected
