import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision.ops import box_iou, generalized_box_iou

from skulens.vision.boxes import as_boxes, iou
from skulens.vision.detector import _look, _suppress
from skulens_training.detection.loss import cell_targets, detection_loss, generalised_iou

NONE = as_boxes([])
SIDES = st.floats(10, 60)


@given(st.lists(st.tuples(SIDES, SIDES), min_size=1, max_size=4))
def test_the_served_decoder_turns_targets_back_into_their_boxes(sizes):
    boxes = as_boxes([(64 * (i % 2) + 2, 64 * (i // 2) + 3, *size) for i, size in enumerate(sizes)])
    targets = cell_targets(boxes, NONE, 128)
    cells = _look(Image.new("RGB", (128, 128)), lambda pixels: targets[[4, 0, 1, 2, 3]], 1)
    found, scores = _suppress(*cells, min_score=0)
    assert iou(boxes, found).max(axis=1) == pytest.approx(1, abs=1e-3)
    assert scores == pytest.approx(1)
    assert targets[5].sum() == pytest.approx(len(boxes))


def test_a_cut_box_scores_less_and_a_sliver_is_no_product():
    half, sliver = (cell_targets(as_boxes([(x, 10, 40, 40)]), NONE, 64) for x in (-20, -34))
    assert 0.5 < half[4].max() < 0.7
    assert not sliver[4].any()


def test_a_crowd_is_neither_product_nor_background():
    targets = torch.from_numpy(cell_targets(NONE, as_boxes([(0, 0, 32, 64)]), 64))[None]
    logits = torch.full((1, 1, 8, 8), -20.0)
    logits[..., :4] = 5
    assert detection_loss(logits, torch.ones(1, 4, 8, 8), targets)[0] < 1e-6
    assert detection_loss(logits.flip(3), torch.ones(1, 4, 8, 8), targets)[0] > 100


def test_overlaps_are_torchvisions():
    predicted, wanted = torch.rand(2, 50, 4, generator=torch.Generator().manual_seed(0)) * 30 + 1
    sign = torch.tensor([-1, -1, 1, 1])
    theirs = [measure(predicted * sign, wanted * sign).diagonal() for measure in (box_iou, generalized_box_iou)]
    torch.testing.assert_close(list(generalised_iou(predicted, wanted)), theirs)


def test_the_loss_is_zero_for_the_targets_and_for_nothing_near_them():
    targets = torch.from_numpy(cell_targets(as_boxes([(5, 9, 40, 50), (60, 60, 50, 30)]), NONE, 128))[None]
    logits, distances = targets[:, 4:5].logit(1e-7), targets[:, :4]
    loss, boxes = detection_loss(logits, distances, targets)
    assert (loss.item(), boxes.item()) == pytest.approx((0, 2), abs=1e-3)
    assert detection_loss(logits, distances * 1.2, targets)[0] > 0.5
    assert detection_loss(logits.roll(1, 3), distances, targets)[0] > 0.5
