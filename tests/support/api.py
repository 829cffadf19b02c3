"""Short ways to call the API, in this process or over a socket."""

from urllib.parse import quote

import httpx
from fastapi.testclient import TestClient

ADMIN_KEY = "an-admin-key-for-the-tests"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def files(*images):
    return [("images", (f"{i}.jpg", image)) for i, image in enumerate(images)]


def sku_url(code):
    return "/v1/skus/" + quote(code, safe="")


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def problem(response, status, code):
    """Assert that the response is this RFC 9457 problem, and return its detail."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert (body["status"], body["code"]) == (status, code), body
    return body["detail"]


class Calls:
    def register(self, sku, *images, **form):
        data = {"sku": sku, "name": f"Name of {sku}"} | form
        return ok(self.post("/v1/references", data=data, files=files(*images)), 201)["references"]

    def lookup(self, *images, **form):
        return ok(self.post("/v1/lookup", data=form, files=files(*images)))["results"]

    def ranking(self, image, **form):
        return [match["sku"] for match in self.lookup(image, **form)[0]["matches"]]

    def best(self, image, **form):
        return next(iter(self.ranking(image, **form)), None)

    def codes(self, **parameters):
        return [item["sku"] for item in ok(self.get("/v1/skus", params=parameters))["items"]]

    def new_key(self, role):
        return ok(self.post("/v1/keys", json={"name": role, "role": role}), 201)


class InProcess(Calls, TestClient):
    pass


class OverSocket(Calls, httpx.Client):
    pass
