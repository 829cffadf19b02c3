import itertools

import pytest
import torch

from skulens_training import train
from skulens_training.embedding.methods.supcon import SupCon
from skulens_training.engine import loop
from tests.support.training import QUICK, refused, weights_of


def same_weights(first, second):
    torch.testing.assert_close(weights_of(first), weights_of(second), atol=0, rtol=0)


def breaking_at(step):
    steps = itertools.count()

    def progress(stage, fraction):
        if stage.startswith("Epoch") and next(steps) == step:
            raise KeyboardInterrupt

    return progress


@pytest.fixture
def eager_saves(monkeypatch):
    monkeypatch.setattr(loop, "CHECK_EVERY", 2)


@pytest.mark.parametrize(
    "settings",
    [{"method": "moco", "optimizer": "sgd"}, {"method": "byol"}, {"method": "cs-scl", "precision": "float16"}],
    ids=["moco", "byol", "float16"],
)
@pytest.mark.usefixtures("eager_saves")
def test_a_run_broken_in_mid_epoch_resumes_to_the_same_result(data, tmp_path, settings):
    settings = QUICK | {"epochs": 3, "checkpoint_seconds": 0} | settings
    whole = train(data, tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "broken", progress=breaking_at(5), **settings)
    steps = []
    resumed = train(data, tmp_path / "broken", progress=lambda stage, _: steps.append(stage[:7]), **settings)
    assert [stage for stage in steps if stage.startswith("Epoch")] == ["Epoch 2"] * 2 + ["Epoch 3"] * 3
    same_weights(tmp_path / "whole", tmp_path / "broken")
    assert [epoch["loss"] for epoch in resumed["history"]] == [epoch["loss"] for epoch in whole["history"]]
    assert resumed["metrics"] == whole["metrics"]


@pytest.mark.usefixtures("eager_saves")
def test_a_damaged_checkpoint_is_named(data, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path, progress=breaking_at(3), checkpoint_seconds=0, **QUICK)
    (tmp_path / "checkpoint-training.pt").write_bytes(b"cut")
    with refused("unusable_checkpoint", "Delete it"):
        train(data, tmp_path, **QUICK)


def test_the_seed_alone_decides_a_run_whether_it_streams_or_not(data, tmp_path):
    before = torch.get_rng_state()
    for name, settings in {"kept": {}, "streamed": {"memory_gb": 0}, "other": {"seed": 1}}.items():
        train(data, tmp_path / name, **QUICK | settings)
    same_weights(tmp_path / "kept", tmp_path / "streamed")
    with pytest.raises(AssertionError):
        same_weights(tmp_path / "kept", tmp_path / "other")
    assert torch.equal(torch.get_rng_state(), before)


def test_in_mixed_precision_the_network_is_in_16_bits_and_the_loss_in_32(data, tmp_path, monkeypatch):
    seen, forward, loss = set(), SupCon.forward, SupCon.loss

    def watched_forward(self, views):
        outputs = forward(self, views)
        if self.training:
            seen.add((outputs[0].dtype, views[0].is_contiguous(memory_format=torch.channels_last)))
        return outputs

    def watched_loss(self, outputs, labels):
        seen.add((outputs[0].dtype, torch.is_autocast_enabled("cpu")))
        return loss(self, outputs, labels)

    monkeypatch.setattr(SupCon, "forward", watched_forward)
    monkeypatch.setattr(SupCon, "loss", watched_loss)
    train(data, tmp_path, **QUICK | {"precision": "bfloat16"})
    assert seen == {(torch.bfloat16, True), (torch.float32, False)}


def test_a_nan_stops_the_run_and_leaves_no_model(data, tmp_path):
    diverging = {"method": "cross-entropy", "optimizer": "sgd", "learning_rate": 1000, "weight_decay": 1, "epochs": 10}
    with refused("not_finite", r"NaN or infinite in epoch \d+. Lower learning_rate"):
        train(data, tmp_path, **QUICK | diverging)
    assert not (tmp_path / "backbone").exists()


def test_only_the_last_blocks_change(data, tmp_path):
    train(data, tmp_path / "first", **QUICK)
    train(data, tmp_path / "second", train_blocks=1, **QUICK | {"weights": tmp_path / "first"})
    first, second = weights_of(tmp_path / "first"), weights_of(tmp_path / "second")
    assert {name.split(".")[0] for name in first if not torch.equal(first[name], second[name])} == {"layer4", "0", "2"}


@pytest.mark.large
def test_compiling_changes_nothing_but_rounding(data, tmp_path):
    plain, compiled = (train(data, tmp_path / str(on), compile=on, optimizer="sgd", **QUICK) for on in (False, True))
    assert compiled["history"][-1]["loss"] == pytest.approx(plain["history"][-1]["loss"], rel=1e-2)
