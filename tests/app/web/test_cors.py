import pytest

from skulens.core import limits
from skulens.core.problems import SetupError
from skulens.core.settings import read_settings
from skulens.server.app import create_app
from tests.support.api import ADMIN_KEY, InProcess, bearer, ok
from tests.support.databases import on_sqlite

APP = "https://app.example.com"
ALLOWED = "access-control-allow-origin"


@pytest.fixture
def page(settings):
    """A client that says that it is a page of an allowed origin. Its service loads no model."""
    app = create_app(settings.model_copy(update={"cors_origins": (APP,)}))
    yield InProcess(app, headers={"Origin": APP}, raise_server_exceptions=False)
    app.state.database.close()


def preflight(client, path, headers="authorization", origin=APP):
    asked = {"Origin": origin, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": headers}
    return client.options(path, headers=asked)


@on_sqlite
def test_no_origin_is_allowed_by_default(api):
    assert ALLOWED not in api.get("/v1/skus", headers={"Origin": APP}).headers
    assert ALLOWED not in preflight(api, "/v1/scans").headers


@on_sqlite
def test_a_preflight_needs_no_key_and_passes_only_for_a_named_origin(page):
    response = preflight(page, "/v1/scans", "authorization,content-type,idempotency-key,prefer")
    assert (response.status_code, response.headers[ALLOWED]) == (200, APP)
    for origin in ("https://app.example.com.example.org", "http://app.example.com", "null"):
        assert ALLOWED not in preflight(page, "/v1/scans", origin=origin).headers
        assert ALLOWED not in page.get("/v1/skus", headers=bearer(ADMIN_KEY) | {"Origin": origin}).headers


@on_sqlite
def test_a_page_can_read_every_error(page, monkeypatch):
    admin = bearer(ADMIN_KEY)
    key = ok(page.post("/v1/keys", json={"name": "a", "role": "lookup", "requests_per_minute": 1}, headers=admin), 201)
    monkeypatch.setattr("skulens.keys.service.list_keys", lambda *_, **__: 1 / 0)
    responses = [
        page.get("/v1/skus", headers=bearer(key["key"])),
        page.get("/v1/skus"),
        page.get("/v1/nothing"),
        page.put("/v1/skus/a", content=b" " * (limits.JSON_BYTES + 1), headers=admin),
        page.get("/v1/skus", headers=bearer(key["key"])),
        page.get("/v1/keys", headers=admin),
    ]
    assert [each.status_code for each in responses] == [200, 401, 404, 413, 429, 500]
    for response in responses:
        assert (response.headers[ALLOWED], response.headers["vary"]) == (APP, "Origin")
        exposed = set(response.headers["access-control-expose-headers"].split(", "))
        assert {"Retry-After", "Location", "Preference-Applied", "Skulens-Ignored-Parameters"} <= exposed


@on_sqlite
def test_the_consoles_session_is_of_no_use_to_another_origin(page):
    signed_in = page.post("/console/session", headers=bearer(ADMIN_KEY) | {"Origin": "http://testserver"})
    with_cookie = [page.get("/console/session"), page.get("/v1/keys")]
    assert ok(with_cookie[0])["csrf_token"] == ok(signed_in)["csrf_token"]
    assert (with_cookie[1].status_code, with_cookie[1].headers["vary"]) == (200, "Origin")
    page.cookies.clear()  # a browser sends none with a preflight
    for response in (*with_cookie, preflight(page, "/console/session")):
        assert ALLOWED not in response.headers
    assert preflight(page, "/v1/keys", "x-csrf-token").status_code == 400
    assert "access-control-allow-credentials" not in preflight(page, "/v1/keys").headers


def test_origins_are_read_as_browsers_write_them(monkeypatch):
    given = "HTTPS://App.example.com:443/, http://localhost:5173 capacitor://localhost,http://[::1]:80,"
    monkeypatch.setenv("SKULENS_CORS_ORIGINS", given)
    assert read_settings().cors_origins == (APP, "http://localhost:5173", "capacitor://localhost", "http://[::1]")


@pytest.mark.parametrize(
    "value",
    [
        "*",
        "null",
        "app.example.com",
        "https://*.example.com",
        f"{APP}/shop",
        f"{APP}:99999",
        f'["{APP}"]',
        "a://b " * 101,
    ],
    ids=range(8),
)
def test_a_bad_origin_stops_the_start(monkeypatch, value):
    monkeypatch.setenv("SKULENS_CORS_ORIGINS", value)
    with pytest.raises(SetupError, match=r"SKULENS_CORS_ORIGINS: (.* is not an origin, such as|names 101 origins)"):
        read_settings()
