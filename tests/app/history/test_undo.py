"""History, and undoing one change or a whole import."""

import csv
import io
from datetime import timedelta

import pytest

from skulens.core import limits
from skulens.core.database import now
from skulens.server.upkeep import Upkeep
from skulens.storage import open_store, picture_name
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.history import catalogue, changes, differences, last_change, undo
from tests.support.imports import send
from tests.support.jobs import linear_bundle
from tests.support.pictures import crop, packshot

SHEET = "sku,name,barcode,brand,assortment,image\na,Wrong,4006381333931,Nora,north,\njunk,Junk,,,north,junk.png\n"
BAD_IMPORT = {"skus.csv": SHEET, "junk.png": packshot(2)}


@pytest.fixture
def shop(api):
    api.register("a", packshot(0), name="Tea")
    api.register("b", packshot(1), name="Milk")
    ok(api.put("/v1/assortments/north", json={"skus": ["b"]}), 201)
    return api


def test_a_change_says_who_changed_what_from_what(shop):
    operator = bearer(shop.new_key("operator")["key"])
    for code in "aA":  # the second changes nothing
        ok(shop.patch(f"/v1/skus/{code}", json={"sku": "A", "labels": {"brand": "Nora"}}, headers=operator))
    (change,) = changes(shop, key="operator")
    assert [change[name] for name in ("action", "sku", "job")] == ["sku.changed", "A", None]
    assert [(side["sku"], side["labels"]) for side in (change["before"], change["after"])] == [
        ("a", {}),
        ("A", {"brand": "Nora"}),
    ]
    assert differences(change) == [("code", "a", "A"), ("label brand", None, "Nora")]
    assert [each["action"] for each in changes(shop, sku="A")] == ["sku.changed", "sku.created"]
    assert [each["action"] for each in changes(shop, sku="b")] == ["assortment.created", "sku.created"]
    problem(shop.get("/v1/changes", headers=bearer(shop.new_key("field")["key"])), 403, "forbidden")
    problem(undo(shop, "chg_99"), 404, "change_not_found")


def test_a_deleted_sku_comes_back_whole_even_under_another_model(shop, worker):
    before = catalogue(shop)
    ok(shop.delete("/v1/skus/b"), 204)
    (deletion, *_), sha256 = changes(shop, sku="b"), before[0]["b"]["references"][0]["sha256"]
    assert (deletion["after"], deletion["before"]["assortments"]) == (None, ["north"])
    assert shop.get(f"/v1/pictures/{sha256}/thumbnail").headers["content-type"] == "image/jpeg"
    worker.activate(worker.add_model(linear_bundle()))

    restored = ok(undo(shop, deletion["id"]))
    assert (restored["undoes"], catalogue(shop), shop.best(packshot(1), assortment="north")) == (
        deletion["id"],
        before,
        "b",
    )
    assert restored["id"] in problem(undo(shop, deletion["id"]), 409, "nothing_to_undo")
    ok(undo(shop, restored["id"]))
    assert (shop.codes(), ok(shop.get(f"/v1/changes/{deletion['id']}"))["undone_by"]) == (["a"], None)


@on_sqlite
def test_an_undo_leaves_later_changes_to_other_fields_and_overwrites_none(shop):
    ok(shop.patch("/v1/skus/a", json={"name": "Green tea", "barcodes": ["1"]}))
    first = last_change(shop)
    ok(shop.patch("/v1/skus/a", json={"barcodes": ["1", "2"], "labels": {"size": "20"}}))
    for name in ("Black tea", "Green tea"):  # the same value again, but someone else's decision
        ok(shop.patch("/v1/skus/a", json={"name": name}))
    before, later = catalogue(shop), [each["id"] for each in changes(shop, limit=2)]
    assert f"name changed since, by {changes(shop)[0]['key']} in {later[0]}" in problem(
        undo(shop, first), 409, "changed_since"
    )
    assert catalogue(shop) == before
    for change in [*later, first]:
        ok(undo(shop, change))
    found = ok(shop.get("/v1/skus/a"))
    assert (found["name"], found["barcodes"], found["labels"]) == ("Tea", ["2"], {"size": "20"})


@on_sqlite
def test_an_undo_takes_nothing_that_was_built_on_it_and_no_code_that_is_in_use(shop):
    assert "given assortments since" in problem(undo(shop, changes(shop, sku="b")[-1]["id"]), 409, "changed_since")
    ok(shop.delete("/v1/skus/a"), 204)
    deletion = last_change(shop)
    shop.register("a", packshot(3), name="Another")
    assert "another SKU has it now" in problem(undo(shop, deletion), 409, "changed_since")


@on_sqlite
def test_a_picture_that_was_moved_and_moved_back_is_no_obstacle(shop):
    (added,) = shop.register("a", crop(0))
    addition = last_change(shop)
    ok(shop.patch(f"/v1/references/{added['id']}", json={"sku": "b"}), 204)
    problem(undo(shop, addition), 409, "changed_since")
    ok(undo(shop))
    ok(undo(shop, addition))


@on_sqlite
def test_a_lost_picture_stops_an_undo_before_it_writes(shop, settings):
    sha256 = ok(shop.get("/v1/skus/a"))["references"][0]["sha256"]
    ok(shop.delete("/v1/skus/a"), 204)
    open_store(settings).delete(picture_name(sha256))
    problem(undo(shop), 404, "file_lost")
    assert shop.codes() == ["b"]


def test_a_dry_run_lists_the_changes_that_the_import_then_makes_and_an_undo_removes(shop, worker):
    before, dry = catalogue(shop), worker.run(send(shop, BAD_IMPORT, dry_run=True))
    listed = [(change["action"], set(differences(change))) for change in dry["result"]["changes"]]
    assert listed[:2] == [
        ("sku.changed", {("name", "Tea", "Wrong"), ("barcodes", None, "4006381333931"), ("label brand", None, "Nora")}),
        ("assortment.changed", {("SKU", None, "a"), ("SKU", None, "junk")}),
    ]
    table = list(csv.reader(io.StringIO(shop.get(f"/v1/jobs/{dry['id']}/changes").content.decode("utf-8-sig"))))
    assert (table[1], len(table)) == (["a", "", "sku.changed", "name", "Tea", "Wrong"], 8)
    assert catalogue(shop) == before
    problem(shop.post(f"/v1/imports/{dry['id']}/undo"), 409, "nothing_to_undo")

    job = worker.run(send(shop, BAD_IMPORT))
    assert [(change["action"], set(differences(change))) for change in job["result"]["changes"]] == listed
    assert {change["id"] for change in changes(shop, job=job["id"])} == {c["id"] for c in job["result"]["changes"]}
    after = catalogue(shop)

    ok(shop.delete(f"/v1/jobs/{job['id']}"), 204)  # history outlives the job
    undoing = worker.run(shop.post(f"/v1/imports/{job['id']}/undo"))
    assert (undoing["result"]["kept"], catalogue(shop), shop.best(packshot(2)) != "junk") == ([], before, True)
    assert worker.result(shop.post(f"/v1/imports/{job['id']}/undo"))["change_count"] == 0
    worker.result(shop.post(f"/v1/imports/{undoing['id']}/undo"))
    assert (catalogue(shop), shop.best(packshot(2))) == (after, "junk")


@on_sqlite
def test_what_was_changed_after_an_import_stays_and_is_listed(shop, worker):
    job = worker.run(send(shop, BAD_IMPORT))
    ok(shop.patch("/v1/skus/a", json={"name": "Right"}))
    shop.register("junk", crop(2))
    kept = worker.result(shop.post(f"/v1/imports/{job['id']}/undo"))["kept"]
    assert {each["sku"]: each["detail"].split(" since")[0] for each in kept} == {
        "a": "The SKU 'a' has had its name changed",
        "junk": "The SKU 'junk' has been given pictures",
    }
    found = ok(shop.get("/v1/skus/a"))
    assert (found["name"], found["barcodes"], found["labels"]) == ("Right", [], {})
    assert shop.codes(assortment="north") == ["b"]


@on_sqlite
def test_an_import_that_has_not_ended_cannot_be_undone(api):
    job = ok(send(api, BAD_IMPORT), 202)["id"]
    problem(api.post(f"/v1/imports/{job}/undo"), 409, "job_under_way")
    problem(api.post("/v1/imports/job_99/undo"), 404, "job_not_found")


@on_sqlite
def test_a_large_change_is_shown_in_part_and_undone_whole(shop, monkeypatch):
    monkeypatch.setattr(limits, "LISTED_ROWS", 1)
    ok(shop.put("/v1/assortments/south", json={"skus": ["a", "b"]}), 201)
    assert (differences(changes(shop)[0]), changes(shop)[0]["omitted"]) == ([("name", None, "south")], 2)
    ok(undo(shop))
    problem(shop.get("/v1/assortments/south"), 404, "assortment_not_found")


def test_history_expires(shop, db):
    first = last_change(shop)
    Upkeep(db).tick(now() + timedelta(days=89))
    assert last_change(shop) == first
    Upkeep(db).tick(now() + timedelta(days=91))
    assert (changes(shop), shop.codes()) == ([], ["a", "b"])
    ok(shop.delete("/v1/skus/a"), 204)
    assert int(last_change(shop)[4:]) > int(first[4:])
