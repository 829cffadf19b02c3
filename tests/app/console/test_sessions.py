from datetime import timedelta

from sqlalchemy import select, update

from skulens.core import limits
from skulens.core.database import now
from skulens.keys.service import set_startup_key
from skulens.keys.tables import SessionRow
from tests.support.api import ADMIN_KEY, bearer, ok, problem


def sign_in(api, key, **headers):
    response = api.post("/console/session", headers=bearer(key) | headers)
    return response.headers["set-cookie"].lower(), {"X-CSRF-Token": ok(response)["csrf_token"]}


def test_a_session_has_its_keys_role_and_changes_nothing_without_its_token(api):
    key = api.new_key("operator")["key"]
    del api.headers["Authorization"]
    assert api.get("/console/session").json() is None
    problem(api.post("/console/session", headers=bearer("wrong")), 401, "invalid_key")
    _, earlier = sign_in(api, key)
    cookie, token = sign_in(api, key)
    assert ("httponly" in cookie, "samesite=strict" in cookie, "secure" in cookie, key in cookie) == (
        True,
        True,
        False,
        False,
    )
    assert ok(api.get("/console/session"))["csrf_token"] == token["X-CSRF-Token"]
    for wrong in ({}, earlier, {"X-CSRF-Token": "å".encode()}):
        problem(api.put("/v1/skus/1", json={"name": "x"}, headers=wrong), 403, "csrf_failed")
        problem(api.delete("/console/session", headers=wrong), 403, "csrf_failed")
    ok(api.put("/v1/skus/1", json={"name": "x"}, headers=token), 201)
    problem(api.get("/v1/keys"), 403, "forbidden")
    problem(api.get("/v1/skus", headers=bearer("wrong")), 401, "invalid_key")

    kept = dict(api.cookies)
    ok(api.delete("/console/session", headers=token), 204)
    api.cookies.update(kept)
    problem(api.get("/v1/skus"), 401, "missing_key")
    assert "secure" in sign_in(api, key, Origin="https://skulens.example")[0]


def test_a_session_ends_with_its_key_and_with_time(api, db, monkeypatch):
    new, admin = api.new_key("lookup"), {"Authorization": api.headers.pop("Authorization")}

    def grow_old():
        with db.write() as session:
            session.execute(update(SessionRow).values(created_at=now() - timedelta(hours=limits.SESSION_HOURS)))

    monkeypatch.setattr(limits, "SESSIONS_PER_KEY", 2)
    for key, end in [
        (new["key"], grow_old),
        (new["key"], lambda: api.delete(f"/v1/keys/{new['id']}", headers=admin)),
        (ADMIN_KEY, lambda: set_startup_key(db, secret="another")),
    ]:
        for _ in range(3):
            sign_in(api, key)
        ok(api.get("/v1/skus"))
        end()
        problem(api.get("/v1/skus"), 401, "missing_key")
    with db.read() as session:
        assert len(session.scalars(select(SessionRow)).all()) == 4
