import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skulens.matching.index import Index
from skulens.matching.ranking import search_exactly


@given(st.integers(0, 10**6), st.integers(1, 80), st.integers(1, 6))
def test_without_faiss_the_answers_are_the_indexes(seed, references, k):
    chance = np.random.default_rng(seed)
    pool = chance.normal(size=(30, 8)).astype(np.float32)  # few, so that SKUs share pictures and tie
    pool /= np.linalg.norm(pool, axis=1, keepdims=True)
    vectors, skus = chance.choice(pool, references), chance.integers(0, 9, references)
    index = Index(8)
    index.update({sku: {i: vectors[i] for i in np.flatnonzero(skus == sku).tolist()} for sku in skus.tolist()})
    assert search_exactly(pool, vectors, skus, k) == index.search(pool, k)
