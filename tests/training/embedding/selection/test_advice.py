import numpy as np
import pytest

from skulens_training.embedding.selection.advice import recommend, why_not_quantised
from skulens_training.embedding.selection.scoring import Marks


def marks(right, speed, start=0):
    """Right on `right` of 200 queries, from `start` on."""
    flags = np.roll(np.arange(200) < right, start)
    return Marks(figures={"top1": right / 200}, right=flags, crops_per_second=speed)


@pytest.mark.parametrize(
    ("others", "advice"),
    [
        ({}, ("live", "live")),
        ({"small": marks(150, 100)}, ("live", "live")),
        ({"small": marks(162, 100)}, ("live", "small")),
        ({"small": marks(172, 100, start=20)}, ("live", "small")),
        ({"twin": marks(171, 5, start=20)}, ("live", "live")),
        ({"small": marks(185, 100)}, ("small", "small")),
        ({"small": marks(170, 100), "large": marks(190, 4)}, ("large", "large")),
    ],
)
def test_only_a_clear_gain_is_worth_a_switch(others, advice):
    assert recommend({"live": marks(170, 4), **others}, "live") == advice


def test_nothing_is_advised_over_a_model_that_could_not_be_scored():
    assert recommend({"small": marks(190, 100)}, "live") == ("live", "live")


@pytest.mark.parametrize(
    ("agreement", "speed", "right", "cause"),
    [
        (0.14, 9, 170, "move too far"),
        (np.nan, 9, 170, "move too far"),
        (0.99, 3, 170, "0.8 times"),
        (0.99, 9, 160, "falls"),
    ],
)
def test_a_quantised_model_that_is_ruined_slow_or_worse_is_not_offered(agreement, speed, right, cause):
    assert cause in why_not_quantised(marks(170, 4), agreement, speed, marks(right, speed))
    assert why_not_quantised(marks(170, 4), 0.99, 9, marks(168, 9)) is None
