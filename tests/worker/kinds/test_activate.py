import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from skulens.catalogue.state import open_catalogue
from skulens.jobs.claims import claim_next
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from skulens.storage import open_store, picture_name
from skulens.vision import Encoder
from skulens_worker.steps import embeddings
from skulens_worker.steps.embeddings import Embedder
from tests.support.api import ADMIN_KEY, InProcess, bearer, files, ok, problem, sku_url
from tests.support.jobs import linear_bundle, png


def answer(api, sku):
    """The model, and whether the SKU's own picture found itself. It would not with another model's embedding."""
    found = ok(api.post("/v1/lookup", files=files(png(sku, 0))))
    best = found["results"][0]["matches"][0]
    return found["model"], (best["sku"], best["score"]) == (sku, 1)


def once(monkeypatch, owner, name, action):
    """Do `action` after the next call of a method."""
    original = getattr(owner, name)

    def patched(*arguments, **options):
        monkeypatch.setattr(owner, name, original)
        result = original(*arguments, **options)
        action()
        return result

    monkeypatch.setattr(owner, name, patched)


@pytest.fixture
def model(api, worker):
    for sku in "abc":
        api.register(sku, png(sku, 0))
    return worker.add_model(linear_bundle())


def test_every_process_switches_and_going_back_embeds_only_what_is_new(api, worker, model, settings, tmp_path):
    elsewhere = settings.model_copy(update={"cache_dir": tmp_path / "its own cache"})
    assert worker.activate(model) == {"model": model, "previous": "resnet18", "embedded": 3}
    with InProcess(create_app(elsewhere), headers=bearer(ADMIN_KEY)) as other:
        other.register("d", png("d", 0))
        assert {answer(each, sku) for each in (api, other) for sku in "abcd"} == {(model, True)}
    assert worker.activate("resnet18")["embedded"] == 1
    assert {answer(api, sku) for sku in "abcd"} == {("resnet18", True)}
    assert worker.activate("resnet18")["embedded"] == 0


def test_the_choice_outlasts_a_restart_even_of_an_empty_catalogue(api, worker, settings):
    worker.activate(model := worker.add_model(linear_bundle()))
    prepare(settings)
    assert ok(api.get("/readyz"))["model"] == model


@pytest.mark.parametrize("late", [2, 12], ids=["a few", "too many to hold writes for"])
def test_what_is_registered_or_deleted_meanwhile_is_taken_in(api, worker, model, monkeypatch, late):
    once(monkeypatch, Embedder, "_embed", lambda: ok(api.delete(sku_url("a")), 204))
    once(monkeypatch, Embedder, "fill", lambda: [api.register(f"late {i}", png(f"late {i}", 0)) for i in range(late)])
    assert worker.activate(model)["embedded"] == 3 + late
    assert {answer(api, sku) for sku in ["b", "c", *(f"late {i}" for i in range(late))]} == {(model, True)}
    assert answer(api, "a") == (model, False)


@pytest.mark.parametrize("request_", ["lookup", "register"])
def test_a_request_that_a_switch_overtakes_starts_again(api, worker, model, monkeypatch, request_):
    activation = api.post(f"/v1/models/{model}/activate")
    once(monkeypatch, Encoder, "embed", lambda: worker.result(activation))
    if request_ == "register":
        api.register("d", png("d", 0))
    assert answer(api, "d" if request_ == "register" else "a") == (model, True)


def test_no_lookup_fails_or_mixes_two_models_while_they_take_turns(api, worker, model):
    other, done, numbers = worker.add_model(linear_bundle(1)), threading.Event(), itertools.count()
    worker.activate(model)

    def use():
        answers = set()
        while not done.is_set():
            api.register(sku := f"new {next(numbers)}", png(sku, 0))
            answers |= {answer(api, sku), answer(api, "a")}
        return answers

    with ThreadPoolExecutor(2) as clients:
        running = [clients.submit(use) for _ in range(2)]
        try:
            for each in [other, model] * 4:
                worker.activate(each)
                assert answer(api, "b") == (each, True)
        finally:
            done.set()
    assert set.union(*(each.result() for each in running)) == {(model, True), (other, True)}
    assert {answer(api, sku) for sku in api.codes(limit=1000)} == {(model, True)}


def test_a_failed_activation_leaves_the_old_model_and_a_retry_goes_on(api, worker, model, settings, monkeypatch):
    monkeypatch.setattr(embeddings, "_PAGE", 2)
    (lost,) = ok(api.get(sku_url("c")))["references"]
    open_store(settings).delete(picture_name(lost["sha256"]))
    activation = api.post(f"/v1/models/{model}/activate")
    assert lost["id"] in worker.failure(activation, "picture_lost")
    assert answer(api, "c") == ("resnet18", True)
    api.register("c", png("c", 0))  # which puts the file back
    assert worker.result(api.post(f"/v1/jobs/{activation.json()['id']}/retry"))["embedded"] == 1


def test_a_cancel_at_the_last_moment_leaves_the_old_model(api, worker, model, monkeypatch):
    activation = api.post(f"/v1/models/{model}/activate")
    job = activation.json()["id"]
    assert ok(api.post(f"/v1/models/{model}/activate"), 202)["id"] == job
    assert job in problem(api.post("/v1/models/resnet50/activate"), 409, "job_under_way")
    once(monkeypatch, Embedder, "fill", lambda: ok(api.post(f"/v1/jobs/{job}/cancel"), 202))
    assert worker.run(activation)["state"] == "cancelled"
    assert answer(api, "a") == ("resnet18", True)


def test_a_running_process_follows_a_restart_that_gave_an_empty_catalogue_another_model(api, worker, db):
    model = worker.add_model(linear_bundle())
    assert api.best(png("a", 0)) is None
    open_catalogue(db, wanted=model, default=model)
    api.register("a", png("a", 0))
    assert answer(api, "a") == (model, True)


def test_a_job_that_is_being_cancelled_or_has_another_key_is_not_given_as_the_one_asked_for(api, db, model):
    job = ok(api.post(url := f"/v1/models/{model}/activate"), 202)["id"]
    assert job in problem(api.post(url, headers={"Idempotency-Key": "new"}), 409, "job_under_way")
    claim_next(db, "cpu")
    ok(api.post(f"/v1/jobs/{job}/cancel"), 202)
    assert "being cancelled" in problem(api.post(url), 409, "job_under_way")
