"""A gap between boxes is only empty if the photo shows nothing in it."""

import pytest

from skulens.shelf import arrange
from skulens.vision import packages
from skulens.vision.clutter import find_occupied


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_missed_product_leaves_no_gap_and_a_sold_out_one_does(mode):
    photo = packages.shelves().convert(mode).convert("RGB")
    boxes = [box for _, box in packages.facings()]
    del boxes[10]
    sold_out, missed = arrange(boxes, photo.size).gaps
    occupied = find_occupied(photo, [sold_out.box, missed.box], boxes)
    assert arrange(boxes, photo.size, occupied).gaps == [sold_out]


def test_no_places_or_no_products_give_nothing():
    photo = packages.not_a_product()
    assert find_occupied(photo, [], [(0, 0, 50, 50)]) == find_occupied(photo, [(0, 0, 50, 50)], []) == []
    assert find_occupied(photo, [(10, 10, 0.2, 0.2)], [(0, 0, 50, 50)]) == []
