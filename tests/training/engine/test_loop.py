import itertools

import pytest
import torch

from skulens.recipes.methods import METHOD_SPECS
from skulens_training import train
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.methods.byol import byol_loss
from skulens_training.embedding.methods.simclr import SimClr
from skulens_training.embedding.methods.supcon import SupCon
from skulens_training.engine import loop
from skulens_training.engine.optimiser import rate_factor
from tests.support.training import QUICK, method, refused, weights_of, write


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


@pytest.mark.parametrize("name", METHODS)
def test_each_method_lowers_its_loss(tmp_path, name):
    data = write(tmp_path / "data", "abcdef", range(2))
    still = {"ema_momentum": 1} if "ema_momentum" in METHOD_SPECS[name].defaults else {}  # or the target moves
    settings = QUICK | still | {"method": name, "epochs": 40, "batch_size": 12}

    def last_losses(folder, **rates):
        return sum(epoch["loss"] for epoch in train(data, tmp_path / folder, **settings | rates)["history"][-10:])

    assert last_losses("trained") < 0.95 * last_losses("frozen", learning_rate=1e-9, head_rate=1e-9)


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


def test_a_collapse_stops_the_run(data, tmp_path, monkeypatch):
    # BYOL's loss with no predictor and no slow copy is met by giving every picture one embedding.
    monkeypatch.setattr(SimClr, "loss", lambda self, outputs, labels: byol_loss(outputs[0], outputs[0]))
    with refused("collapsed", r"almost the same embedding \(a spread of 0.0\d+, from 0.[1-9]"):
        train(data, tmp_path, **QUICK | {"method": "simclr", "epochs": 30, "learning_rate": 0.01})


def test_byol_with_a_dead_backbone_is_a_collapse(data, tmp_path):
    torch.save({k: v * 0 for k, v in method("byol").backbone.state_dict().items()}, tmp_path / "dead.pt")
    with refused("collapsed", "in epoch 4"):
        train(data, tmp_path / "run", **QUICK | {"method": "byol", "weights": tmp_path / "dead.pt", "epochs": 9})


def test_only_the_last_blocks_change(data, tmp_path):
    train(data, tmp_path / "first", **QUICK)
    train(data, tmp_path / "second", train_blocks=1, **QUICK | {"weights": tmp_path / "first"})
    first, second = weights_of(tmp_path / "first"), weights_of(tmp_path / "second")
    assert {name.split(".")[0] for name in first if not torch.equal(first[name], second[name])} == {"layer4", "0", "2"}


def test_the_rate_rises_and_then_falls_by_a_cosine_to_its_floor():
    shares = [rate_factor(step, 110, warmup=0.1, floor=0.2) for step in (0, 10, 11, 44, 110)]
    assert shares == pytest.approx([1 / 11, 1, 1, 0.2 + 0.8 * 0.75, 0.2])


@pytest.mark.large
def test_compiling_changes_nothing_but_rounding(data, tmp_path):
    plain, compiled = (train(data, tmp_path / str(on), compile=on, optimizer="sgd", **QUICK) for on in (False, True))
    assert compiled["history"][-1]["loss"] == pytest.approx(plain["history"][-1]["loss"], rel=1e-2)
