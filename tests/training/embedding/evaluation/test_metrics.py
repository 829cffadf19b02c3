import numpy as np
import pytest

from skulens_training.embedding.evaluation.metrics import compute_metrics, most_confused


def test_metrics_by_hand():
    truth = np.array([0, 0, 0, 1])
    ranked = np.array([[0, 1], [0, 1], [1, 0], [2, 0]])
    # SKU 0 has precision 1 and recall 2/3, SKU 1 is never right, and SKU 2 has no query.
    assert compute_metrics(ranked, truth) == pytest.approx({"top1": 0.5, "top5": 0.75, "macro_f1": (0.8 + 0) / 2})


def test_a_pair_is_confused_in_either_direction():
    truth, guesses = np.array([2, 0, 1, 1, 3]), np.array([3, 1, 0, 1, 3])
    assert most_confused(guesses, truth, 5) == [(2, 2), (0, 1)]
