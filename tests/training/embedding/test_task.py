import pytest
import torch

from skulens.recipes.methods import METHOD_SPECS
from skulens_training import train
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.methods.byol import byol_loss
from skulens_training.embedding.methods.simclr import SimClr
from tests.support.training import QUICK, method, refused, teacher_for, write


@pytest.mark.parametrize("name", METHODS)
def test_each_method_lowers_its_loss(tmp_path, name):
    data = write(tmp_path / "data", "abcdef", range(2))
    still = {"ema_momentum": 1} if "ema_momentum" in METHOD_SPECS[name].defaults else {}  # or the target moves
    settings = QUICK | still | teacher_for(name, tmp_path) | {"method": name, "epochs": 40, "batch_size": 12}

    def last_losses(folder, **rates):
        return sum(epoch["loss"] for epoch in train(data, tmp_path / folder, **settings | rates)["history"][-10:])

    assert last_losses("trained") < 0.95 * last_losses("frozen", learning_rate=1e-9, head_rate=1e-9)


def test_a_collapse_stops_the_run(data, tmp_path, monkeypatch):
    # BYOL's loss with no predictor and no momentum encoder is met by giving every picture one embedding.
    monkeypatch.setattr(SimClr, "loss", lambda self, outputs, labels: byol_loss(outputs[0], outputs[0]))
    with refused("collapsed", r"almost the same embedding \(a spread of 0.0\d+, from 0.[1-9]"):
        train(data, tmp_path, **QUICK | {"method": "simclr", "epochs": 30, "learning_rate": 0.01})


def test_byol_with_a_dead_backbone_is_a_collapse(data, tmp_path):
    torch.save({k: v * 0 for k, v in method("byol").backbone.state_dict().items()}, tmp_path / "dead.pt")
    with refused("collapsed", "in epoch 4"):
        train(data, tmp_path / "run", **QUICK | {"method": "byol", "weights": tmp_path / "dead.pt", "epochs": 9})
