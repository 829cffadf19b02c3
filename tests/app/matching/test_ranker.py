from dataclasses import replace
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skulens.matching.metric import fit_metric
from skulens.matching.ranker import Ranker, as_score, negative_log_distance, rank
from tests.support.embeddings import World, index_of


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 6), st.booleans())
def test_without_faiss_the_answers_are_the_indexes(seed, photographed, k, stated):
    world = World(20, seed)
    references, crops = world.catalogue(range(photographed), range(5, 20)), world.photos(np.arange(20))
    references, rows = replace(references, stated=references.stated & stated), np.arange(len(references))
    metric = fit_metric(references, rows, unlabelled=crops[:0], whiten=True)
    ranker = Ranker(metric=metric, centroid_weight=6, few_shot_bias=0.2, packshot_bias=0.4)
    with patch("skulens.matching.ranker._BLOCK_SIZE", 10):
        skus, logits = rank(ranker, references, rows, crops, k)
    index = index_of(references, ranker)
    answers = index.search(crops, k, None, lambda skus: references[np.isin(references.skus, skus)])
    found = np.array([[candidate[:2] for candidate in each.candidates] for each in answers])
    np.testing.assert_allclose(logits, found[..., 1], atol=0.03)  # the index keeps a byte a number
    assert skus[:, 0].tolist() == found[:, 0, 0].tolist()


@given(st.floats(-1, 1))
def test_with_no_fit_a_score_is_the_cosine(cosine):
    assert abs(as_score(negative_log_distance(cosine)) - cosine) < 1e-9
