import numpy as np
import pytest
from PIL import Image, ImageDraw

from skulens.vision.boxes import clip
from skulens_training.detection.composition import cut_out
from skulens_training.detection.drawing import draw_shelf
from skulens_training.detection.drawing.renderer import Camera, Canvas, Quad, texture


def plain(colour, size=(1, 1)):
    return texture(Image.new("RGBA", size, colour))


def test_the_nearer_quad_hides_the_farther_in_either_order_and_a_hole_hides_nothing():
    camera = Camera((100, 100), 100, np.array([0.0, 0, -100]), np.zeros(3), 0)
    far = Quad((-40, 40, 100), (80, 0, 0), (0, -80, 0), plain("red"), pack=1)
    near = Quad((0, 10, 0), (30, 0, 0), (0, -10, 0), plain("blue"), pack=2)
    hole = Quad((-50, 50, -10), (100, 0, 0), (0, -100, 0), plain((0, 0, 0, 0)), pack=3)
    expected = np.zeros((100, 100))
    expected[30:70, 30:70], expected[40:50, 50:80] = 1, 2
    for quads in ([far, near, hole], [hole, near, far]):
        canvas = Canvas(camera, plain("black", (100, 100)))
        assert {round(canvas.draw(quad)) for quad in quads} > {1600, 300}
        assert np.array_equal(canvas.packs, expected)
        assert canvas.positions()[:, 45, 60] == pytest.approx([10.5, 4.5, 0], abs=0.01)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_shelfs_boxes_lie_on_its_products(seed):
    photo, boxes = draw_shelf(seed, [Image.new("RGB", (50, 70), (255, 0, 255))])
    red, green, blue = np.asarray(photo, float).transpose(2, 0, 1)
    magenta = np.minimum(red, blue) > 1.3 * green
    assert len(boxes) > 15
    assert np.array_equal(boxes, clip(boxes, photo.size))
    assert np.median([magenta[y : y + h, x : x + w].mean() for x, y, w, h in boxes.astype(int)]) > 0.8
    assert magenta.mean() < 0.7


def test_a_seed_always_draws_the_same_shelf():
    first, other, again = (draw_shelf(seed)[0].tobytes() for seed in (3, 19, 3))
    assert first == again != other


def test_a_packshot_is_cut_from_its_background_with_its_white_label():
    picture = Image.new("RGB", (120, 120), "white")
    ImageDraw.Draw(picture).ellipse((30, 10, 89, 109), "navy")
    ImageDraw.Draw(picture).rectangle((45, 50, 75, 70), "white")
    product = cut_out(picture)
    assert product.size == pytest.approx((60, 100), abs=2)
    assert (product.getpixel((1, 1))[3], product.getpixel((30, 50))) == (0, (255, 255, 255, 255))
