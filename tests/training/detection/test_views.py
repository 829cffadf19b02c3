import numpy as np
import pytest
from PIL import Image, ImageDraw

from skulens.annotations import AnnotatedPhoto
from skulens.vision.boxes import as_boxes
from skulens.vision.detector import STRIDE
from skulens_training.detection.views import VIEW_SIDE, Views


@pytest.mark.parametrize(("size", "turned"), [((900, 500), False), ((2400, 1600), True), ((150, 90), False)])
def test_a_views_targets_lie_on_its_products(tmp_path, size, turned):
    step = size[1] // 3
    boxes = as_boxes(
        [(x + 3, y + 5, step * 0.5, step * 0.7) for x in range(0, size[0] - step, step) for y in (0, step)]
    )
    picture, exif = Image.new("RGB", size), Image.Exif()
    for x, y, width, height in boxes.tolist():
        ImageDraw.Draw(picture).rectangle((x, y, x + width, y + height), "white")
    exif[0x0112] = 6 if turned else 1
    (picture.transpose(Image.Transpose.ROTATE_90) if turned else picture).save(tmp_path / "a.jpg", exif=exif)
    photo = AnnotatedPhoto(
        path=tmp_path / "a.jpg", size=size, boxes=boxes, labels=[], crowds=as_boxes([]), part=None, group="a"
    )
    views, checked = Views([photo]), 0
    for seed in range(12):
        pixels, targets = views.draw([seed])
        assert np.array_equal(pixels, views.draw([seed])[0])
        white = pixels[..., 0] > 200
        for row, column in np.argwhere(targets[4] == 1):
            x, y = (column + 0.5) * STRIDE, (row + 0.5) * STRIDE
            left, top, right, bottom = np.round([x, y, x, y] + targets[:4, row, column] * [-1, -1, 1, 1]).astype(int)
            assert white[top:bottom, left:right].mean() > 0.85
            assert not white[round(y), [max(left - 5, 0), min(right + 5, VIEW_SIDE - 1)]].all()
            checked += 1
    assert checked > 30
