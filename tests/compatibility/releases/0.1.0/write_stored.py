"""Write `stored.tar.xz` and `answers.json` beside this file, with the code of release 0.1.0 (commit 7fc83fb).

That has been done once, and the files never change. tests/compatibility/README.md has the command. Every picture is
drawn, and the keys are those of this made-up installation alone.
"""

# The imports are those of that release, and must not follow later moves.
# ruff: noqa: I001

import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import timm
import torch
from safetensors.torch import save, save_file

import skulens_training
from skulens.database import Database
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from skulens.settings import Settings
from skulens.vision import packages
from skulens_worker.bundles import export_built_in
from tests.support.api import ADMIN_KEY, InProcess, bearer, ok, sku_url
from tests.support.jobs import Worker, linear_bundle, upload
from tests.support.pictures import encoded

HERE = Path(__file__).resolve().parent
ask = runpy.run_path(HERE.parents[1] / "answers.py")["ask"]  # `tests` is the release's package here, which lacks it

CODES = ["007", "7", "a/1", "A/1", "blåbær 100%", "牛乳", "x?y#z", "=1+1", "<b>", "010", "011", "withdrawn"]
# Each package has a sister that differs in its motif alone, so that the calibration sees some mistakes.
PACKAGES = [*packages.RANGE, *(package._replace(motif="dots") for package in packages.RANGE)]
PACKAGES[9] = PACKAGES[9]._replace(motif="waves")
PACKSHOTS = [packages.draw(package) for package in PACKAGES]

# A run that trains its last block alone, so that its checkpoint is small.
TRAINING = {"encoder": "test_convnext", "weights": "start.safetensors", "train_blocks": 1, "projection_size": 8}
TRAINING |= {"image_size": 32, "batch_size": 8, "epochs": 3, "checkpoint_seconds": 0, "protocols": ["retrieval"]}
TRAINING |= {"device": "cpu", "precision": "float32", "export": False}


def small(image, format="JPEG"):
    return encoded(image.resize((image.width // 8, image.height // 8)), format)


def view(i, seed, format="JPEG"):
    return small(packages.on_shelf(PACKSHOTS[i], 100 * i + seed), format)


def photos():
    return {f"{PACKAGES[i].product}/{seed}.jpg": view(i, seed) for i in range(4) for seed in range(30, 36)}


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def fill_catalogue(api, worker):
    """Register packshots under a built-in encoder, and the rest under an uploaded model. Return that model."""
    for i, code in enumerate(CODES):
        body = {"name": PACKAGES[i].name, "labels": {"brand": PACKAGES[i].brand, "størrelse": f"{i + 1}00 g"}}
        body["barcodes"] = {0: ["036000291452", "4006381333931"], 1: ["in-house 1"]}.get(i, [])
        ok(api.put(sku_url(code), json=body), 201)
        api.register(code, small(PACKSHOTS[i], "PNG"), kind="packshot")
    model = worker.result(upload(api, "/v1/models", linear_bundle(dimension=48), name="Projection"))["model"]
    worker.activate(model)
    for i, code in enumerate(CODES):
        groups = [f"shelf {seed // 2}" for seed in range(6)]
        api.register(code, *(view(i, seed) for seed in range(6)), kind="store", group=groups)
    ok(api.patch(sku_url("withdrawn"), json={"active": False}))
    ok(api.put("/v1/assortments/north%2F1", json={"skus": CODES[:5]}), 201)
    ok(api.post("/v1/feedback", data={"sku": "007"}, files={"image": ("seen.jpg", view(0, 10))}), 201)
    table = "sku,name,image\n012,Imported,stranger.png\n013,No picture,missing.png\n"
    worker.result(upload(api, "/v1/imports", {"skus.csv": table, "stranger.png": small(packages.shelves(), "PNG")}))
    return model


def make_keys(api):
    limited = {"name": "till", "role": "lookup", "requests_per_minute": 600, "crops_per_minute": 6000}
    keys = [ok(api.post("/v1/keys", json=limited), 201), api.new_key("operator"), api.new_key("admin")]
    ok(api.delete(f"/v1/keys/{keys[-1]['id']}"), 204)
    return [key["key"] for key in keys]


def keep_crops(api):
    """Fill the review queue with the clock set far ahead, or its crops would expire within a year."""
    ok(api.patch("/v1/review", json={"limit": 3, "days": 90}))
    stranger = packages.draw(packages.RANGE[0]._replace(colour="#ff00ff", accent="#00ffff"))
    with patch("skulens.database.datetime", wraps=datetime) as clock:
        clock.now.return_value = datetime(2200, 1, 1, tzinfo=UTC)
        api.lookup(*(small(packages.on_shelf(stranger, seed)) for seed in range(2)), small(packages.not_a_product()))
    assert ok(api.get("/v1/review"))["crops"] == 3  # it is full, so later lookups add none


def fill(api, worker):
    """Give the installation something of every kind. Return what the tests need to know of it."""
    model = fill_catalogue(api, worker)
    worker.add_dataset("shelf", photos())
    weights = ok(api.post("/v1/weights", files={"file": ("w.safetensors", save({"w": torch.ones(4)}))}), 201)["id"]
    evaluation = {"kind": "evaluate", "model": model, "device": "cpu"}
    worker.result(api.post("/v1/jobs", json=evaluation | {"dataset": "shelf"}))
    worker.failure(upload(api, "/v1/models", linear_bundle(sha256="0" * 64)), "broken_bundle")

    # This job's snapshot of the catalogue is all that still names one of its pictures.
    (doomed,) = api.register("007", view(0, 11))
    cancelled = ok(api.post("/v1/jobs", json=evaluation | {"dataset": "catalogue"}), 202)["id"]
    ok(api.post(f"/v1/jobs/{cancelled}/cancel"), 202)
    ok(api.delete(f"/v1/references/{doomed['id']}"), 204)

    ok(api.patch("/v1/calibration", json={"precision": 0.9, "automatic": False, "store_photos": "shelf"}))
    assert worker.result(api.post("/v1/jobs", json={"kind": "calibrate"}))["level"] == "fitted"
    worker.result(api.post(f"/v1/models/{model}/index"))
    worker.result(api.post("/v1/exports", headers={"Idempotency-Key": "first export"}))
    keep_crops(api)
    queued = ok(api.post("/v1/exports"), 202)["id"]
    return {"model": model, "weights": weights, "cancelled_job": cancelled, "queued_job": queued}


def requests(api, known, keys):
    """List what to ask. The lists of models and of jobs are left out: a release may add built-ins, and runs jobs."""
    urls = ["/v1/skus", "/v1/skus?q=0036000291452", "/v1/skus?q=korvia", "/v1/skus?assortment=north%2F1"]
    urls += [*map(sku_url, CODES[:6]), "/v1/assortments", "/v1/assortments/north%2F1", "/v1/keys"]
    urls += ["/v1/calibration", "/v1/catalogue/health", "/v1/datasets", "/v1/datasets/shelf"]
    urls += ["/v1/review", "/v1/review/crops", "/v1/review/groups", "/v1/models/resnet18"]
    urls += [f"/v1/models/{known['model']}", f"/v1/models/{known['model']}/bundle"]
    urls += [f"/v1/references/{each['id']}/image" for each in ok(api.get(sku_url("007")))["references"]]
    urls += [f"/v1/review/crops/{each['id']}/image" for each in ok(api.get("/v1/review/crops"))["items"]]
    for job in ok(api.get("/v1/jobs"))["items"]:
        if job["id"] != known["queued_job"]:
            urls += [f"/v1/jobs/{job['id']}{part}" for part in ["", "/log", *(f"/{each}" for each in job["outputs"])]]

    crops = {f"crops/{i}.png": view(i, 20, "PNG") for i in range(len(CODES))}
    write(crops | {"crops/shelf.png": small(packages.shelves(), "PNG")})
    lookup, names = {"method": "POST", "url": "/v1/lookup"}, list(crops)
    return [
        *({"method": "GET", "url": url} for url in urls),
        lookup | {"images": names, "form": {"k": "2"}},
        lookup | {"images": names[4:8], "form": {"k": "2", "assortment": "north/1"}},
        lookup | {"images": ["crops/shelf.png"], "form": {"k": "1", "boxes": "[[6, 19, 27, 42], [73, 14, 24, 47]]"}},
        *(lookup | {"images": names[:1], "form": {"k": "1"}, "key": key} for key in keys),
        *({"method": "GET", "url": "/v1/review", "key": key} for key in keys),
        {"method": "POST", "url": "/v1/exports", "headers": {"Idempotency-Key": "first export"}},
    ]


def write_installation(settings):
    prepare(settings)
    export_built_in("resnet18", settings, lambda *_: None)
    with InProcess(create_app(settings), headers=bearer(ADMIN_KEY)) as api, closing(Database(settings.database)) as db:
        worker = Worker(api, db, settings)
        keys = make_keys(api)
        known = fill(api, worker)
        known["exchanges"] = [
            {"request": request, "answer": ask(api, request, Path())} for request in requests(api, known, keys)
        ]
        for command in (["doctor", "--deep"], ["backup", "backup"]):
            subprocess.run([sys.executable, "-m", "skulens", *command], check=True)
    shutil.rmtree(settings.work_dir)  # a real worker removes each job's scratch folder
    return known | {"files": len(json.loads(Path("backup/backup.json").read_bytes())["files"])}


def write_run():
    """Stop a training run in its second epoch. Return its settings, its history so far, and a finished result."""
    write({f"photos/{name}": content for name, content in photos().items()})
    torch.manual_seed(0)
    pattern = 0.05 * torch.randn(251)  # repeated, so that the frozen weights compress to almost nothing
    start = timm.create_model(TRAINING["encoder"], num_classes=0).state_dict()
    for tensor in start.values():
        if tensor.ndim > 1:
            tensor.copy_(pattern[torch.arange(tensor.numel()) % len(pattern)].view_as(tensor))
    save_file(start, TRAINING["weights"])

    def stop(stage, _fraction):
        if stage.startswith("Epoch 2"):
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        skulens_training.train("photos", "run", progress=stop, **TRAINING)
    result = skulens_training.train("photos", "finished", **TRAINING)
    history = json.loads(Path("run/history.json").read_text())
    return {"settings": TRAINING, "history": history, "queries": result["queries"], "result_keys": sorted(result)}


def anonymous(member):
    """Drop the owner, and date the file long ago: the doctor clears only what has lain for a day."""
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=1_600_000_000, deep=False)


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["SKULENS_DATA_DIR"] = str(Path("data").absolute())
        settings = Settings(admin_key=ADMIN_KEY, model="resnet18", arithmetic="float32")
        known = write_installation(settings) | {"run": write_run()}
        with tarfile.open(HERE / "stored.tar.xz", "w:xz", preset=9) as archive:
            for name in ("data", "backup", "crops", "photos", "run", TRAINING["weights"]):
                archive.add(name, filter=anonymous)
    (HERE / "answers.json").write_text(json.dumps(known, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
