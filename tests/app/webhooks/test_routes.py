import pytest

from skulens.core import limits
from skulens.webhooks.events import EVENT_TYPES
from tests.support.api import bearer, ok, problem
from tests.support.receiver import reply

URL = "/v1/webhooks/webhook_1"


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_an_admin_creates_changes_and_deletes_a_webhook(api, monkeypatch):
    made = ok(api.post("/v1/webhooks", json={"url": "https://ERP.test/hook"}), 201)
    assert made.pop("secret").startswith("whsec_")
    assert (made["url"], made["events"], made["enabled"]) == ("https://erp.test/hook", list(EVENT_TYPES), True)
    assert ok(api.get("/v1/webhooks"))["items"] == [ok(api.get(URL))] == [made]

    changes = {"url": "https://erp.test/new", "events": ["job.failed"], "enabled": False}
    assert ok(api.patch(URL, json=changes | {"events": ["job.failed"] * 2})).items() >= changes.items()
    assert ok(api.patch(URL, json={"url": changes["url"]})) == made | changes | {"disabled_reason": "admin"}
    for action in ("test", "retry"):
        problem(api.post(f"{URL}/{action}"), 409, "webhook_disabled")

    operator = bearer(api.new_key("operator")["key"])
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method in methods if path.startswith("/v1/webhooks") else ():
            problem(api.request(method, path.format(id="webhook_1", delivery="d"), headers=operator), 403, "forbidden")

    for body in ({"url": "erp"}, {"url": None}, {"events": []}, {"events": ["webhook.test"]}, {"secret": "mine"}):
        assert problem(api.patch(URL, json=body), 422, "invalid_request").startswith(next(iter(body)))
    for method, path in [("POST", "/v1/webhooks"), ("PATCH", URL)]:
        problem(api.request(method, path, json={"url": "http://[::ffff:127.0.0.2]"}), 422, "address_not_allowed")
    assert "webhook_1" in problem(api.post("/v1/webhooks", json={"url": changes["url"]}), 409, "webhook_exists")
    monkeypatch.setattr(limits, "WEBHOOKS", 1)
    problem(api.post("/v1/webhooks", json={"url": "https://other.test"}), 409, "too_many_webhooks")

    ok(api.delete(URL), 204)
    problem(api.get(URL), 404, "webhook_not_found")


def test_deliveries_are_listed_retried_and_deleted(api, receiver, send):
    for path in ("/a", "/b"):
        ok(api.post("/v1/webhooks", json={"url": receiver.url + path, "events": ["scan.failed"]}), 201)
    first = ok(api.post(f"{URL}/test"), 202)
    (request,) = send()
    assert (request.event, request.headers["webhook-id"]) == (first["event"], first["message_id"])
    assert (request.event["type"], request.event["data"]) == ("webhook.test", {"id": "webhook_1"})
    receiver.answers["/a"] = reply(500, b"Out of stock")
    second = ok(api.post(f"{URL}/test"), 202)
    send()

    def listed(**query):
        return [each["id"] for each in ok(api.get(f"{URL}/deliveries", params=query))["items"]]

    assert (listed(), listed(state="delivered"), listed(about="scan_1")) == (
        [second["id"], first["id"]],
        [first["id"]],
        [],
    )
    (attempt,) = ok(api.get(f"{URL}/deliveries/{second['id']}"))["attempts"]
    assert (attempt["status"], attempt["error"]["code"], attempt["response"]) == (500, "refused", "Out of stock")
    problem(api.get(f"/v1/webhooks/webhook_2/deliveries/{first['id']}"), 404, "delivery_not_found")

    del receiver.answers["/a"]
    assert ok(api.post(f"{URL}/retry"), 202) == {"deliveries": 1}
    again = ok(api.post(f"{URL}/deliveries/{first['id']}/retry"), 202)
    assert (again["state"], again["delivered_at"], ok(api.get(URL))["pending"]) == ("pending", None, 2)
    assert [each.headers["webhook-id"] for each in send()] == [second["message_id"], first["message_id"]]
    ok(api.delete(f"{URL}/deliveries/{first['id']}"), 204)
    assert listed() == [second["id"]]
    ok(api.delete(URL), 204)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_an_old_secret_signs_too_until_its_overlap_ends(api, receiver, send):
    secrets = [ok(api.post("/v1/webhooks", json={"url": receiver.url}), 201)["secret"]]

    def signers(**later):
        ok(api.post(f"{URL}/test"), 202)
        (request,) = send(**later)
        return [request.is_signed_with(secret) for secret in secrets]

    secrets.append(ok(api.post(f"{URL}/secret"))["secret"])
    secrets.append(ok(api.post(f"{URL}/secret", json={"overlap_hours": 0}))["secret"])
    assert signers() == [False, False, True]
    secrets.append(ok(api.post(f"{URL}/secret"))["secret"])
    assert ok(api.get(URL))["old_secret_ends_at"]
    assert (signers(hours=23), signers(hours=1)) == ([False, False, True, True], [False, False, False, True])
    assert "whsec_" not in api.get("/v1/webhooks").text + api.get(f"{URL}/deliveries").text
