import pytest

from skulens.core import limits
from tests.support.api import ok, problem

JSON = {"Content-Type": "application/json"}


def test_unknown_routes_and_methods_are_problems(api):
    problem(api.get("/v1/nothing"), 404, "route_not_found")
    problem(api.get("/v1/lookup"), 405, "method_not_allowed")


@pytest.mark.parametrize("body", [b"{", b"\xff\xfe\xfd", b"[" * 100_000, b'{"name": "\\ud800"}', b""], ids=range(5))
def test_unreadable_json_is_422(api, body):
    problem(api.put("/v1/skus/a", content=body, headers=JSON), 422, "invalid_request")


def test_json_sent_as_a_form_says_which_header_is_missing(api):
    response = api.put("/v1/skus/a", content='{"name": "x"}', headers={"Content-Type": "text/plain"})
    assert "Content-Type: application/json" in problem(response, 422, "invalid_request")


@pytest.mark.parametrize("media_type", ["multipart/form-data", "multipart/form-data; boundary=x", "image/jpeg"])
def test_an_unreadable_form_is_422(api, media_type):
    problem(api.post("/v1/lookup", content=b"rubbish", headers={"Content-Type": media_type}), 422, "invalid_request")


def test_a_body_past_the_limit_is_413_with_or_without_a_declared_length(api):
    body = b" " * (limits.JSON_BYTES + 1)
    for content in (body, iter([body])):
        assert "16 MiB" in problem(api.put("/v1/skus/a", content=content, headers=JSON), 413, "request_too_large")
    assert ok(api.get("/v1/skus"))["items"] == []
