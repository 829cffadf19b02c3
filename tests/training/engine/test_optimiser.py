from types import SimpleNamespace

import pytest
import torch

from skulens_training.engine.optimiser import build_optimiser, rate_factor


def test_the_rate_rises_and_then_falls_by_a_cosine_to_its_floor():
    shares = [rate_factor(step, 110, warmup=0.1, floor=0.2) for step in (0, 10, 11, 44, 110)]
    assert shares == pytest.approx([1 / 11, 1, 1, 0.2 + 0.8 * 0.75, 0.2])


def test_sgd_is_sound_after_a_first_step_that_the_gradient_scaler_skipped(monkeypatch):
    monkeypatch.setattr(
        torch, "empty_like", lambda tensor: torch.full_like(tensor, torch.nan)
    )  # as unwritten memory may be
    network = torch.nn.Linear(1, 1, bias=False)
    settings = SimpleNamespace(optimizer="sgd", learning_rate=0.1, head_rate=0.1, weight_decay=0.0)
    optimiser, scaler, start = build_optimiser(network, settings), torch.amp.GradScaler("cpu"), network.weight.item()
    optimiser.param_groups[0]["lr"] = 0.1
    for slope in (torch.inf, 1):
        optimiser.zero_grad()
        scaler.scale(slope * network.weight.sum()).backward()
        scaler.step(optimiser)
        scaler.update()
    assert network.weight.item() == pytest.approx(start - 0.1, abs=1e-6)
