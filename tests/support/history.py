"""Short ways to read the catalogue whole, and to change it back."""

from tests.support.api import ok, sku_url


def catalogue(api):
    """All that the API says of the SKUs and the assortments, but for when they were last written."""
    skus = {code: ok(api.get(sku_url(code))) | {"updated_at": None, "etag": None} for code in api.codes()}
    names = [each["name"] for each in ok(api.get("/v1/assortments"))["items"]]
    return skus, {name: api.codes(assortment=name) for name in names}


def changes(api, **query):
    return ok(api.get("/v1/changes", params=query))["items"]


def last_change(api):
    return next((change["id"] for change in changes(api, limit=1)), None)


def undo(api, change=None):
    return api.post(f"/v1/changes/{change or last_change(api)}/undo")


def merge(api, source, into):
    return api.post("/v1/merges", json={"from": source, "into": into})


def differences(change):
    return [(each["field"], each["old"], each["new"]) for each in change["differences"]]
