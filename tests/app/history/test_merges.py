"""Merging two codes of one product, and finding the pairs to merge."""

from skulens.core import limits
from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.history import catalogue, changes, merge, undo
from tests.support.imports import send
from tests.support.pictures import crop, packshot
from tests.support.scans import compliance, plan, reread, scan, signs, skus, stock


def test_the_sku_that_stays_gets_all_that_it_lacks_and_the_old_code_leads_to_it(api, worker):
    api.register("045", packshot(0), crop(0), name="Old tea")
    api.register("0045", packshot(0), name="Tea")
    ok(api.patch("/v1/skus/045", json={"barcodes": ["036000291452"], "labels": {"brand": "x", "size": "20"}}))
    ok(api.patch("/v1/skus/0045", json={"barcodes": ["0036000291452", "7"], "labels": {"brand": "Nora"}}))
    ok(api.put("/v1/assortments/north", json={"skus": ["045"]}), 201)
    before, merged = catalogue(api), ok(merge(api, "045", "0045"))
    assert [merged[name] for name in ("name", "barcodes", "labels", "aliases", "reference_count")] == [
        *("Tea", ["0036000291452", "7"], {"brand": "Nora", "size": "20"}, ["045"], 2)
    ]
    assert ok(api.get("/v1/skus/045"))["sku"] == "0045"
    assert api.codes() == api.codes(code="045") == api.codes(assortment="north") == api.ranking(crop(0)) == ["0045"]
    assert ok(merge(api, "045", "0045"))["change"] is None
    assert [change["sku"] for change in changes(api, sku="0045") if change["action"] == "sku.created"] == [
        *("0045", "045")
    ]

    for refused in (api.put("/v1/skus/045", json={"name": "x"}), api.delete("/v1/skus/045")):
        assert "merged into '0045'" in problem(refused, 409, "sku_merged")
    assert api.register("045", packshot(0))[0]["sku"] == "0045"
    result = worker.result(send(api, b"sku,assortment\n045,north\n", "a.csv"))
    assert (result["new_skus"], api.codes()) == (0, ["0045"])

    ok(undo(api, merged["change"]))
    assert (catalogue(api), api.best(crop(0))) == (before, "045")


def test_scans_planograms_and_reports_follow_a_merge_and_its_undo(api):
    def seen():
        share = ok(api.get("/v1/reports/share"))["items"]
        planned = [block["sku"] for block in ok(api.get("/v1/planograms/tea"))["rows"][0]]
        facings = {row["group"]: row["facings"] for row in share}
        return skus(reread(api, found)), facings, planned, signs(compliance(api, found))

    stock(api, "ABC")
    plan(api, "tea", "ABC")
    found = scan(api, "BAC", store="Oslo", shelf="Tea", planogram="tea")
    before, merged = seen(), ok(merge(api, "B", "A"))
    assert before[3] != "..."
    assert seen() == ("AAC", {"A": 2, "C": 1}, ["A", "A", "C"], "...")
    ok(undo(api, merged["change"]))
    assert seen() == before


@on_sqlite
def test_aliases_follow_a_second_merge_and_can_be_freed(api):
    for code in "abc":
        ok(api.put(f"/v1/skus/{code}", json={"name": code}), 201)
    ok(merge(api, "a", "b"))
    problem(merge(api, "a", "c"), 409, "sku_merged")
    assert ok(merge(api, "b", "c"))["aliases"] == ["a", "b"]
    assert ok(api.patch("/v1/skus/c", json={"sku": "a"}))["aliases"] == ["b", "c"]
    assert ok(api.patch("/v1/skus/a", json={"aliases": ["c"]}))["aliases"] == ["c"]
    ok(api.put("/v1/skus/b", json={"name": "Another"}), 201)


@on_sqlite
def test_a_merge_that_cannot_be_made_changes_nothing(api, monkeypatch):
    for code in "ab":
        ok(api.put(f"/v1/skus/{code}", json={"name": code, "barcodes": [code]}), 201)
    before = catalogue(api)
    problem(merge(api, "a", "a"), 422, "same_sku")
    problem(merge(api, "a", "z"), 404, "sku_not_found")
    monkeypatch.setattr(limits, "BARCODES", 1)
    problem(merge(api, "a", "b"), 409, "merge_too_large")
    assert catalogue(api) == before


@on_sqlite
def test_health_suggests_the_pairs_that_seem_one_product(api):
    bodies = {"0045": {"labels": {"a": "b"}}, "045": {}, "AB-1": {}, "ab- 1": {}, "tea": {"barcodes": ["036000291452"]}}
    for code, body in (bodies | {f"x{i}": {"barcodes": ["0"]} for i in range(5)}).items():
        ok(api.put(f"/v1/skus/{code}", json={"name": "Named"} | body), 201)
    api.register("0036000291452", packshot(0), name="0036000291452")
    api.register("milk", packshot(1), crop(1))
    api.register("melk", packshot(1))
    health = ok(api.get("/v1/catalogue/health"))
    assert {(each["from"]["sku"], each["into"]["sku"], *each["reasons"]) for each in health["merges"]} == {
        ("045", "0045", "similar_code"),
        ("ab- 1", "AB-1", "similar_code"),
        ("0036000291452", "tea", "same_barcode"),
        ("melk", "milk", "same_picture"),
    }
    ok(merge(api, "melk", "milk"))
    assert ok(api.get("/v1/catalogue/health"))["merge_count"] == 3
