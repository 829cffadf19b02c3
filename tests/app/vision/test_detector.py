import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from skulens.vision import Bundle, BundleError, Encoder
from skulens.vision.boxes import clip, iou
from skulens.vision.detector import BUILT_IN_FOLDER, MAX_BOXES, PRODUCT_SIDE, STRIDE, Detector, find_products
from skulens.vision.packages import PACKAGES, draw, on_shelf

BOX = st.tuples(*[st.integers(-10, 30)] * 2, *[st.integers(1, 20)] * 2)


@given(BOX, BOX)
def test_overlap_is_what_counting_pixels_gives(a, b):
    first, second = ({(x + i, y + j) for i in range(w) for j in range(h)} for x, y, w, h in (a, b))
    assert iou([a], [b])[0, 0] == pytest.approx(len(first & second) / len(first | second))
    inside = clip(np.float32([a]), (20, 15))[0]
    assert inside[2] * inside[3] == sum(0 <= x < 20 and 0 <= y < 15 for x, y in first)


class WhiteFinder:
    """A network that finds each white rectangle exactly, from every cell on it."""

    def __init__(self):
        self.sizes = []

    def __call__(self, pixels):
        self.sizes.append(pixels.shape[:2])
        labels, _ = ndimage.label(pixels[..., 0] > 127)
        y, x = (np.indices((pixels.shape[0] // STRIDE, pixels.shape[1] // STRIDE)) + 0.5) * STRIDE
        edges = [(0, 0, 0, 0), *((c.start, r.start, c.stop, r.stop) for r, c in ndimage.find_objects(labels))]
        owner = labels[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
        left, top, right, bottom = np.array(edges)[owner].transpose(2, 0, 1)
        off_centre = np.hypot(x - (left + right) / 2, y - (top + bottom) / 2)
        return np.float32([(owner > 0) / (1 + off_centre / 50), x - left, y - top, right - x, bottom - y])


def grid(size, columns, rows):
    picture = Image.new("RGB", size)
    width, height = size[0] / columns, size[1] / rows
    boxes = [
        ((i + 0.15) * width, (j + 0.15) * height, 0.7 * width, 0.7 * height)
        for i in range(columns)
        for j in range(rows)
    ]
    for x, y, w, h in boxes:
        ImageDraw.Draw(picture).rectangle((x, y, x + w, y + h), "white")
    return picture, boxes


@pytest.mark.parametrize(
    ("size", "columns", "rows"),
    [((4000, 3000), 30, 20), ((3000, 2000), 3, 2), ((200, 300), 8, 9), ((5000, 400), 40, 3)],
)
def test_each_product_is_found_once_at_the_trained_scale_whatever_the_resolution(size, columns, rows):
    (picture, boxes), network = grid(size, columns, rows), WhiteFinder()
    found = find_products(picture, network, first_side=640)
    assert len(found.boxes) == len(boxes)
    assert iou(boxes, found.boxes).max(axis=1).min() > 0.8
    assert (np.diff(found.scores) <= 0).all()
    height, width = network.sizes[-1]
    assert 0.7 * np.sqrt(width / columns * height / rows) == pytest.approx(PRODUCT_SIDE, rel=0.25)


@pytest.mark.parametrize("size", [(1, 1), (30_000, 2), (640, 480)])
@pytest.mark.parametrize("value", [np.nan, np.inf, -5.0, 1.0, 1e30])
def test_any_output_of_a_graph_gives_a_bounded_list_of_boxes_in_the_picture(size, value):
    def network(pixels):
        assert pixels.shape[0] * pixels.shape[1] < 6e6
        return np.full((5, pixels.shape[0] // STRIDE, pixels.shape[1] // STRIDE), value, np.float32)

    boxes, scores = find_products(Image.new("RGB", size), network, first_side=640)
    assert len(boxes) == len(scores) <= MAX_BOXES
    assert ((scores >= 0) & (scores <= 1)).all()
    assert (boxes >= 0).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= np.add(size, 0.01)).all()


@pytest.fixture(scope="module")
def detector():
    return Detector(Bundle.open(BUILT_IN_FOLDER))


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.5, 2])
def test_the_built_in_detector_finds_packs_that_it_was_not_trained_on(detector, scale):
    photo, boxes = Image.new("RGB", (1900, 1400), "#55524c"), []
    for row, base in enumerate((430, 880, 1330)):
        ImageDraw.Draw(photo).rectangle((0, base, 1900, base + 40), "#d9d4c7")
        x = 30
        for place in range(6):
            pack = on_shelf(draw(PACKAGES[(2 * row + place // 2) % 6]), row * 6 + place)
            photo.paste(pack, (x, base - pack.height))
            boxes.append((x, base - pack.height, *pack.size))
            x += pack.width + 8
    file = io.BytesIO()
    photo.resize((round(1900 * scale), round(1400 * scale))).save(file, "JPEG")
    found = detector.detect(Image.open(file))
    assert len(found.boxes) == 18
    overlaps = iou(np.multiply(boxes, scale), found.boxes).max(axis=1)
    assert overlaps.min() > 0.6
    assert np.median(overlaps) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("colour", ["grey", "white", "black", "red"])
def test_the_built_in_detector_finds_nothing_on_a_blank_photo(detector, colour):
    assert len(detector.detect(Image.new("RGB", (900, 700), colour)).boxes) == 0


def test_the_built_in_detector_is_small_and_is_no_encoder():
    assert sum(file.stat().st_size for file in BUILT_IN_FOLDER.iterdir()) <= 20e6
    with pytest.raises(BundleError, match="not an encoder"):
        Encoder(Bundle.open(BUILT_IN_FOLDER))
