from concurrent.futures import ThreadPoolExecutor

from skulens.core import limits
from skulens.scans.dataset import confirmed_photos, count_confirmed
from skulens.scans.recognition import Recogniser
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import linear_bundle
from tests.support.pictures import encoded
from tests.support.scans import PACKS, WAIT, reread, scan, shelf, skus, stock, url, warnings


def references(api, code):
    """Those that came of scans."""
    return [each for each in ok(api.get(f"/v1/skus/{code}"))["references"] if each["kind"] == "store"]


def test_counts_follow_each_correction(api, monkeypatch):
    stock(api, "ABCD")
    ok(api.put("/v1/assortments/all", json={"skus": list("ABCD")}), 201)
    boxes = shelf("AABC")[1]
    found = scan(api, "AABC", boxes=str(boxes[:3]), assortment="all")
    assert found["missing"] == ["C", "D"]
    assert scan(api, "AABC", boxes=str(boxes[:2] + boxes[3:]))["gaps"] == []  # a product with no box is no gap

    item = ok(api.patch(url(found, 2), json={"sku": "D"}))
    assert (item["name"], item["corrected"], item["status"], item["matches"][0]["sku"]) == (
        "Name of D",
        1,
        "match",
        "B",
    )
    assert ok(api.patch(url(found, 2), json={"box": [341, 31, 150, 220]}))["sku"] == "D"
    once = {"Idempotency-Key": "k"}
    added, again = (ok(api.post(url(found) + "/items", json={"box": boxes[3]}, headers=once), 201) for _ in range(2))
    assert (added["sku"], added["position"], added["corrected"], again) == ("C", 4, False, added)
    problem(api.post(url(found) + "/items", json={"box": boxes[0]}, headers=once), 422, "idempotency_key_reused")
    found = reread(api, found)
    assert (skus(found), found["missing"]) == ("AADC", ["B"])

    ok(api.delete(url(found, 2)), 204)
    assert ok(api.patch(url(found, 1), json={"box": boxes[2]}))["sku"] == "B"
    assert ok(api.patch(url(found, 3), json={"sku": None}))["status"] == "unknown"
    later = reread(api, found)
    assert (skus(later), later["unknown"], later["missing"], len(later["gaps"])) == ("AB?", 1, ["C", "D"], 1)

    problem(api.patch(url(found, 2), json={"sku": "A"}), 404, "item_not_found")
    problem(api.patch(url(found, 0), json={"sku": "a", "box": boxes[1]}), 404, "sku_not_found")
    problem(api.patch(url(found, 0), json={"box": [5000, 0, 9, 9]}), 422, "box_outside_image")
    problem(api.patch(url(found, 0), json={}), 422, "invalid_request")
    ids = [item["id"] for item in found["items"]]
    problem(api.patch(url(found) + "/items", json={"items": ids, "sku": "D"}), 404, "item_not_found")
    problem(api.patch(url(scan(api, "A")) + f"/items/{ids[0]}", json={"sku": "D"}), 404, "item_not_found")
    monkeypatch.setattr(limits, "SCAN_ITEMS", 3)
    problem(api.post(url(found) + "/items", json={"box": boxes[1]}), 409, "too_many_items")
    assert reread(api, found) == later


def test_registering_a_box_names_its_lookalikes_and_can_be_taken_back(api):
    phone = bearer(api.new_key("lookup")["key"])
    found = scan(api, "ABAA", headers=WAIT | phone)
    ids = [item["id"] for item in found["items"]]
    assert sorted(ok(api.get(url(found, 0) + "/lookalikes"))["items"][:2]) == ids[2:]
    ok(api.patch(url(found) + "/items", json={"items": ids[3:], "sku": None}))

    register = url(found, 0) + "/register"
    problem(api.post(register, json={"sku": "A", "name": "Tea"}, headers=phone), 403, "forbidden")
    problem(api.post(register, json={"sku": "A"}), 404, "sku_not_found")
    for _ in range(2):
        later = ok(api.post(register, json={"sku": "A", "name": "Tea"}), 201)
        assert (skus(later)[::2], skus(later)[3], warnings(later), len(references(api, "A"))) == ("AA", "?", [], 1)

    problem(api.patch(url(found, 0), json={"sku": None}, headers=phone), 403, "forbidden")
    later = ok(api.post(register, json={"sku": "Z", "name": "Coffee"}), 201)
    assert (skus(later)[::2], references(api, "A"), len(references(api, "Z"))) == ("ZZ", [], 1)
    ok(api.delete(url(found, 0)), 204)
    assert (skus(reread(api, found)), references(api, "Z")) == ("???", [])


@on_sqlite
def test_lookalikes_are_found_on_other_rows_too(api):
    found = scan(api, "AB", "CA")
    assert ok(api.get(url(found, 0) + "/lookalikes"))["items"] == [found["items"][3]["id"]]


@on_sqlite
def test_confirming_makes_a_reference_of_each_corrected_box(api):
    stock(api, "AB")
    found = scan(api, "CDE", "AAA")
    ids = [item["id"] for item in found["items"]]
    for sku, items in [("A", ids[:2]), ("B", ids[2:3]), (None, ids[3:4])]:
        ok(api.patch(url(found) + "/items", json={"items": items, "sku": sku}))
    assert skus(ok(api.post(url(found) + "/confirm"))) == "AAB?AA"
    assert [len(references(api, code)) for code in "AB"] == [2, 1]
    later = ok(api.patch(url(found) + "/items", json={"items": ids[:3], "sku": "B"}))
    assert (later["confirmed_at"], [len(references(api, code)) for code in "AB"]) == (None, [0, 1])
    assert api.lookup(encoded(PACKS["D"]))[0]["matches"][0]["score"] < 0.98


def test_confirming_teaches_each_correction_once_and_an_edit_withdraws_it(api, db):
    stock(api, "AB")
    ok(api.put("/v1/skus/C", json={"name": "No picture yet"}), 201)
    phone = bearer(api.new_key("lookup")["key"])
    found = scan(api, "ACCB", store="Oslo", shelf="Tea", headers=WAIT | phone)
    ok(api.patch(url(found, 1), json={"sku": "C"}, headers=phone))
    problem(api.post(url(found) + "/confirm", headers=phone), 403, "forbidden")
    assert references(api, "C") == []

    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda _: ok(api.post(url(found) + "/confirm")), range(3)))
    assert {(skus(each), each["confirmed_at"]) for each in results} == {("ACCB", results[0]["confirmed_at"])}
    (reference,) = references(api, "C")
    assert (reference["group"].startswith("scan "), references(api, "A")) == (True, [])
    with db.read() as session:
        (photo,) = confirmed_photos(session)
        assert (photo.group, photo.size, photo.boxes) == ("Oslo / Tea", (680, 290), shelf("ACCB")[1])
        assert (photo.skus, count_confirmed(session)) == (list("ACCB"), (1, 4))
    problem(api.delete(url(found), headers=phone), 403, "forbidden")

    ok(api.patch(url(found, 1), json={"box": [188, 33, 144, 214]}, headers=phone))
    with db.read() as session:
        assert (reread(api, found)["confirmed_at"], count_confirmed(session)) == (None, (0, 0))
    assert ok(api.post(url(found) + "/confirm"))["confirmed_at"]
    (moved,) = references(api, "C")
    assert (moved["sha256"] != reference["sha256"], moved["group"]) == (True, reference["group"])
    ok(api.delete(url(found)), 204)
    assert api.get(f"/v1/references/{moved['id']}/image").status_code == 200


@on_sqlite
def test_items_are_embedded_anew_once_the_encoder_has_changed(api, worker):
    found = scan(api, "ABA")
    model = worker.add_model(linear_bundle())
    worker.activate(model)
    assert ok(api.get(url(found, 0) + "/lookalikes"))["items"][0] == found["items"][2]["id"]
    later = ok(api.post(url(found, 0) + "/register", json={"sku": "A", "name": "Tea"}), 201)
    assert (later["model"], later["items"][2]["sku"], later["items"][2]["status"]) == (model, "A", "match")


def test_concurrent_corrections_lose_nothing(api):
    stock(api, "BD")
    boxes = shelf("AAAA", "CCBB")[1]
    found = scan(api, "AAAA", "CCBB", boxes=str(boxes[:3] + boxes[4:]))
    calls = [
        ("POST", url(found, 0) + "/register", {"sku": "A", "name": "Tea"}),
        ("POST", url(found, 3) + "/register", {"sku": "C", "name": "Coffee"}),
        ("POST", url(found) + "/items", {"box": boxes[3]}),
        ("PATCH", url(found, 1), {"sku": "D"}),
        ("PATCH", url(found, 1), {"box": [186, 31, 148, 218]}),
        ("DELETE", url(found, 6), None),
    ]
    with ThreadPoolExecutor(len(calls)) as threads:
        responses = list(threads.map(lambda call: api.request(call[0], call[1], json=call[2]), calls))
    later = reread(api, found)
    assert [response.status_code for response in responses] == [201, 201, 201, 200, 200, 204]
    assert (skus(later), later["items"][1]["box"]) == ("ADAACCB", [186, 31, 148, 218])


@on_sqlite
def test_a_box_that_was_recognised_just_before_a_registration_is_not_left_stale(api, monkeypatch):
    boxes = shelf("AA")[1]
    found, recognise_box = scan(api, "AA", boxes=str(boxes[:1])), Recogniser.recognise_box

    def then_register(*arguments):
        answer = recognise_box(*arguments)
        ok(api.post(url(found, 0) + "/register", json={"sku": "A", "name": "Tea"}), 201)
        return answer

    monkeypatch.setattr(Recogniser, "recognise_box", then_register)
    assert ok(api.post(url(found) + "/items", json={"box": boxes[1]}), 201)["sku"] == "A"
