"""Scans against planograms, through the API."""

import json

from PIL import ImageDraw

from tests.support.api import bearer, files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.pictures import encoded
from tests.support.scans import PACKS, WAIT, compliance, plan, scan, send, shelf, signs, stock, url


def test_faults_come_with_what_to_do_and_a_later_scan_shows_what_was_put_right(api):
    stock(api, "ABCDE")
    plan(api, "tea", "AAABB", "CCCDD")
    ok(api.put("/v1/shelves", json={"store": "Oslo Øst", "shelf": "Tea", "planogram": "tea"}), 201)
    phone = WAIT | bearer(api.new_key("lookup")["key"])
    first = scan(api, "A ABD", "CCCDEE", store="oslo  øst", shelf="TEA", headers=phone)
    assert (first["store"], first["shelf"], first["planogram"]) == ("Oslo Øst", "Tea", "tea")
    found = compliance(api, first, headers=phone)
    assert (signs(found), found["score"], len(found["extra"]), found["since"]) == (".E..W....W", 0.7, 1, None)
    assert {name: found["positions"][4][name] for name in ("row", "position", "sku", "item", "found")} == {
        "row": 1,
        "position": 5,
        "sku": "B",
        "item": first["items"][3]["id"],
        "found": "D",
    }
    assert [action["detail"] for action in found["actions"]] == [
        "Fill row 1, no. 2 with 1 x Name of A.",
        "Move 1 x Name of D from row 1, no. 5 to row 2, no. 5.",
        "Fill row 1, no. 5 with 1 x Name of B.",
        "Remove 2 x Name of E from row 2, no. 5.",
    ]
    x, y, width, height = found["actions"][0]["places"][0]["box"]
    assert (abs(x + width / 2 - 260) < 5, y, height) == (True, 30, 220)

    later = compliance(api, scan(api, "AAABB", "CCCD ", store="Oslo Øst", shelf="Tea"))
    assert (signs(later), later["since"]["scan"], later["since"]["fewer_extra"]) == (".........E", first["id"], 1)
    assert later["since"]["put_right"] == [{"row": 1, "sku": sku, "facings": 1} for sku in "AB"]

    ok(api.patch(url(first, 3), json={"sku": "B"}))
    assert signs(compliance(api, first)) == ".E.......W"
    problem(api.get(url(first) + "/compliance", headers=bearer(api.new_key("lookup")["key"])), 404, "scan_not_found")


def test_a_scan_keeps_its_version_of_the_planogram_whatever_is_changed_or_deleted(api):
    stock(api, "AB")
    plan(api, "tea", "AAB")
    found = scan(api, "AAB", planogram="tea")
    plan(api, "tea", "BBB")
    assert (signs(compliance(api, scan(api, "AAB", planogram="tea"))), signs(compliance(api, found))) == ("WW.", "...")
    ok(api.patch("/v1/skus/A", json={"sku": "Z"}))
    for gone in ("planograms/tea", "skus/B"):
        ok(api.delete(f"/v1/{gone}"), 204)
    kept = compliance(api, found)
    assert ([each["sku"] for each in kept["positions"]], signs(kept), kept["version"]) == (list("ZZB"), "...", 1)
    problem(send(api, "A", planogram="tea"), 404, "planogram_not_found")
    problem(api.get(url(scan(api, "A")) + "/compliance"), 404, "no_planogram")


@on_sqlite
def test_a_product_that_the_catalogue_lacks_is_unsure_until_it_is_registered(api):
    stock(api, "A")
    assert plan(api, "tea", "ABB")["unknown_skus"] == ["B"]
    found = scan(api, "ABB", planogram="tea")
    before = compliance(api, found)
    assert (signs(before), before["score"]) == (".??", 1)
    assert [action["detail"] for action in before["actions"]] == ["Check that row 1, no. 2 to 3 holds 2 x B."]
    ok(api.post(url(found, 1) + "/register", json={"sku": "B", "name": "New"}), 201)
    assert signs(compliance(api, found)) == "..."


@on_sqlite
def test_a_product_that_has_no_box_is_not_called_an_empty_position(api):
    stock(api, "AB")
    plan(api, "tea", "AAA", "BBB", "AAA")
    picture, boxes = shelf("AAA", "BBB", "AAA")
    form = {"planogram": "tea", "boxes": json.dumps(boxes[:3] + boxes[6:])}

    def states():
        return signs(
            compliance(api, ok(api.post("/v1/scans", data=form, files=files(encoded(picture)), headers=WAIT), 201))
        )

    assert states() == "...???..."
    ImageDraw.Draw(picture).rectangle((0, 280, picture.width, 540), (60, 60, 60))
    assert states() == "...EEE..."


@on_sqlite
def test_a_confirmed_scan_becomes_a_planogram_that_it_complies_with(api):
    stock(api, "ABC")
    picture, boxes = shelf("AAB E", "C")
    for layer in range(2):  # a stack of two flat packs
        picture.paste(PACKS["B"].resize((150, 105)), (185, 415 - 107 * layer))
        boxes.append([185, 415 - 107 * layer, 150, 105])

    def scanned(**form):
        form["boxes"] = json.dumps(boxes)
        found = ok(api.post("/v1/scans", data=form, files=files(encoded(picture)), headers=WAIT), 201)
        ok(api.patch(url(found) + "/items", json={"items": [each["id"] for each in found["items"][5:]], "sku": "B"}))
        return found

    found = scanned(store="Oslo", shelf="Tea")
    ok(api.patch(url(found, 3), json={"sku": None}))
    problem(api.post(url(found) + "/planogram", json={"name": "tea"}), 409, "scan_not_confirmed")
    ok(api.post(url(found) + "/confirm"))
    made = ok(api.post(url(found) + "/planogram", json={"name": "tea"}), 201)
    assert made["rows"] == [
        [{"sku": "A", "facings": 2}, {"sku": "B", "facings": 1}, {"sku": None, "facings": 1}],
        [{"sku": "C", "facings": 1}, {"sku": "B", "facings": 1, "stacked": 2}],
    ]
    assert len(made["notes"]) == 3
    checked = compliance(api, scanned(store="Oslo", shelf="Tea"))
    assert (signs(checked), checked["extra"], checked["actions"]) == ("......", [], [])
    plan(api, "taken", "A")
    problem(api.post(url(found) + "/planogram", json={"name": "taken"}), 409, "planogram_exists")
