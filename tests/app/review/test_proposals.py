"""A field key proposes, and an operator decides."""

import pytest

from skulens.core import limits
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.history import catalogue, undo
from tests.support.pictures import crop, packshot
from tests.support.scans import WAIT, scan, stock, url


@pytest.fixture
def field(api):
    api.register("a", packshot(0))
    return bearer(api.new_key("field")["key"])


def propose(api, field, image, **form):
    return api.post("/v1/feedback", data=form, files={"image": ("photo.jpg", image)}, headers=field)


def proposals(api):
    return [each["proposal"] for each in ok(api.get("/v1/review/crops?proposed=true"))["items"]]


def test_feedback_from_the_field_waits_until_an_operator_accepts_it(api, field):
    ok(api.patch("/v1/review", json={"limit": 5}))
    before, _ = catalogue(api), api.lookup(crop(4))  # which waits too, and is no proposal
    ok(propose(api, field, crop(1), sku="a"), 202)
    answer = ok(propose(api, field, crop(1), sku="b", name="Milk"), 202)  # a second thought replaces the first
    assert (answer["references"], catalogue(api)) == ([], before)
    assert proposals(api) == [{"sku": "b", "name": "Milk", "is_new": True, "key": "field"}]

    body = {"crops": [answer["review"]]}
    first, second = (ok(api.post("/v1/review/resolve", json=body), 201) for _ in range(2))
    assert second == {"references": [first["references"][0] | {"created": False}], "change": None}
    assert (api.best(crop(1)), proposals(api)) == ("b", [])
    problem(api.post("/v1/review/resolve", json=body | {"sku": "a"}), 409, "crop_resolved")
    ok(undo(api, first["change"]))
    assert (catalogue(api), len(proposals(api))) == (before, 1)


@on_sqlite
def test_a_proposal_needs_a_sku_or_a_name_and_room_in_the_queue(api, field, monkeypatch):
    problem(propose(api, field, crop(1), sku="b"), 404, "sku_not_found")
    monkeypatch.setattr(limits, "PROPOSALS", 1)
    ok(propose(api, field, crop(1), sku="a"), 202)
    problem(propose(api, field, crop(2), sku="a"), 409, "too_many_proposals")


@on_sqlite
def test_a_new_product_on_a_field_keys_scan_is_a_proposal(api, field):
    stock(api, "A")
    found = scan(api, "AE", headers=WAIT | field)
    ok(api.post(url(found, 1) + "/register", json={"sku": "E", "name": "Eggs"}, headers=field), 202)
    assert (api.codes(), [each["name"] for each in proposals(api)]) == (["A", "a"], ["Eggs"])
