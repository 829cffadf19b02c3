"""Large boxes are cut at a reduced scale, and clients take turns at the decoder."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from PIL import Image

from skulens.vision import turns
from skulens.vision.cutting import Detail, cut_boxes
from tests.support.pictures import PACKSHOTS, encoded, with_orientation

PHOTO = PACKSHOTS[0].convert("RGB").resize((1_203, 1_605), Image.Resampling.BICUBIC)
BOXES = [[0, 0, 9_999, 9_999], [101.5, 203, 700, 900], [50, 60, 90, 70], [3, 700, 1_200, 20], [2_000, 0, 5, 5]]


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_each_box_keeps_the_detail_that_it_needs_whatever_the_others_are(format):
    sideways = PHOTO.transpose(Image.Transpose.ROTATE_90)
    file = io.BytesIO(encoded(sideways, format, exif=with_orientation(6), quality=95))
    *cuts, outside = cut_boxes(file, BOXES, Detail(100, 16), np.asarray)
    assert [cut.shape[:2] for cut in cuts] == [(101, 76), (113, 89), (70, 90), (20, 1_200)]
    assert "1203 x 1605" in str(outside)
    for box, cut in zip(BOXES, cuts, strict=False):
        assert np.array_equal(cut, cut_boxes(file, [box], Detail(100, 16), np.asarray)[0])
        x, y, width, height = box
        exact = PHOTO.resize(cut.shape[1::-1], box=(x, y, min(x + width, 1_203), min(y + height, 1_605)))
        assert np.abs(cut - np.asarray(exact, float)).mean() < 8


def test_a_phones_photo_waits_for_neither_a_huge_one_nor_another_keys_backlog():
    done, entered = threading.Event(), threading.Semaphore(0)

    def hold(key, pixels):
        turns.client.set(key)
        with turns.decoding_turn(pixels), turns.decoding_turn(pixels):
            entered.release()
            done.wait(30)

    with ThreadPoolExecutor(7) as threads:
        holding = [threads.submit(hold, *each) for each in [(1, 120e6), (2, 120e6), *[(3, 12e6)] * 4, (4, 12e6)]]
        assert [entered.acquire(timeout=seconds) for seconds in (10, 10, 10, 0.2)] == [True, True, True, False]
        done.set()
        assert not wait(holding, 30).not_done
