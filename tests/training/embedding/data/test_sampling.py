from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skulens_training.embedding.data.sampling import epoch_batches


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
