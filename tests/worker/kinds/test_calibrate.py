import json
import re
import threading
from datetime import timedelta

import pytest
from PIL import Image
from sqlalchemy import delete, select, update

from skulens.calibration.service import store_calibration
from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.tables import AppearanceRow
from skulens.core.database import count_rows, now
from skulens.jobs.claims import claim_next
from skulens.recognition import live
from skulens.server import upkeep
from skulens.server.app import create_app
from skulens.server.upkeep import Upkeep, _is_due
from skulens_worker.runtime.attempt import attempt
from tests.support.api import ADMIN_KEY, InProcess, bearer, files, ok, problem, sku_url
from tests.support.databases import mostly_on_sqlite, on_sqlite
from tests.support.jobs import linear_bundle, photos, png, upload
from tests.support.pictures import encoded
from tests.support.scans import WAIT
from tests.support.service import wait_for
from tests.support.squares import picture

SKUS = "abcdefghijkl"


@pytest.fixture(autouse=True)
def few_simulated(monkeypatch):
    """Simulated strangers and newcomers take most of a fit's time, and `test_fit.py` tests what they are for."""
    monkeypatch.setattr("skulens.recognition.cross_validation._MAX_SIMULATED", 40)


@pytest.fixture
def model(api, worker):
    worker.activate(model := worker.add_model(linear_bundle(dimension=96)))
    return model


@pytest.fixture
def stocked(api, model):
    for sku in SKUS:
        api.register(sku, *(png(sku, view) for view in range(8)), kind="store")
    return api


def calibrate(api):
    return api.post("/v1/jobs", json={"kind": "calibrate"})


def look(api, sku="a", view=20):
    return ok(api.post("/v1/lookup", files=files(png(sku, view))))


def test_a_small_catalogue_gets_the_defaults_and_says_so(api, worker):
    assert worker.result(calibrate(api))["level"] == "defaults"
    api.register("a", png("a", 0))
    assert (worker.result(calibrate(api))["top1"], look(api)["calibrated"]) == (None, False)
    found = ok(api.get("/v1/calibration"))
    assert ("too small to fit" in found["note"], found["coverage"], found["threshold"]) == (True, [], 0.9)


@mostly_on_sqlite
def test_every_process_takes_up_a_fit_and_a_new_sku_does_not_wait_for_one(stocked, worker, settings):
    with InProcess(create_app(settings), headers=bearer(ADMIN_KEY)) as other:
        before = look(other)
        result = worker.result(calibrate(stocked))
        assert (result["level"], result["trials"], before["calibrated"]) == ("fitted", 96, False)
        assert look(other) == look(stocked) != before
        assert (look(other)["calibrated"], ok(other.get("/v1/calibration"))["up_to_date"]) == (True, True)
        stocked.register("new", png("new", 0))
        assert (other.best(png("new", 1)), ok(other.get("/v1/calibration"))["up_to_date"]) == ("new", False)
    for sku in [*SKUS[1:], "new"]:
        ok(stocked.delete(sku_url(sku)), 204)
    assert look(stocked, view=0)["results"][0]["status"] == "match"


@on_sqlite
def test_a_higher_precision_holds_at_once_and_costs_coverage(stocked, worker):
    worker.result(calibrate(stocked))
    crops, matched = [png(sku, view) for sku in SKUS for view in (20, 21)], []
    for precision in (0.8, 0.999):
        found = ok(stocked.patch("/v1/calibration", json={"precision": precision}))
        results = stocked.lookup(*crops)
        assert all(r["matches"][0]["confidence"] >= found["threshold"] for r in results if r["status"] == "match")
        matched.append(sum(r["status"] == "match" for r in results))
    costs = [row["known_matched"] for row in found["coverage"]]
    assert (matched[0] > matched[1], costs[0] > 0.5, costs) == (True, True, sorted(costs, reverse=True))
    assert re.match(r"At a precision of 99.9%, only 0% .* At [89]\d%, \d+% would", found["warning"])
    assert ok(stocked.get("/v1/catalogue/health"))["warning"] == found["warning"]
    assert ok(stocked.patch("/v1/calibration", json={"precision": 0.8}))["warning"] is None
    for body in ({"precision": 95}, {"precision": None}, {"automatic": None}, {"store_photos": "catalogue"}):
        problem(stocked.patch("/v1/calibration", json=body), 422, "invalid_request")


def test_a_model_goes_live_with_its_own_fit_and_takes_it_along_when_deleted(stocked, worker, model, db):
    worker.result(calibrate(stocked))
    before = look(stocked)
    worker.activate(other := worker.add_model(linear_bundle(1, dimension=16)))
    assert [look(stocked)[field] for field in ("model", "calibrated")] == [other, True]
    worker.activate(model)
    assert look(stocked) == before
    with db.read() as session:
        late = session.get(CalibrationRow, other)
    ok(stocked.delete(f"/v1/models/{other}"), 204)
    with db.write() as session:
        store_calibration(session, CalibrationRow(model=other, version=late.version))
        store_calibration(session, CalibrationRow(model=model, version=0, level="defaults"))
        assert session.get(CalibrationRow, other) is None
    assert look(stocked) == before


@on_sqlite
def test_lookups_go_on_with_the_last_fit_while_a_large_index_is_rebuilt(stocked, worker, monkeypatch):
    look(stocked)
    go_on, loaded = threading.Event(), live._loaded
    monkeypatch.setattr(live, "_PATIENCE", 0)
    monkeypatch.setattr(live, "_loaded", lambda replica: go_on.wait(60) and loaded(replica))
    worker.result(calibrate(stocked))
    stocked.register("new", png("new", 0))
    meanwhile = look(stocked, "new", 0)
    go_on.set()
    assert (meanwhile["calibrated"], meanwhile["results"][0]["matches"][0]["sku"]) == (False, "new")
    assert wait_for(lambda: look(stocked)["calibrated"], 30)


def test_health_names_what_to_put_right_and_drops_it_once_it_is(stocked, worker):
    (stray,) = stocked.register("a", png("b", 30))
    stocked.register("thin", png("thin", 0), kind="packshot")
    ok(stocked.put(sku_url("empty"), json={"name": "Empty"}), 201)
    worker.result(calibrate(stocked))
    found = ok(stocked.get("/v1/catalogue/health"))
    assert (stray["id"], "a", "b") in [(r["reference"], r["sku"], r["looks_like"]["sku"]) for r in found["mislabelled"]]
    assert [(s["sku"], s["reason"]) for s in found["need_photos"]] == [
        ("empty", "no_pictures"),
        ("thin", "packshots_only"),
    ]
    ok(stocked.patch(f"/v1/references/{stray['id']}", json={"confirmed": True}), 204)
    assert ok(stocked.get("/v1/catalogue/health"))["mislabelled"] == []
    ok(stocked.patch(f"/v1/references/{stray['id']}", json={"sku": "b"}), 204)
    assert not any(each["confirmed"] for each in ok(stocked.get("/v1/skus/b"))["references"])
    ok(stocked.delete(sku_url("thin")), 204)
    found = ok(stocked.get("/v1/catalogue/health"))
    assert (found["mislabelled"], found["need_photos_count"], found["top1"] > 0.9) == ([], 1, True)


@pytest.mark.parametrize("source", ["dataset", "review"])
@mostly_on_sqlite
def test_packshots_are_centred_on_unlabelled_photos_that_may_then_go(api, worker, model, source):
    for sku in SKUS:
        api.register(sku, png(sku, 0), kind="packshot")
    worker.result(calibrate(api))
    loose = {name.replace("/", ""): content for name, content in photos("mnopqr").items()}
    if source == "dataset":
        problem(api.patch("/v1/calibration", json={"store_photos": "loose"}), 404, "dataset_not_found")
        worker.add_dataset("loose", loose | {"notes.txt": b"hello"})
        assert not ok(api.patch("/v1/calibration", json={"store_photos": "loose"}))["up_to_date"]
    else:
        ok(api.patch("/v1/calibration", json={"precision": 0.999}))
        ok(api.patch("/v1/review", json={"limit": 100}))
        before = look(api, "a", 0)
        kept = [result["review"] for result in api.lookup(*loose.values())]
        assert look(api, "a", 0) == before
    assert worker.result(calibrate(api))["level"] == "centred"
    worker.activate(worker.add_model(linear_bundle(1)))
    assert ok(api.get("/v1/calibration"))["level"] == "centred"
    ok(
        api.delete("/v1/datasets/loose")
        if source == "dataset"
        else api.post("/v1/review/dismiss", json={"crops": kept}),
        204,
    )
    assert (worker.result(calibrate(api))["level"], api.best(png("c", 1))) == ("centred", "c")
    if source == "dataset":
        assert not ok(api.patch("/v1/calibration", json={"store_photos": None}))["up_to_date"]
        assert worker.result(calibrate(api))["level"] == "defaults"


@mostly_on_sqlite
def test_a_refit_is_asked_for_once_changes_have_settled_and_leaves_one_job(stocked, db, settings):
    upkeeps, time = [Upkeep(db), Upkeep(db)], now()

    def after(**wait):
        nonlocal time
        time += timedelta(**wait)
        for each in upkeeps:
            each.tick(time)
        return [job["state"] for job in ok(stocked.get("/v1/jobs"))["items"] if job["kind"] == "calibrate"]

    assert [after(seconds=0), after(seconds=30), after(seconds=31), after(hours=1)] == [[], [], ["queued"], ["queued"]]
    attempt(claim_next(db, "cpu"), settings)
    assert [after(hours=1), after(hours=1), look(stocked)["calibrated"]] == [["succeeded"], ["succeeded"], True]
    ok(stocked.patch("/v1/calibration", json={"automatic": False}))
    stocked.register("new", png("new", 0))
    assert after(hours=1) == after(hours=1) == ["succeeded"]
    ok(stocked.patch("/v1/calibration", json={"automatic": True}))
    assert [after(hours=1), after(hours=1)] == [["succeeded"], ["queued"]]


@mostly_on_sqlite
def test_a_fit_makes_the_appearances_that_an_earlier_release_left_out(stocked, worker, db):
    worker.result(calibrate(stocked))
    before = look(stocked)
    with db.write() as session:
        session.execute(delete(AppearanceRow))
        session.execute(update(CalibrationRow).values(last_item=None))
        assert _is_due(session)
    worker.result(calibrate(stocked))
    with db.read() as session:
        assert (count_rows(session, select(AppearanceRow)), _is_due(session)) == (96, False)
    assert ok(stocked.get("/v1/calibration"))["second_look"]
    assert look(stocked)["results"][0]["matches"][0]["sku"] == before["results"][0]["matches"][0]["sku"]


@on_sqlite
def test_a_rename_calls_for_no_refit_and_shows_at_once(stocked, worker):
    def is_current():
        return ok(stocked.get("/v1/calibration"))["up_to_date"]

    worker.result(calibrate(stocked))
    ok(stocked.patch(sku_url("a"), json={"sku": "first", "name": "First", "labels": {"brand": "Korvia"}}))
    worker.result(upload(stocked, "/v1/imports", {"skus.csv": b"sku,name\nb,Second\n"}))
    assert (is_current(), stocked.best(png("a", 0))) == (True, "first")
    ok(stocked.patch(sku_url("c"), json={"active": False}))
    assert not is_current()


@on_sqlite
def test_the_share_of_strangers_is_set_or_else_follows_the_scans(stocked, worker, db, monkeypatch):
    def refit(**choices):
        ok(stocked.patch("/v1/calibration", json=choices))
        with db.read() as session:
            assert _is_due(session)
        worker.result(calibrate(stocked))
        return ok(stocked.get("/v1/calibration"))["fitted_stranger_share"]

    assert refit() == 0.125
    photo, boxes = Image.new("RGB", (1_200, 640)), [[48 * (i % 25), 64 * (i // 25), 48, 64] for i in range(250)]
    for i, box in enumerate(boxes):
        photo.paste(picture(f"stranger {i}", 0).resize((48, 64)), box[:2])
    sent = stocked.post("/v1/scans", data={"boxes": json.dumps(boxes)}, files=files(encoded(photo)), headers=WAIT)
    ok(
        stocked.patch(
            f"/v1/scans/{ok(sent, 201)['id']}/items",
            json={"items": [each["id"] for each in sent.json()["items"]], "sku": None},
        )
    )
    monkeypatch.setattr(upkeep, "_MIN_NEW_ITEMS", 200)
    assert refit() > 0.5
    assert refit(stranger_share=0.03) == 0.03
    for share in (0, 20, "0.1"):
        problem(stocked.patch("/v1/calibration", json={"stranger_share": share}), 422, "invalid_request")
