import numpy as np
import pytest

from skulens_training.improving.advice import recommend
from skulens_training.improving.scoring import Marks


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
