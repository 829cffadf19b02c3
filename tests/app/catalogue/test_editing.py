"""What keeps two editors apart, the list's filters, and filling and renaming assortments."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.history import undo
from tests.support.pictures import packshot


def test_of_editors_who_read_the_same_sku_only_one_writes(api):
    ok(api.put("/v1/skus/a", json={"name": "Tea"}, headers={"If-None-Match": "*"}), 201)
    read = {"If-Match": api.get("/v1/skus/a").headers["ETag"]}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda name: api.patch("/v1/skus/a", json={"name": name}, headers=read), "wxyz"))
    (winner,) = (each for each in answers if each.is_success)
    assert sorted(each.status_code for each in answers) == [200, 412, 412, 412]
    assert ok(api.get("/v1/skus/a"))["etag"] == winner.headers["ETag"]


@on_sqlite
def test_every_write_to_a_sku_honours_its_preconditions(api):
    stale = {"If-Match": ok(api.put("/v1/skus/a", json={"name": "Tea"}), 201)["etag"]}
    api.register("a", packshot(0))
    problem(api.put("/v1/skus/a", json={"name": "x"}, headers=stale), 412, "changed_since")
    problem(api.delete("/v1/skus/a", headers=stale), 412, "changed_since")
    problem(api.put("/v1/skus/a", json={"name": "x"}, headers={"If-None-Match": "*"}), 412, "exists_already")
    weakened = {"If-Match": "W/" + api.get("/v1/skus/a").headers["ETag"]}
    ok(api.delete("/v1/skus/a", headers=weakened), 204)
    assert "deleted" in problem(api.put("/v1/skus/a", json={"name": "x"}, headers=weakened), 412, "changed_since")


def test_skus_are_listed_by_label_and_by_whether_they_are_active(api):
    odd = {'a"b.c': "x: ø"}
    for code, body in {"1": {"labels": {"brand": "Nora"} | odd}, "2": {"labels": {"brand": "Nora"}}, "3": {}}.items():
        ok(api.put(f"/v1/skus/{code}", json={"name": code, "active": code != "2"} | body), 201)
    assert api.codes(label="brand:Nora") == ["1", "2"]
    assert api.codes(label="brand:Nora", active=False) == ["2"]
    assert api.codes(label=["brand:Nora", 'a"b.c:x: ø']) == ["1"]
    assert api.codes(label="brand:Nor") == []
    problem(api.get("/v1/skus", params={"label": "brand"}), 422, "invalid_request")


def test_an_assortment_is_filled_by_barcode_and_keeps_its_shelves_when_renamed(api):
    def on_shelf():
        return ok(api.get("/v1/shelves"))["items"][0]["assortment"]

    for code, barcode in {"a": "036000291452", "b": "4006381333931", "c": "4006381333931"}.items():
        ok(api.put(f"/v1/skus/{code}", json={"name": code, "barcodes": [barcode]}), 201)
    assert ok(api.put("/v1/assortments/north", json={"skus": ["0036000291452", "b"]}), 201)["skus"] == ["a", "b"]
    problem(api.patch("/v1/assortments/north", json={"add": ["4006381333931"]}), 422, "shared_barcode")
    assert api.put("/v1/shelves", json={"store": "Oslo", "shelf": "Tea", "assortment": "north"}).is_success
    ok(api.put("/v1/assortments/south", json={"skus": []}), 201)
    problem(api.patch("/v1/assortments/north", json={"name": "south"}), 409, "assortment_exists")
    renamed = ok(api.patch("/v1/assortments/north", json={"name": "nord", "remove": ["036000291452"]}))
    assert (renamed["name"], renamed["skus"], on_shelf()) == ("nord", ["b"], "nord")
    ok(api.delete("/v1/assortments/nord"), 204)
    assert on_shelf() is None
    ok(undo(api))
    assert on_shelf() == "nord"
