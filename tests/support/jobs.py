"""Datasets and models to upload, and a worker in the test's own process."""

import io
import json
import zipfile

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from skulens.jobs.claims import claim_next
from skulens.jobs.schemas import Queue
from skulens.storage import content_hash, open_store
from skulens.vision import Bundle
from skulens_worker.runtime.attempt import attempt
from tests.support.api import ok
from tests.support.pictures import encoded
from tests.support.squares import picture

# timm's smallest ResNet.
TRAIN = {"kind": "train", "encoder": "timm/test_resnet", "weights": "random", "image_size": 32, "batch_size": 8}
TRAIN |= {"epochs": 2, "device": "cpu"}


def png(sku, view):
    return encoded(picture(sku, view))


def photos(skus="abcd", views=range(6), below=""):
    return {f"{below}{sku}/{view}.png".lstrip("/"): png(sku, view) for sku in skus for view in views}


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def upload(api, route, content, headers=None, **form):
    content = zipped(content) if isinstance(content, dict) else content
    return api.post(route, data=form, files={"file": ("upload.zip", content)}, headers=headers)


def linear_bundle(seed=0, *, dimension=24, edit=None, **manifest):
    """The files of a real model that is quick to make: a random projection of 8 x 8 pixels."""
    weights = np.random.default_rng(seed).normal(size=(3 * 8 * 8, dimension)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["pixels"], ["flat"]), helper.make_node("MatMul", ["flat", "w"], ["features"])],
        "linear",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", 3, 8, 8])],
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["batch", dimension])],
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=10)
    if edit:
        edit(model.graph)
    content = model.SerializeToString()
    sizes = {"format": 1, "input_size": 8, "mean": [0.45] * 3, "std": [0.25] * 3, "dimension": dimension, "origin": {}}
    manifest = sizes | {"sha256": content_hash(io.BytesIO(content))} | manifest
    return {"model.onnx": content, "manifest.json": json.dumps(manifest)}


def bundle_in(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Bundle.open(folder)


def stored(settings):
    """The names of all files in the store."""
    return sorted(each.name for each in open_store(settings).list_files())


class Worker:
    def __init__(self, api, db, settings):
        self.api, self.db, self.settings = api, db, settings

    def run(self, response):
        """Make one attempt at the job that a request made, and return the job as it then is."""
        job = ok(response, 202)
        claim = claim_next(self.db, Queue(job["queue"]))
        assert f"job_{claim.job}" == job["id"]
        attempt(claim, self.settings)
        return ok(self.api.get(f"/v1/jobs/{job['id']}"))

    def result(self, response):
        job = self.run(response)
        assert job["state"] == "succeeded", self.api.get(f"/v1/jobs/{job['id']}/log").text
        return job["result"]

    def failure(self, response, code):
        job = self.run(response)
        assert (job["state"], job["error"] and job["error"]["code"]) == ("failed", code), job
        return job["error"]["detail"]

    def add_dataset(self, name, files):
        return self.result(upload(self.api, "/v1/datasets", files, name=name))

    def add_model(self, files):
        return self.result(upload(self.api, "/v1/models", files))["model"]

    def activate(self, model):
        return self.result(self.api.post(f"/v1/models/{model}/activate"))
