import argparse
import os
import subprocess
import sys

import pytest
import timm
import torch
import torchvision

from skulens_training import TrainingError
from skulens_training.backbones import build_backbone
from skulens_training.backbones.weights import published_weights
from tests.support.training import refused


@pytest.fixture(scope="module")
def state():
    return torchvision.models.resnet18().state_dict()


def under(prefix, state):
    return {prefix + name: value for name, value in state.items()}


def zeros(state):
    return {name: torch.zeros_like(value) for name, value in state.items()}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda s: s,
        lambda s: {name: value.half() for name, value in s.items() if "num_batches" not in name},
        lambda s: {"state_dict": under("module.encoder_k.", zeros(s)) | under("module.encoder_q.", s), "epoch": 200},
        lambda s: {
            "teacher": under("backbone.", zeros(s)),
            "student": under("backbone.", s),
            "args": argparse.Namespace(),
        },
        lambda s: {"model": under("target_network.", zeros(s)) | under("online_network.", s)},
    ],
    ids=["plain", "half", "moco", "dino", "byol"],
)
def test_a_users_checkpoint_loads_as_training_code_saves_it(state, wrap, tmp_path):
    torch.save(wrap(state), tmp_path / "checkpoint.pth.tar")
    network = build_backbone("resnet18", weights=tmp_path / "checkpoint.pth.tar", image_size=32).network
    torch.testing.assert_close(network.layer4[1].conv2.weight, state["layer4.1.conv2.weight"], atol=1e-4, rtol=1e-3)


def test_a_file_is_never_run_as_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"conv1.weight": Payload()}, tmp_path / "weights.pt")
    with refused("unusable_weights", "never loaded"):
        build_backbone("resnet18", weights=tmp_path / "weights.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("saved", "encoder", "cause"),
    [
        ("resnet34", "resnet18", r"\d+ spare, such as layer1.2"),
        ("resnet18", "resnet50", r"\d+ missing.*\d+ misshapen"),
        ("resnet18", "dinov2-small", "223 missing"),
    ],
)
def test_another_networks_weights_are_refused(saved, encoder, cause, tmp_path):
    torch.save(timm.create_model(saved).state_dict(), tmp_path / "weights.pt")
    with refused("unusable_weights", cause):
        build_backbone(encoder, weights=tmp_path / "weights.pt", image_size=56)


@pytest.mark.parametrize("name", ["cut.safetensors", "cut.pt"])
def test_a_missing_or_damaged_file_is_named(name, tmp_path):
    with refused("unusable_weights", f"There is no .*{name}"):
        build_backbone("resnet18", weights=tmp_path / name)
    (tmp_path / name).write_bytes(b"PK\3\4 and no more")
    with refused("unusable_weights", f"{name} is damaged"):
        build_backbone("resnet18", weights=tmp_path / name)


def test_timms_own_download_gives_the_pinned_weights():
    pinned, by_name = (build_backbone(name, weights="pretrained") for name in ("resnet18", "resnet18.a1_in1k"))
    torch.testing.assert_close(pinned.state_dict(), by_name.state_dict())


@pytest.mark.large
def test_with_no_hub_the_way_out_is_named(data, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "skulens_training", "run", data, "--out", tmp_path / "run"]
    ended = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.strip().endswith("set weights to that file.")


def test_published_weights_come_from_the_weights_folder_when_one_is_set(tmp_path, monkeypatch):
    real = published_weights("resnet18")
    monkeypatch.setenv("SKULENS_WEIGHTS_DIR", str(tmp_path))
    with pytest.raises(TrainingError, match="SKULENS_WEIGHTS_DIR is set"):
        build_backbone("resnet18", weights="pretrained")
    (tmp_path / "resnet18").symlink_to(real.parent)
    assert published_weights("resnet18") == tmp_path / "resnet18/model.safetensors"
