from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skulens_training.embedding.data import duplicates


@given(st.integers(0, 10**6), st.integers(1, 60))
def test_clusters_are_the_chains_that_comparing_every_pair_finds(seed, n):
    thumbnails = np.random.default_rng(seed).integers(100, 170, (n, 3)).astype(np.uint8)
    near = np.sqrt(((thumbnails[:, None].astype(float) - thumbnails) ** 2).mean(axis=2)) <= duplicates.NEAR
    joined = near
    for _ in range(n):
        joined = joined @ near
    with mock.patch.object(duplicates, "_BLOCK", 2):
        assert duplicates.cluster_duplicates(thumbnails).tolist() == joined.argmax(axis=1).tolist()
