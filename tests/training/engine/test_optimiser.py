import pytest

from skulens_training.engine.optimiser import rate_factor


def test_the_rate_rises_and_then_falls_by_a_cosine_to_its_floor():
    shares = [rate_factor(step, 110, warmup=0.1, floor=0.2) for step in (0, 10, 11, 44, 110)]
    assert shares == pytest.approx([1 / 11, 1, 1, 0.2 + 0.8 * 0.75, 0.2])
