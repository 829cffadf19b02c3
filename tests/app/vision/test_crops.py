import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skulens.vision import ImageError, read_crop
from skulens.vision.crops import looks_like_packshot
from skulens.vision.cutouts import read_cutouts
from tests.support.pictures import PACKSHOTS, encoded, with_orientation

PHOTO = PACKSHOTS[2]  # 280 x 360


def cut(*boxes, content=None):
    cutouts = read_cutouts(io.BytesIO(content or encoded(PHOTO)), boxes, 32)
    return [each if isinstance(each, ImageError) else each.crop for each in cutouts]


def test_the_whole_crop_is_kept_to_its_edges():
    tall = Image.new("RGB", (100, 400), "white")
    tall.paste("red", (0, 0, 100, 40))
    assert read_crop(encoded(tall), 32)[0].tolist() == [[255, 0, 0]] * 32


def test_a_box_gives_the_pixels_of_that_crop_sent_alone():
    assert np.array_equal(cut([10, 20, 100, 200])[0], read_crop(encoded(PHOTO.crop((10, 20, 110, 220))), 32))


def test_boxes_are_in_pixels_of_the_upright_picture():
    sideways = encoded(PHOTO.rotate(90, expand=True), exif=with_orientation(6))
    assert np.array_equal(cut([10, 200, 100, 150], content=sideways)[0], cut([10, 200, 100, 150])[0])


def test_fractions_are_fine_and_overshoot_is_clipped():
    assert np.array_equal(*cut([-5.5, 20.2, 1000, 99.5], [0, 20, 280, 100]))


@given(st.lists(st.floats(-500, 500), min_size=4, max_size=4))
def test_a_box_is_cut_exactly_when_it_has_a_size_and_overlaps_the_picture(box):
    x, y, width, height = box
    (result,) = cut(box)
    if width < 1 or height < 1:
        assert result.code == "invalid_box"
    elif x >= 280 or y >= 360 or x + width <= 0 or y + height <= 0:
        assert result.code == "box_outside_image"
        assert "280 x 360" in str(result)
    else:
        assert not isinstance(result, ImageError)
        assert result.shape == (32, 32, 3)


@pytest.mark.parametrize("backdrop", ["white", "#c8c8c8", "black", None])
def test_a_studio_backdrop_is_told_from_a_shelf(backdrop):
    shelf = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)).resize((400, 400))
    picture = Image.new("RGB", shelf.size, backdrop) if backdrop else shelf
    picture.paste(PACKSHOTS[0], (90, 30))
    assert looks_like_packshot(read_crop(encoded(picture, "JPEG"), 224)) == bool(backdrop)
