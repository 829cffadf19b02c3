import numpy as np
import pytest

from skulens.vision import read_crop
from skulens_training.embedding.data import crops
from skulens_training.embedding.data.folders import list_folder
from tests.support.training import CPU, refused, write


@pytest.fixture
def pictures(tmp_path):
    return list_folder(write(tmp_path, "a"), labels=True, group_by=None).pictures


@pytest.mark.parametrize(("keep", "decodings"), [(True, 6), (False, 18)])
def test_crops_are_the_services_and_are_decoded_once_if_kept(pictures, monkeypatch, keep, decodings):
    calls = []
    monkeypatch.setattr(crops, "read_crop", lambda *arguments: calls.append(1) or read_crop(*arguments))
    plan = [np.array([5, 0, 1]), np.array([2, 4, 3])] * 3
    for indices, batch in zip(plan, crops.Crops(pictures, 20, keep=keep).batches(plan, CPU.device), strict=True):
        np.testing.assert_array_equal(batch.pixels, [read_crop(pictures[i].path.read_bytes(), 20) for i in indices])
    assert len(calls) == decodings


def test_a_picture_that_goes_missing_is_replaced_with_its_label_and_reported(pictures):
    streamed = crops.Crops(pictures, 20, keep=False)
    pictures[1].path.unlink()
    (batch,) = streamed.batches([np.array([0, 1, 2])], CPU.device)
    assert (batch.indices.tolist(), list(streamed.lost)) == ([0, 2, 0], [1])
    np.testing.assert_array_equal(batch.pixels[0], batch.pixels[2])
    with refused("dataset_changed", r"1\.png: No such file"):
        list(streamed.batches([np.array([1])], CPU.device))
