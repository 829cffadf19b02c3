"""Warnings are true: silent on a good photo at any resolution, and each raised by its own cause alone."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from skulens.vision import packages
from skulens.vision.quality import inspect_photo

PHOTO = packages.shelves()
BOXES = np.array([box for _, box in packages.facings()], float)


def codes(photo, boxes=BOXES):
    return [flaw.code for flaw in inspect_photo(photo, boxes)]


def scaled(photo, scale):
    return photo.resize((round(photo.width * scale), round(photo.height * scale)), Image.Resampling.BICUBIC)


def shaken(down, across):
    pixels = np.asarray(PHOTO, np.uint16)
    return Image.fromarray((sum(np.roll(pixels, (down * i, across * i), (0, 1)) for i in range(24)) // 24).astype("u1"))


@pytest.mark.parametrize("scale", [0.3, 1, 3])
def test_blur_is_judged_against_the_products_at_any_resolution(scale):
    assert codes(scaled(PHOTO, scale), BOXES * scale) == []
    assert codes(scaled(PHOTO.filter(ImageFilter.GaussianBlur(5)), scale), BOXES * scale) == ["blurred"]


@pytest.mark.parametrize("direction", [(0, 1), (1, 0), (1, 1), (1, -1)])
def test_a_moving_camera_blurs_in_any_direction(direction):
    assert codes(shaken(*direction)) == ["blurred"]


def test_a_dark_photo_is_not_also_called_blurred():
    assert codes(PHOTO.point(lambda level: level // 2)) == []
    assert codes(PHOTO.point(lambda level: level // 5)) == ["dark"]


def test_only_the_products_need_light_and_focus():
    photo = PHOTO.filter(ImageFilter.GaussianBlur(8)).point(lambda level: level // 8)
    photo.paste(PHOTO.crop((0, 0, PHOTO.width, 400)))
    assert codes(photo, BOXES[BOXES[:, 1] < 400]) == []


def test_small_products_are_too_far():
    (flaw,) = inspect_photo(scaled(PHOTO, 0.15), BOXES * 0.15)
    assert (flaw.code, "30 pixels" in flaw.detail) == ("too_far", True)


def test_with_nothing_found_the_whole_photo_tells_why():
    assert codes(PHOTO, []) == ["nothing_found"]
    assert codes(PHOTO.filter(ImageFilter.GaussianBlur(6)), []) == ["nothing_found", "blurred"]
    assert codes(Image.new("RGB", (900, 700), "grey"), []) == ["nothing_found"]
    assert codes(Image.new("RGB", (1, 1)), []) == ["nothing_found"]
    assert codes(Image.new("RGB", (90, 70)), []) == ["nothing_found", "dark"]


def test_boxes_may_reach_outside_the_photo():
    assert codes(PHOTO, [*BOXES, (-50, -50, 200, 200), (5_000, 0, 200, 200), (1_598.6, 3.5, 90, 1.2)]) == []
