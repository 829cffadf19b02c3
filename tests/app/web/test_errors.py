import pytest

from skulens.core import limits
from skulens.web.uploads import FILE_FIELDS
from tests.support.api import ok, problem
from tests.support.databases import on_sqlite

JSON = {"Content-Type": "application/json"}


def test_unknown_routes_and_methods_are_problems(api):
    problem(api.get("/v1/nothing"), 404, "route_not_found")
    problem(api.get("/v1/lookup"), 405, "method_not_allowed")
    assert api.post("/v1/skus/a/b").headers["allow"] == "DELETE, GET, PATCH, PUT"


@on_sqlite
def test_a_number_is_no_date_and_a_boolean_no_rate(api):
    assert "like 2026-01-31" in problem(api.get("/v1/reports/share?to=0"), 422, "invalid_request")
    key = {"name": "a", "role": "lookup", "crops_per_minute": True}
    assert "must be a number" in problem(api.post("/v1/keys", json=key), 422, "invalid_request")


@pytest.mark.parametrize("body", [b"{", b"\xff\xfe\xfd", b"[" * 100_000, b'{"name": "\\ud800"}', b""], ids=range(5))
@on_sqlite
def test_unreadable_json_is_422(api, body):
    problem(api.put("/v1/skus/a", content=body, headers=JSON), 422, "invalid_request")


def test_json_sent_as_a_form_says_which_header_is_missing(api):
    response = api.put("/v1/skus/a", content='{"name": "x"}', headers={"Content-Type": "text/plain"})
    assert "Content-Type: application/json" in problem(response, 422, "invalid_request")


@pytest.mark.parametrize("media_type", ["multipart/form-data", "multipart/form-data; boundary=x", "image/jpeg"])
@on_sqlite
def test_an_unreadable_form_is_422(api, media_type):
    problem(api.post("/v1/lookup", content=b"rubbish", headers={"Content-Type": media_type}), 422, "invalid_request")


def test_a_body_past_the_limit_is_413_with_or_without_a_declared_length(api):
    body = b" " * (limits.JSON_BYTES + 1)
    for content in (body, iter([body])):
        assert "16 MiB" in problem(api.put("/v1/skus/a", content=content, headers=JSON), 413, "request_too_large")
    assert ok(api.get("/v1/skus"))["items"] == []


FILE, TEXT = b'; name="images"; filename="a.jpg"', b'; name="boxes"'


def multipart(*parts, boundary=b"x"):
    """Each part is the options of its Content-Disposition, and its content."""
    body = b"".join(b"--%b\r\nContent-Disposition: form-data%b\r\n\r\n%b\r\n" % (boundary, *part) for part in parts)
    return body + b"--%b--\r\n" % boundary, f"multipart/form-data; boundary={boundary.decode()}"


FORMS = {
    "the most files": (*multipart(*[(FILE, b"a")] * 500), 422, "unsupported_image"),
    "too many files": (*multipart(*[(FILE, b"a")] * 501), 413, "too_many_images"),
    "a large file": (*multipart((TEXT, b""), (FILE, b"a" * 2**21)), 422, "unsupported_image"),
    "the most fields": (*multipart(*[(TEXT, b"a" * 2_000)] * 1_000), 422, "invalid_request"),
    "too many fields": (*multipart(*[(TEXT, b"a")] * 1_001), 413, "request_too_large"),
    "the longest field": (*multipart((TEXT, b"a" * 2**20)), 422, "invalid_request"),
    "too long a field": (*multipart((FILE, b"a"), (TEXT, b"a" * (2**20 + 1))), 413, "request_too_large"),
    "a part with no name": (*multipart((b"", b"a")), 422, "invalid_request"),
    "too long a boundary": (*multipart((FILE, b"a"), boundary=b"x" * 5_000), 422, "invalid_request"),
    "too many encoded fields": (b"k=1&" * 1_001, "application/x-www-form-urlencoded", 413, "request_too_large"),
    "too long an encoded field": (b"k=" + b"1" * 2**20, "application/x-www-form-urlencoded", 413, "request_too_large"),
}


@on_sqlite
@pytest.mark.parametrize(("body", "media_type", "status", "code"), FORMS.values(), ids=FORMS)
def test_each_limit_on_a_form_has_its_own_code(api, body, media_type, status, code):
    problem(api.post("/v1/lookup", content=body, headers={"Content-Type": media_type}), status, code)


@on_sqlite
def test_text_in_place_of_a_file_says_how_to_send_one(api):
    response = api.post("/v1/lookup", data={"images": "crop.jpg"})
    assert "images.0: must be a file, not text (with curl, write -F images=@FILE)." in problem(
        response, 422, "invalid_request"
    )
    schemas = ok(api.get("/openapi.json"))["components"]["schemas"].values()
    fields = [field for schema in schemas for field in schema.get("properties", {}).items()]
    assert {name for name, field in fields if field.get("items", field).get("format") == "binary"} == set(FILE_FIELDS)
