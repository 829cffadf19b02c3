"""Uploading, downloading and deleting models, and exporting an index."""

import io
import json
import zipfile

import faiss
import numpy as np
import pytest
from onnx import TensorProto, helper
from sqlalchemy import select

from skulens.catalogue.tables import EmbeddingRow
from skulens.jobs.claims import Claim
from skulens.registry.builtin_models import BUILT_IN
from skulens.storage import StorageError, open_store
from skulens.vision import Bundle, Encoder, read_crop
from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.jobs import linear_bundle, photos, png, stored, upload


def unzipped(response, folder):
    assert response.status_code == 200, response.text
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(folder)
    return folder


def outside(tensor):
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def hide_in_a_branch(graph):
    constant = helper.make_node("Constant", [], ["c"], value=outside(TensorProto(name="c", data_type=1, dims=[1])))
    branch = helper.make_graph([constant], "branch", [], [])
    graph.node.append(helper.make_node("If", ["pixels"], ["unused"], then_branch=branch, else_branch=branch))


def test_a_bundle_goes_in_and_comes_out_the_same(api, worker, tmp_path):
    files = linear_bundle(origin={"encoder": "linear"})
    model = worker.result(upload(api, "/v1/models", {f"a/b/{n}": c for n, c in files.items()}, name="<b>Min</b>"))[
        "model"
    ]
    listed = {each["id"]: each for each in ok(api.get("/v1/models"))["items"]}
    assert [id for id, each in listed.items() if each["active"]] == ["resnet18"]
    assert [listed[model][field] for field in ("name", "source", "trainable")] == ["<b>Min</b>", "uploaded", False]
    assert listed[model]["origin"] == {"encoder": "linear", "image_size": 8, "dimension": 24, "job": "job_1"}
    assert (unzipped(api.get(f"/v1/models/{model}/bundle"), tmp_path) / "model.onnx").read_bytes() == files[
        "model.onnx"
    ]
    assert Bundle.open(unzipped(api.get("/v1/models/resnet18/bundle"), tmp_path / "built-in")).dimension == 512


@on_sqlite
def test_a_bundle_that_is_broken_or_names_outside_files_is_refused_with_the_cause(api, worker, settings):
    sound = linear_bundle()
    for files, cause in [
        ({"model.onnx": sound["model.onnx"]}, "one manifest.json"),
        (sound | {"model.onnx": sound["model.onnx"][:-9]}, "checksum"),
        (sound | {"manifest.json": "{"}, "not a readable bundle"),
        (sound | {"manifest.json": " " * 10**5}, "over 65,536 bytes"),
        (linear_bundle(format=2), "Upgrade"),
        (linear_bundle(folder="/"), "not a readable bundle"),
        (linear_bundle(std=[0, 0, 0]), "out of its range"),
        (linear_bundle(input_size=10**6), "out of its range"),
        (linear_bundle(input_size=9), "does not run as its manifest says"),
        (sound | {"manifest.json": sound["manifest.json"].replace(": 24", ": 25")}, "does not run as"),
        (linear_bundle(edit=lambda graph: outside(graph.initializer[0])) | {"weights.bin": bytes(10**5)}, "outside"),
        (linear_bundle(edit=hide_in_a_branch), "names a file outside"),
        (linear_bundle(edit=lambda g: setattr(g.initializer[0], "raw_data", b"\xff" * 192 * 24 * 4)), "NaN"),
    ]:
        assert cause in worker.failure(upload(api, "/v1/models", files), "broken_bundle")
    assert (stored(settings), len(ok(api.get("/v1/models"))["items"])) == ([], len(BUILT_IN))


def test_only_an_inactive_model_that_no_job_uses_is_deleted_and_it_leaves_nothing(api, worker, db, settings):
    api.register("a", png("a", 0))
    before, model = stored(settings), worker.add_model(linear_bundle())
    activation = api.post(f"/v1/models/{model}/activate")
    problem(api.delete(f"/v1/models/{model}"), 409, "model_in_use")
    worker.result(activation)
    problem(api.delete(f"/v1/models/{model}"), 409, "model_active")
    problem(api.delete("/v1/models/resnet18"), 409, "model_built_in")
    worker.activate("resnet18")
    ok(api.delete(f"/v1/models/{model}"), 204)
    problem(api.post(f"/v1/models/{model}/activate"), 404, "model_not_found")
    with db.read() as session:
        assert (session.scalars(select(EmbeddingRow.model)).all(), stored(settings)) == (["resnet18"], before)


@pytest.mark.parametrize("active", [True, False])
def test_plain_faiss_opens_an_exported_index_and_finds_each_reference(api, worker, settings, tmp_path, active):
    codes = ["007", "=1+1", "牛奶/1"]
    references = {code: api.register(code, png(code, 0), png(code, 1))[1]["id"] for code in [*codes, "retired"]}
    ok(api.patch("/v1/skus/retired", json={"active": False}))
    model = "resnet18" if active else worker.add_model(linear_bundle())
    job = worker.run(api.post(f"/v1/models/{model}/index"))
    folder = unzipped(api.get(f"/v1/jobs/{job['id']}/index"), tmp_path / "index")
    index = faiss.read_index(str(folder / "index.faiss"))
    table = [json.loads(line) for line in (folder / "skus.jsonl").read_text().splitlines()]
    bundle = Bundle.open(unzipped(api.get(f"/v1/models/{model}/bundle"), tmp_path / "bundle"))
    scores, ids = index.search(Encoder(bundle).embed(read_crop(png(c, 1), bundle.input_size) for c in codes), 1)
    assert [(table[i]["sku"], table[i]["reference"]) for (i,) in ids] == [(code, references[code]) for code in codes]
    np.testing.assert_allclose(scores, 1, atol=1e-5)
    assert ([line["id"] for line in table], job["result"]["references"]) == (list(range(6)), 6)
    problem(api.get(f"/v1/jobs/{job['id']}/report"), 404, "output_not_found")
    ok(api.delete(f"/v1/jobs/{job['id']}"), 204)
    assert not any(name.startswith("jobs/") for name in stored(settings))


@on_sqlite
def test_a_built_in_model_that_is_uploaded_again_names_its_encoder(api, worker):
    model = worker.add_model(api.get("/v1/models/resnet18/bundle").content)
    assert ok(api.get(f"/v1/models/{model}"))["origin"]["encoder"] == "resnet18"


def test_a_lost_file_is_named_as_such(api, worker, settings):
    worker.add_dataset("a", photos())
    worker.activate(model := worker.add_model(linear_bundle()))  # so that it is in the cache
    (reference,) = api.register("a", png("a", 0))
    for name in stored(settings):
        if not name.startswith("uploads/"):
            open_store(settings).delete(name)
    problem(api.get(f"/v1/models/{model}/bundle"), 404, "file_lost")
    problem(api.get(f"/v1/references/{reference['id']}/image"), 404, "file_lost")
    worker.failure(api.post("/v1/jobs", json={"kind": "evaluate", "dataset": "a", "model": model}), "model_damaged")


def test_a_job_that_was_cancelled_after_storing_its_model_takes_that_with_it(api, worker, settings, monkeypatch):
    job, succeed = upload(api, "/v1/models", linear_bundle()), Claim.succeed
    url = f"/v1/jobs/{job.json()['id']}"
    monkeypatch.setattr(Claim, "succeed", lambda *a, **k: api.post(f"{url}/cancel") and succeed(*a, **k))
    assert worker.run(job)["state"] == "cancelled"
    assert any(name.startswith("models/") for name in stored(settings))
    ok(api.delete(url), 204)
    assert stored(settings) == []


def test_nothing_is_deleted_while_the_store_is_away(api, worker, monkeypatch):
    def away():
        raise StorageError("It is away.")

    worker.add_dataset("a", photos())
    model = worker.add_model(linear_bundle())
    monkeypatch.setattr(api.app.state.files, "check", away)
    for url in ("/v1/datasets/a", f"/v1/models/{model}", "/v1/jobs/job_1"):
        problem(api.delete(url), 503, "storage_unavailable")
        ok(api.get(url))
