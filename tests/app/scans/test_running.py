"""The queue of scans. The API's own runner is stopped, so that each test decides what runs when."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from skulens.core import limits
from skulens.core.database import now
from skulens.core.problems import Unavailable
from skulens.jobs.claims import MAX_ATTEMPTS, ClaimLost
from skulens.jobs.waiting import seconds_to_wait
from skulens.scans import attempt, claims
from skulens.scans import runner as running
from skulens.scans.claims import claim_scan, unattended_scans, waiting_scans
from skulens.scans.tables import ScanRow
from skulens.storage import StorageError
from skulens.vision import turns
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import stored
from tests.support.pictures import encoded
from tests.support.scans import PACKS, send, skus, stock, url
from tests.support.service import wait_for


@pytest.fixture
def runner(api, monkeypatch):
    monkeypatch.setattr(running, "_PAUSE", timedelta())
    state = api.app.state
    state.scan_runner.stop()
    return running.Runner(state.database, state.files, state.live, state.models, state.metrics)


def queue(api, *rows, **options):
    return ok(send(api, *rows or ["A"], **{"headers": {}} | options), 202)


def change(db, **values):
    with db.write() as session:
        session.execute(update(ScanRow).values(**values))


def test_a_scan_whose_process_dies_is_run_again_until_it_has_no_attempts_left(api, db, runner):
    found = queue(api)
    problem(api.post(url(found) + "/confirm"), 409, "scan_not_ready")
    problem(api.post(url(found) + "/retry"), 409, "scan_not_retryable")
    assert "skulens_unfinished_scans 1.0" in api.get("/metrics").text
    dead = []
    for _ in range(MAX_ATTEMPTS):
        dead.append(claim_scan(db, 1))
        assert (dead[-1] is None, claim_scan(db, 1), waiting_scans(db)) == (False, None, [])
        change(db, lease_ends_at=now())
    with pytest.raises(ClaimLost):
        dead[0].fail("late", "Another attempt has the scan.")
    assert not runner.run(1)
    assert ok(api.get(url(found)))["error"]["code"] == "scan_died"
    assert ok(api.post(url(found) + "/retry"), 202)["error"] is None
    assert (runner.run(1), runner.run(1), ok(api.get(url(found)))["facings"]) == (True, False, 1)


@on_sqlite
def test_a_scan_waits_out_an_outage_a_loading_model_and_a_shutdown_but_not_a_lost_photo(api, db, settings, runner):
    found, state = queue(api), api.app.state

    def fail_with(error):
        def fail(*_):
            raise error

        return fail

    for part, method, fault, message in MAX_ATTEMPTS * [
        (state.files, "read", fail_with(StorageError("down")), "Waiting for the file store"),
        (state.live, "get_ready", fail_with(Unavailable("model_loading", "Being prepared.")), "Being prepared."),
    ]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(part, method, fault)
            assert runner.run(1)
        later = ok(api.get(url(found)))
        assert (later["state"], later["progress"]["message"]) == ("queued", message)

    with pytest.MonkeyPatch.context() as patch:
        stopped = running.Runner(db, state.files, state.live, state.models, state.metrics)
        patch.setattr(state.live, "get_ready", stopped.stop)
        assert (stopped.run(1), waiting_scans(db)) == (True, [1])
    (settings.storage_dir / stored(settings)[0]).write_bytes(b"damaged")
    assert runner.run(1)
    assert ok(api.get(url(found)))["error"]["code"] == "file_lost"


@on_sqlite
def test_a_running_scan_shows_progress_holds_up_no_lookup_and_can_be_deleted(api, settings, runner, monkeypatch):
    stock(api, "A")
    found, reached, resume, answer = queue(api), threading.Event(), threading.Event(), attempt.answer

    def paused(*arguments):
        reached.set()
        assert resume.wait(120)
        return answer(*arguments)

    monkeypatch.setattr(attempt, "answer", paused)
    monkeypatch.setattr(turns, "LARGE_PIXELS", 0)  # so that the scan and the lookup need the same place
    monkeypatch.setattr(turns, "HUGE_PIXELS", 0)
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(runner.run, 1)
        assert reached.wait(120)
        assert api.best(encoded(PACKS["A"])) == "A"
        wait_for(lambda: ok(api.get(url(found)))["progress"]["message"] == "Recognising 1 product")
        ok(api.delete(url(found)), 204)
        resume.set()
        assert run.result()
    assert (ok(api.get("/v1/scans"))["items"], len(stored(settings))) == ([], 1)


def test_a_running_scan_shows_its_boxes_and_then_their_names(api, runner, monkeypatch):
    stock(api, "A")
    found, resume = queue(api), threading.Semaphore(0)

    def pause_before(name):
        step = getattr(attempt, name)
        monkeypatch.setattr(
            attempt, name, lambda *given, **named: resume.acquire(timeout=120) and step(*given, **named)
        )

    def shown():
        return ok(api.get(url(found)))["boxes"]

    pause_before("recognise_shelf")
    pause_before("mark_occupied")
    box = {"photo": 0, "box": [30, 30, 150, 220]}
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(runner.run, 1)
        wait_for(lambda: shown() == [box | {"sku": None, "name": None}])
        resume.release()
        wait_for(lambda: shown()[0]["sku"] == "A")
        resume.release()
        assert run.result()
    assert (shown(), ok(api.get(url(found)))["facings"]) == ([], 1)


@on_sqlite
def test_waiting_requests_hold_nothing_and_waiting_scans_are_limited(api, runner, monkeypatch):
    stock(api, "A")
    other, third = (bearer(api.new_key("lookup")["key"]) for _ in range(2))
    monkeypatch.setattr(limits, "HELD_REQUESTS", 2)  # one for each key
    monkeypatch.setattr(limits, "WAITING_SCANS", 4)
    first = queue(api, headers={"Prefer": "wait=0.2"})
    with ThreadPoolExecutor(46) as threads:  # more than the server has threads
        waiting = [threads.submit(send, api, "A")]
        waiting += [threads.submit(api.get, url(first), headers={"Prefer": "wait=120"}) for _ in range(45)]
        wait_for(lambda: api.app.state.scan_waiters._awaited.total() == 46)
        assert api.best(encoded(PACKS["A"])) == "A"
        assert "2 scans waiting" in problem(send(api, "A"), 429, "busy")
        queue(api, headers=other), queue(api, headers=other)
        problem(send(api, "A", headers=third), 503, "busy")
        assert (runner.run(1), runner.run(2)) == (True, True)
        assert [each.result().status_code for each in waiting] == [201] + [200] * 45
        assert {skus(each.result().json()) for each in waiting} == {"A"}


@on_sqlite
def test_a_scan_counts_against_its_keys_rate_of_crops(api, runner):
    key = api.new_key("lookup")
    ok(api.patch(f"/v1/keys/{key['id']}", json={"crops_per_minute": 1}))
    queue(api, "AAAA", headers=bearer(key["key"]))
    refusal = send(api, "A", headers=bearer(key["key"]))
    problem(refusal, 429, "rate_limited")
    assert 60 < int(refusal.headers["retry-after"]) <= 4 * 60


def test_with_a_broker_the_api_takes_only_the_scans_that_no_worker_attends_to(api, db, runner, monkeypatch):
    monkeypatch.setattr(claims, "WORKER_PATIENCE", timedelta(hours=1))
    queue(api), queue(api)
    assert unattended_scans(db) == []
    change(db, created_at=now() - timedelta(hours=2))
    assert unattended_scans(db) == [1, 2]
    assert claim_scan(db, 1, by_worker=True)
    assert unattended_scans(db) == []
    monkeypatch.setattr(claims, "WORKER_PATIENCE", timedelta())
    change(db, lease_ends_at=now())
    assert (unattended_scans(db), waiting_scans(db)) == ([2], [1, 2])


@pytest.mark.parametrize(
    ("header", "seconds"),
    [(None, 0), ("wait=5", 5), ('respond-async, WAIT = "7"', 7), ("wait=" + "9" * 400, 300), ("await=5, wait=-1", 0)],
)
def test_the_wait_is_read_from_any_prefer_header(header, seconds):
    assert seconds_to_wait(header) == seconds


@on_sqlite
def test_one_keys_backlog_of_scans_does_not_hold_up_anothers(api, runner):
    other = bearer(api.new_key("lookup")["key"])
    for headers in ({}, {}, {}, other):
        queue(api, headers=headers)
    order = []
    for _ in range(4):
        order.append(next(runner._in_turn()))
        assert runner.run(order[-1])
    assert order == [1, 4, 2, 3]
