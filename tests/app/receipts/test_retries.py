"""A POST that is repeated with its Idempotency-Key gets the first answer, and changes nothing."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from skulens.receipts.tables import ReceiptRow
from tests.support.api import bearer, files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.history import catalogue, changes
from tests.support.pictures import crop, packshot

ONCE = {"Idempotency-Key": "first"}


def feedback(api, sku, headers=None):
    return api.post("/v1/feedback", data={"sku": sku, "name": sku}, files={"image": crop(0)}, headers=headers)


def test_a_late_retry_of_feedback_leaves_the_correction_that_followed_it(api):
    first = ok(feedback(api, "a", ONCE), 201)
    ok(feedback(api, "b"), 201)
    before, retry = catalogue(api), feedback(api, "a", ONCE)
    assert (ok(retry, 201), retry.headers["Idempotent-Replayed"]) == (first, "true")
    assert (catalogue(api), api.best(crop(0))) == (before, "b")
    problem(feedback(api, "c", ONCE), 422, "idempotency_key_reused")
    ok(feedback(api, "c", ONCE | bearer(api.new_key("operator")["key"])), 201)  # another key's are its own


def test_copies_that_arrive_together_make_one_change(api):
    def add(_):
        return ok(
            api.post("/v1/references", data={"sku": "a", "name": "a"}, files=files(packshot(0)), headers=ONCE), 201
        )

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(add, range(4))
    assert (others, first["references"][0]["created"], len(changes(api))) == ([first] * 3, True, 1)


@on_sqlite
def test_a_refused_request_does_not_use_up_its_key(api):
    ok(api.put("/v1/skus/b", json={"name": "b"}), 201)
    body = {"from": "a", "into": "b"}
    problem(api.post("/v1/merges", json=body, headers=ONCE), 404, "sku_not_found")
    ok(api.put("/v1/skus/a", json={"name": "a"}), 201)
    merged = ok(api.post("/v1/merges", json=body, headers=ONCE))
    ok(api.post(f"/v1/changes/{merged['change']}/undo"))
    assert (ok(api.post("/v1/merges", json=body, headers=ONCE)), api.codes()) == (merged, ["a", "b"])


@on_sqlite
def test_a_new_keys_secret_is_given_again_but_is_not_in_the_database(api, db):

    first, second = (
        ok(api.post("/v1/keys", json={"name": "till", "role": "lookup"}, headers=ONCE), 201) for _ in range(2)
    )
    assert (first, [key["name"] for key in ok(api.get("/v1/keys"))["items"]].count("till")) == (second, 1)
    with db.read() as session:
        stored = session.scalar(select(ReceiptRow.body))
    assert first["key"].encode() not in stored
    with pytest.raises(zlib.error):
        zlib.decompress(stored)


@on_sqlite
def test_an_upload_is_whole_after_it_has_been_hashed_for_its_receipt(api):
    ok(api.put("/v1/skus/a", json={"name": "a"}), 201)
    form = {"data": {"name": "bay"}, "files": {"file": ("bay.csv", b"shelf,sku\n1,a\n")}, "headers": ONCE}
    assert [api.post("/v1/planograms", **form).json()["version"] for _ in range(2)] == [1, 1]


@on_sqlite
def test_every_post_that_stores_something_takes_the_header(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    takes = {
        path: [each["name"] for each in item["post"].get("parameters", [])]
        for path, item in paths.items()
        if "post" in item
    }
    assert {path for path, names in takes.items() if "Idempotency-Key" not in names} == {"/v1/lookup", "/v1/detect"}
