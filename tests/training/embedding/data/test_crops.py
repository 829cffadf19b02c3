from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.vision import read_crop
from skulens_training.embedding.data import crops
from skulens_training.embedding.data.folders import list_folder
from skulens_training.embedding.data.sampling import epoch_batches
from tests.support.training import CPU, refused, write


@given(st.lists(st.integers(0, 8), min_size=4, max_size=60), st.integers(2, 4), st.sampled_from([None, 1, 3]))
def test_an_epoch_has_full_batches_and_no_picture_twice(labels, size, together):
    batches = epoch_batches(np.array(labels), batch_size=size, pictures_per_sku=together, seed=0, epoch=0)
    assert batches.shape == (len(labels) // size, size)
    assert len(set(batches.ravel())) == batches.size


def test_a_supervised_batch_holds_several_pictures_of_each_sku_and_epochs_differ():
    labels = np.repeat(np.arange(200), 9)
    first, second = (epoch_batches(labels, batch_size=24, pictures_per_sku=3, seed=0, epoch=e) for e in (0, 1))
    assert {count % 3 for batch in first for count in Counter(labels[batch]).values()} == {0}
    assert min(len(set(labels[batch])) for batch in first) >= 6
    assert set(first[0]) != set(second[0])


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
