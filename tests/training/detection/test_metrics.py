import numpy as np
import pytest

from skulens.vision.boxes import as_boxes
from skulens.vision.detector import Detections
from skulens_training.detection.metrics import best_threshold, choose_threshold, match, score


def row(*places):
    return as_boxes([(20 * place, 0, 10, 10) for place in places])


def test_a_true_box_is_matched_once_and_by_half_or_more():
    boxes = as_boxes([(1, 0, 10, 10), (0, 0, 10, 10), (24, 0, 10, 10), (23, 0, 10, 10)])
    assert match(boxes, row(0, 1)).tolist() == [0, -1, -1, 1]
    assert match(boxes, row()).tolist() == [-1] * 4


def test_scores_are_those_worked_out_by_hand():
    # Ranked over both photos: right, wrong, wrong, right, right. One of the four true boxes is never found.
    found = [Detections(row(0, 7, 1), np.float32([0.9, 0.8, 0.5])), Detections(row(7, 0), np.float32([0.7, 0.6]))]
    scores = score(found, [row(0, 1), row(0, 1)], 0.55)
    assert scores == pytest.approx({"ap50": (1 + 0.6 + 0.6) / 4, "precision": 0.5, "recall": 0.5, "f1": 0.5})


def test_hundreds_of_boxes_on_a_photo_all_count():
    truth = row(*range(600))
    assert score([Detections(truth, np.linspace(1, 0.5, 600))], [truth], 0.5)["ap50"] == 1


def test_finding_nothing_scores_nothing():
    assert set(score([Detections(row(), np.float32([]))], [row(0)], 0.5).values()) == {0}


def test_the_threshold_lies_midway_between_right_and_wrong_boxes():
    found = [Detections(row(0, 1, 5, 6), np.float32([0.9, 0.7, 0.3, 0.1]))]
    assert best_threshold(found, [row(0, 1)]) == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize(("photos", "expected"), [(1, 0.33), (40, 0.14)])
def test_one_photo_with_no_wrong_box_cannot_pull_the_threshold_down_but_many_can(photos, expected):
    found = Detections(row(0, 1), np.float32([0.9, 0.2]))
    assert choose_threshold([found] * photos, [row(0, 1)] * photos) == pytest.approx(expected, abs=0.01)
