import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from skulens.core import limits
from skulens.vision import Encoder
from tests.support.api import bearer, files, ok, problem
from tests.support.databases import on_sqlite
from tests.support.pictures import crop

pytestmark = on_sqlite


@pytest.fixture
def held(api, monkeypatch):
    """Starts a lookup that stays in the encoder until the test ends."""
    started, go_on, embed, answers = threading.Semaphore(0), threading.Event(), Encoder.embed, []
    api.lookup(crop(0))

    def held_up(self, crops, **options):
        if holding.is_set():
            holding.clear()
            started.release()
            assert go_on.wait(60)
        return embed(self, crops, **options)

    def hold(key, crops=1):
        holding.set()
        answers.append(clients.submit(look_up, api, key, crops))
        assert started.acquire(timeout=60)

    holding = threading.Event()
    monkeypatch.setattr(Encoder, "embed", held_up)
    with ThreadPoolExecutor(4) as clients:
        yield hold
        go_on.set()
    assert [answer.result().status_code for answer in answers] == [200] * len(answers)


def look_up(api, key, crops=1):
    return api.post("/v1/lookup", files=files(*[crop(0)] * crops), headers=bearer(key))


def test_one_keys_bodies_never_pass_half_of_the_room_and_two_keys_leave_some(api, held, monkeypatch):
    monkeypatch.setattr(limits, "HELD_BYTES", 21 * len(crop(0)))
    first, second, third = (api.new_key("lookup")["key"] for _ in range(3))
    held(first, 8)
    problem(look_up(api, first, 3), 429, "busy")
    held(second, 8)
    ok(look_up(api, third, 3))
    problem(look_up(api, third, 4), 429, "busy")


def test_one_key_fills_half_at_most_and_a_full_service_says_busy(api, held, monkeypatch):
    monkeypatch.setattr(limits, "HELD_REQUESTS", 2)
    first, second, third = (api.new_key("lookup")["key"] for _ in range(3))
    held(first)
    problem(own := look_up(api, first), 429, "busy")
    held(second)
    problem(full := look_up(api, third), 503, "busy")
    assert (own.headers["retry-after"], full.headers["retry-after"], api.codes()) == ("2", "2", [])


def test_large_requests_neither_hold_up_nor_crowd_out_small_ones(api, held):
    first, second, third = (api.new_key("lookup")["key"] for _ in range(3))
    for _ in range(9):
        api.app.state.metrics.record_batch(1, 4.0)  # so that two large requests are over a minute's work
    held(first, limits.SMALL_REQUEST + 1)
    held(second, limits.SMALL_REQUEST + 1)
    problem(full := look_up(api, third, limits.SMALL_REQUEST + 1), 503, "busy")
    assert full.headers["retry-after"] == "18"
    ok(look_up(api, first))


def test_a_key_is_held_to_its_rates_until_they_are_lifted(api):
    new = ok(api.post("/v1/keys", json={"name": "till", "role": "lookup", "crops_per_minute": 2}), 201)
    ok(look_up(api, new["key"], 5))
    assert "2 crops a minute" in problem(refused := look_up(api, new["key"]), 429, "rate_limited")
    assert 60 < int(refused.headers["retry-after"]) <= 120
    ok(api.get("/v1/skus", headers=bearer(new["key"])))
    changed = ok(api.patch(f"/v1/keys/{new['id']}", json={"crops_per_minute": None, "requests_per_minute": 1}))
    assert (changed["crops_per_minute"], changed["requests_per_minute"]) == (None, 1)
    ok(look_up(api, new["key"]))
    problem(api.get("/v1/skus", headers=bearer(new["key"])), 429, "rate_limited")
    problem(api.patch("/v1/keys/key_1", json={"requests_per_minute": 1}), 409, "startup_key")
    problem(api.patch(f"/v1/keys/{new['id']}", json={"requests_per_minute": 0}), 422, "invalid_request")
