from urllib.parse import unquote

from tests.support.api import files, ok, problem
from tests.support.databases import on_sqlite

HEADER = "Skulens-Ignored-Parameters"


@on_sqlite
def test_an_unknown_parameter_is_named_and_changes_nothing_else(api):
    ok(api.put("/v1/skus/a", json={"name": "A"}), 201)
    response = api.get("/v1/skus?lable=x&limit=5&lable=y&Q")
    assert (len(ok(response)["items"]), response.headers[HEADER]) == (1, "lable,Q")
    for url, ignored in {
        "/v1/skus?q=a&limit=1&=&": None,
        "/v1/scans?from=2026-01-01&start=2026-01-01": "start",
        "/v1/skus/a?sku=b": "sku",
        "/v1/jobs/job_1?Prefer=wait&wait=5": "Prefer,wait",
        "/healthz?a=1": "a",
        "/v1/nothing?a=1": None,
        "/v1/lookup?a=1": None,
    }.items():
        assert api.get(url).headers.get(HEADER) == ignored, url

    refused = api.post("/v1/lookup?k=3", data={"asortment": "a"}, files=files(b"a"))
    assert "asortment" in problem(refused, 422, "invalid_request")
    assert refused.headers[HEADER] == "k"


@on_sqlite
def test_names_stay_text_and_the_header_is_bounded(api):
    names = ["a,b", "x\r\nSet-Cookie: a=b", "blåbær 数", "%41", "<b>"]
    response = api.get("/v1/skus", params=dict.fromkeys(names, "1"))
    assert [unquote(name) for name in response.headers[HEADER].split(",")] == names
    assert api.get("/v1/skus?%ff=1").headers[HEADER] == "%EF%BF%BD"
    response = api.get("/v1/skus", params={f"{i:02}{'数' * 30}": "1" for i in range(40)})
    assert [unquote(name) for name in response.headers[HEADER].split(",")] == [f"{i:02}{'数' * 20}" for i in range(10)]
