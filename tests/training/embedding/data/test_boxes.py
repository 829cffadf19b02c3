import io
import json

import numpy as np
from PIL import Image

from skulens.recipes.settings import Settings
from skulens_training import train
from skulens_training.embedding.data.dataset import open_dataset
from skulens_training.engine.progress import silent
from tests.support.boxes import shelf, shelves, written
from tests.support.jobs import TRAIN


def test_each_box_is_a_picture_and_no_photo_is_in_two_parts(tmp_path):
    files = shelves(range(12))
    written(tmp_path, files | {"3.png": files["3.png"][:-100]})
    dataset = open_dataset(tmp_path, Settings(test_share=0.2, val_share=0.2), silent)
    groups = [{picture.group for picture in dataset.part(part)} for part in ("train", "val", "test")]
    assert (list(map(len, groups)), len(set.union(*groups)), len(dataset.pictures)) == ([7, 2, 2], 11, 44)
    assert [path.name for path, _ in dataset.skipped] == ["3.png"]

    photo, boxes = shelf(5)
    (picture,) = (picture for picture in dataset.pictures if picture.path.name == "5.png#3")
    sku, (x, y, width, height) = boxes[2]
    expected = np.asarray(Image.open(io.BytesIO(photo)).crop((x, y, x + width, y + height)), float)
    assert picture.sku == sku
    assert np.abs(np.asarray(Image.open(picture.open())) - expected).mean() < 3


def test_an_encoder_trains_on_boxes(tmp_path):
    settings = {name: value for name, value in TRAIN.items() if name != "kind"} | {"epochs": 1, "export": False}
    result = train(written(tmp_path / "set", shelves()), tmp_path / "run", **settings)
    assert (result["queries"]["used"], result["audits"][0]["cut_from"]) == (4, 6)
    assert len((tmp_path / "run/seen.txt").read_text().split()) == 20
    assert json.loads((tmp_path / "run/evidence.json").read_text())["points"]
