"""A block of facings shares one embedding, and a lone pack in it is not taken for its neighbours."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from skulens.recognition import repeats
from skulens.recognition.shelves import recognise_shelf
from skulens.vision import packages
from tests.support.twins import pack, twins

SIDE = 96


class Oracle:
    """An encoder that knows which SKU each facing is, and counts what it is asked."""

    bundle = SimpleNamespace(input_size=SIDE)

    def __init__(self, sku_of):
        self.sku_of, self.asked = sku_of, 0

    def embed(self, crops, background):
        skus = [self.sku_of[crop.tobytes()] for crop in crops]
        self.asked += len(skus)
        return twins().world.photos(skus)


def recognise_row(skus, pitch=SIDE):
    """Return the SKU that each facing of a row gets, and how many were embedded. All are seen in one light."""
    facings = [packages.on_shelf(pack(sku), 1000).resize((SIDE, SIDE)) for sku in skus]
    photo, boxes = Image.new("RGB", (pitch * len(skus), SIDE)), [[pitch * i, 0, SIDE, SIDE] for i in range(len(skus))]
    for facing, box in zip(facings, boxes, strict=True):
        photo.paste(facing, box[:2])
    encoder = Oracle({np.asarray(facing).tobytes(): sku for facing, sku in zip(facings, skus, strict=True)})
    queries = recognise_shelf(photo, boxes, replace(twins().context(), encoder=encoder))
    return [query.shortlist.rivals[0].sku for query in queries], encoder.asked


def test_a_block_is_embedded_once_and_facings_that_stand_apart_each_for_itself():
    row = [0] * 10 + [2] * 3
    assert recognise_row(row) == (row, 2)
    assert recognise_row([0, 0, 0], pitch=2 * SIDE) == ([0, 0, 0], 3)


@pytest.mark.parametrize("lone", [1, 4], ids=["another flavour", "another brand"])
def test_a_lone_pack_that_passes_for_its_neighbour_is_still_found(lone, monkeypatch):
    for least in ("_MIN_COLOUR", "_MIN_PATTERN", "_MIN_TINT"):
        monkeypatch.setattr(repeats, least, -1)
    row = [0, 0, lone, 0, 0]
    found, embedded = recognise_row(row)
    assert (found, 2 <= embedded < 5) == (row, True)
