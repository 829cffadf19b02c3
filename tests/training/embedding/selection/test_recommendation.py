import numpy as np
import pytest

from skulens_training.embedding.selection.recommendation import is_better_draft, reason_to_reject_quantised, recommend
from skulens_training.embedding.selection.scoring import Scores


def scores(correct, speed, start=0):
    """Return scores that are right on `correct` of 200 queries, from `start` on."""
    flags = np.roll(np.arange(200) < correct, start)
    return Scores(metrics={"top1": correct / 200}, correct=flags, crops_per_second=speed)


@pytest.mark.parametrize(
    ("others", "advice"),
    [
        ({}, ("live", "live")),
        ({"small": scores(150, 100)}, ("live", "live")),
        ({"small": scores(162, 100)}, ("live", "small")),
        ({"small": scores(172, 100, start=20)}, ("live", "small")),
        ({"small": scores(172, 100)}, ("live", "small")),
        ({"twin": scores(171, 5, start=20)}, ("live", "live")),
        ({"small": scores(185, 100)}, ("small", "small")),
        ({"small": scores(170, 100), "large": scores(190, 4)}, ("large", "large")),
    ],
)
def test_only_a_clear_gain_is_worth_a_switch(others, advice):
    assert recommend({"live": scores(170, 4), **others}, "live") == advice


def test_nothing_is_advised_over_a_model_that_could_not_be_scored():
    assert recommend({"small": scores(190, 100)}, "live") == ("live", "live")


@pytest.mark.parametrize(
    ("agreement", "speed", "correct", "cause"),
    [
        (0.14, 9, 170, "move too far"),
        (np.nan, 9, 170, "move too far"),
        (0.99, 3, 170, "0.8 times"),
        (0.99, 9, 160, "falls"),
    ],
)
def test_a_quantised_model_that_is_ruined_slow_or_worse_is_not_offered(agreement, speed, correct, cause):
    assert cause in reason_to_reject_quantised(scores(170, 4), agreement, speed, scores(correct, speed))
    assert reason_to_reject_quantised(scores(170, 4), 0.99, 9, scores(168, 9)) is None


def test_a_draft_is_offered_only_if_it_gains_and_not_at_the_cost_of_new_skus():
    unseen, current = np.arange(200) < 30, scores(160, 100)
    assert is_better_draft(scores(165, 100), current, unseen)
    assert not is_better_draft(scores(160, 100), current, unseen)
    assert not is_better_draft(scores(175, 100, start=10), current, unseen)
    assert not is_better_draft(scores(175, 100, start=2), current, unseen)
