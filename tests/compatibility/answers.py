"""Requests to a service, with its answers in a form that can be saved and compared."""

import hashlib

import pytest

from tests.support.api import bearer

_PROSE = {"note", "warning", "detail"}  # for people, so a release may reword them


def ask(api, request, folder):
    """Send a saved request, and return its status with its JSON, or with the checksum of any other body.

    A request has a `method` and a `url`, and may have a `key`, `headers`, a `form` and `images`, which lie in `folder`.
    """
    response = api.request(
        request["method"],
        request["url"],
        headers=request.get("headers", {}) | (bearer(request["key"]) if "key" in request else {}),
        data=request.get("form"),
        files=[("images", (name, (folder / name).read_bytes())) for name in request.get("images", [])],
    )
    if "json" in response.headers["content-type"]:
        return {"status": response.status_code, "json": response.json()}
    return {"status": response.status_code, "sha256": hashlib.sha256(response.content).hexdigest()}


def differences(old, new, place=""):
    """Yield a sentence for each value of `old` that `new` lacks or has changed. New fields are allowed."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in sorted(old.keys() - _PROSE):
            if name in new:
                yield from differences(old[name], new[name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for i, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{i}]")
    elif new != (pytest.approx(old, abs=2e-3) if isinstance(old, float) else old):  # processors round differently
        yield f"{place} was {old!r}, and is {new!r}"
