import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from skulens.vision import Bundle
from skulens.vision.bundle import write_manifest
from skulens.vision.detector import BUILT_IN_FOLDER, Detector
from skulens_training import TrainingError, train_detector
from skulens_training.cli.commands import main
from skulens_training.detection.built_in import make_built_in
from skulens_training.detection.bundles import load_network
from skulens_training.detection.network import ServedDetector
from skulens_training.detection.views import normalise
from tests.support.service import free_port


@pytest.fixture(autouse=True)
def small_views(monkeypatch):
    monkeypatch.setattr("skulens_training.detection.views.VIEW_SIDE", 96)


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    """A YOLO set of products that the built-in detector does not know: thin rings on noise."""
    folder, rng = tmp_path_factory.mktemp("hylle 数据"), np.random.default_rng(0)
    for name in range(4):
        photo, lines = Image.fromarray(rng.integers(90, 160, (192, 256, 3), np.uint8)), []
        for x, y in np.mgrid[32:256:64, 32:192:64].reshape(2, -1).T + rng.integers(-6, 6, (12, 2)):
            ImageDraw.Draw(photo).circle((x, y), 10, outline="black", width=3)
            lines.append(f"0 {x / 256} {y / 192} {48 / 256} {48 / 192}\n")
        photo.save(folder / f"{name}.png")
        (folder / f"{name}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("product\n")
    return folder


def test_it_learns_new_products_and_its_bundle_serves_what_was_scored(rings, tmp_path):
    result = train_detector(rings, tmp_path, steps=100)
    assert result["baseline"]["ap50"] < 0.4
    assert result["metrics"]["ap50"] > 0.8
    assert (result["recommended"], result["steps"]) == (True, 100)
    assert (result["trained_on"], result["held_out"]) == (
        {"photos": 3, "boxes": 36},
        {"photos": 1, "boxes": 12, "composed": False},
    )
    assert "one held-out photo with 12 products" in result["summary"]
    bundle = Bundle.open(tmp_path / "bundle")
    assert bundle.threshold == result["threshold"]

    pixels = np.asarray(Image.open(rings / "0.png"))
    with torch.inference_mode():
        in_torch = ServedDetector(load_network(bundle)[0]).eval()(normalise(torch.tensor(pixels)[None] / 255))[0]
    np.testing.assert_allclose(Detector(bundle)._run(pixels), in_torch, rtol=2e-3, atol=2e-3)

    assert train_detector(rings, tmp_path, steps=100) == result
    with pytest.raises(TrainingError, match="differs in seed"):
        train_detector(rings, tmp_path, steps=100, seed=1)


def test_a_stopped_run_ends_where_an_unbroken_one_does(rings, tmp_path, monkeypatch):
    monkeypatch.setattr("skulens_training.detection.task._CHECKPOINT_SECONDS", 0)

    def stop(stage, fraction):
        if stage.startswith("Epoch 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_detector(rings, tmp_path / "broken", steps=4, progress=stop)
    stages = []
    train_detector(rings, tmp_path / "broken", steps=4, progress=lambda stage, _: stages.append(stage))
    train_detector(rings, tmp_path / "whole", steps=4)
    assert stages[0].startswith("Epoch 3")
    assert Bundle.open(tmp_path / "broken/bundle").sha256 == Bundle.open(tmp_path / "whole/bundle").sha256


def test_another_architecture_is_scored_and_the_built_in_one_trained(rings, tmp_path, capsys):
    other = Bundle.open(shutil.copytree(BUILT_IN_FOLDER, tmp_path / "other"))
    write_manifest(replace(other, origin={}, threshold=1))
    main(
        ["detector", str(rings), "--out", str(tmp_path / "run"), "--start", str(other.folder), "--steps", "1", "--json"]
    )
    assert json.loads(capsys.readouterr().out)["baseline"]["recall"] == 0
    assert load_network(Bundle.open(tmp_path / "run/bundle"))


def test_with_no_boxes_it_composes_shelves_and_says_what_that_score_is_worth(data, tmp_path):
    result = train_detector(None, tmp_path, products=data, minutes=0.01)
    assert result["held_out"]["composed"]
    assert result["trained_on"]["boxes"] > 30
    assert "Composed shelves are easier than real ones" in result["summary"]
    assert {file.name for file in tmp_path.iterdir()} - {".lock"} == {
        "bundle",
        "history.json",
        "plan.json",
        "result.json",
    }


def test_what_cannot_work_is_refused_with_its_cause(rings, data, bundle, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes.txt").touch()
    for code, arguments in [
        ("no_dataset", {"data": data}),
        ("no_dataset", {"data": None, "products": tmp_path / "used"}),
        ("invalid_setting", {"data": None}),
        ("invalid_setting", {"minutes": float("nan")}),
        ("unusable_weights", {"start": bundle.folder}),
        ("folder_in_use", {"out": tmp_path / "used"}),
    ]:
        with pytest.raises(TrainingError) as raised:
            train_detector(**{"data": rings, "out": tmp_path / "run"} | arguments)
        assert raised.value.code == code


@pytest.mark.large
def test_it_trains_under_torchrun(rings, tmp_path):
    torchrun = f"-m torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --master-port={free_port()}"
    command = [sys.executable, *torchrun.split(), "-m", "--", "skulens_training", "detector", rings, "--out", tmp_path]
    options = ["--minutes", "0.1", "--device", "cpu", "--json"]
    ended = subprocess.run([*command, *options], capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    assert "2 processes" in json.loads(ended.stdout)["hardware"]


@pytest.mark.large
def test_the_built_in_detectors_script_makes_a_bundle_that_runs_and_trains_further(tmp_path):
    bundle = make_built_in(tmp_path, shelves=2, steps=2)
    assert load_network(Bundle.open(bundle.folder))
    assert Detector(bundle).detect(Image.new("RGB", (300, 500)), min_score=0).boxes.shape[1] == 4
    assert b"site-packages" not in (bundle.folder / "model.onnx").read_bytes()
