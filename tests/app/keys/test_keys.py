import re

import pytest
from sqlalchemy import update

from skulens.core import limits
from skulens.core.database import now
from skulens.keys.tables import KeyRow
from tests.support.api import ADMIN_KEY, bearer, ok, problem
from tests.support.databases import on_sqlite

ROLES = ["lookup", "field", "operator", "admin"]


def least_role(method, path):
    if path.startswith(("/v1/keys", "/v1/datasets", "/v1/models", "/v1/weights", "/v1/webhooks")):
        return "admin"
    if (method, path) == ("post", "/v1/jobs"):
        return "admin"
    if path.startswith(("/v1/jobs", "/v1/review", "/v1/calibration", "/v1/catalogue/health", "/v1/reports")):
        return "operator"
    if path.startswith(("/v1/changes", "/v1/pictures")):
        return "operator"
    if path.endswith(("/feedback", "/register")):
        return "field"
    if path.startswith("/v1/scans"):
        return "operator" if path.endswith(("/confirm", "/planogram")) else "lookup"
    return "lookup" if method == "get" or path in ("/v1/lookup", "/v1/detect") else "operator"


@on_sqlite
def test_every_route_under_v1_needs_a_key_of_its_role(api):
    keys = {role: api.new_key(role)["key"] for role in ROLES}
    del api.headers["Authorization"]
    paths = ok(api.get("/openapi.json"))["paths"]
    assert {path for path in paths if not path.startswith("/v1/")} == {"/healthz", "/readyz", "/metrics"}
    for path, method in [(each, verb) for each in paths if each.startswith("/v1/") for verb in paths[each]]:
        url = re.sub("{.*?}", "x", path)
        problem(api.request(method, url), 401, "missing_key")
        problem(api.request(method, url, headers=bearer("wrong")), 401, "invalid_key")
        allowed = [role for role in ROLES if api.request(method, url, headers=bearer(keys[role])).status_code != 403]
        assert allowed == ROLES[ROLES.index(least_role(method, path)) :], (method, path)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer ", "Basic YTpi", ADMIN_KEY, "Bearer nøkkel".encode()])
@on_sqlite
def test_a_malformed_header_is_401(api, header):
    response = api.get("/v1/skus", headers={"Authorization": header})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


def test_a_revoked_key_stops_at_once(api):
    new = api.new_key("lookup")
    ok(api.get("/v1/skus", headers=bearer(new["key"])))
    ok(api.delete(f"/v1/keys/{new['id']}"), 204)
    problem(api.get("/v1/skus", headers=bearer(new["key"])), 401, "invalid_key")
    assert [bool(key["revoked_at"]) for key in ok(api.get("/v1/keys"))["items"]] == [False, True]
    problem(api.delete("/v1/keys/key_99"), 404, "key_not_found")


def test_a_key_stops_when_it_expires_and_can_be_extended(api, db):
    problem(
        api.post("/v1/keys", json={"name": "rep", "role": "field", "expires_at": "2020-01-01"}), 422, "invalid_request"
    )
    made = ok(api.post("/v1/keys", json={"name": "rep", "role": "field", "expires_at": "2999-01-31"}), 201)
    assert made["expires_at"] == "2999-01-31T23:59:59.999999Z"
    ok(api.get("/v1/skus", headers=bearer(made["key"])))
    with db.write() as session:
        session.execute(update(KeyRow).where(KeyRow.name == "rep").values(expires_at=now()))
    assert "expired" in problem(api.get("/v1/skus", headers=bearer(made["key"])), 401, "invalid_key")
    ok(api.patch(f"/v1/keys/{made['id']}", json={"expires_at": None}))
    ok(api.get("/v1/skus", headers=bearer(made["key"])))


@on_sqlite
def test_secrets_are_neither_stored_nor_listed(api, settings):
    secret = api.new_key("admin")["key"]
    stored = b"".join(file.read_bytes() for file in settings.data_dir.glob("skulens.db*"))
    assert b"start-up admin" in stored
    for text in (secret, ADMIN_KEY):
        assert text.encode() not in stored + api.get("/v1/keys").content


def test_the_startup_key_cannot_lock_the_admin_out(api):
    (startup,) = ok(api.get("/v1/keys"))["items"]
    assert "SKULENS_ADMIN_KEY" in problem(api.delete(f"/v1/keys/{startup['id']}"), 409, "startup_key")


def test_the_number_of_keys_is_limited(api, monkeypatch):
    monkeypatch.setattr(limits, "KEYS", 1)
    problem(api.post("/v1/keys", json={"name": "x", "role": "lookup"}), 409, "too_many_keys")
