import pytest

from skulens.core import limits
from tests.support.api import ok, problem

URL = "/v1/assortments/Tromsø/shelf 4"


@pytest.fixture(autouse=True)
def skus(api):
    for code in ("007", "a", "b"):
        ok(api.put(f"/v1/skus/{code}", json={"name": "x"}), 201)


def test_an_assortment_is_put_patched_listed_and_deleted(api):
    assert ok(api.put(URL, json={"skus": ["b", " a", "b"]}), 201)["skus"] == ["a", "b"]
    assert ok(api.patch(URL, json={"add": ["007", "a"], "remove": ["b"]}))["skus"] == ["007", "a"]
    assert ok(api.get("/v1/assortments")) == {"items": [{"name": "Tromsø/shelf 4", "sku_count": 2}], "next": None}
    assert ok(api.put(URL, json=ok(api.get(URL)) | {"skus": []}))["skus"] == []
    ok(api.delete(URL), 204)
    for response in (api.get(URL), api.patch(URL, json={}), api.delete(URL)):
        problem(response, 404, "assortment_not_found")
    assert api.codes() == ["007", "a", "b"]


def test_unknown_codes_are_named_and_nothing_changes(api):
    assert "'7', 'B'" in problem(api.put(URL, json={"skus": ["a", "7", "B"]}), 422, "unknown_skus")
    problem(api.get(URL), 404, "assortment_not_found")
    ok(api.put(URL, json={"skus": ["a"]}), 201)
    assert "'7'" in problem(api.patch(URL, json={"add": ["b"], "remove": ["7"]}), 422, "unknown_skus")
    assert "both" in problem(api.patch(URL, json={"add": ["b"], "remove": ["b"]}), 422, "invalid_request")
    assert ok(api.get(URL))["skus"] == ["a"]


def test_more_codes_than_one_statement_takes(api):
    response = api.put(URL, json={"skus": ["a", *map(str, range(70_000)), "b"]})
    assert "69,980 more" in problem(response, 422, "unknown_skus")


def test_their_size_and_number_are_limited(api, monkeypatch):
    monkeypatch.setattr(limits, "ASSORTMENT_SKUS", 1)
    monkeypatch.setattr(limits, "ASSORTMENTS", 1)
    ok(api.put(URL, json={"skus": ["a"]}), 201)
    problem(api.patch(URL, json={"add": ["b"]}), 409, "assortment_too_large")
    problem(api.put("/v1/assortments/other", json={"skus": []}), 409, "too_many_assortments")
