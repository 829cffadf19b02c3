import itertools

import faiss
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from skulens.matching.gpu import GpuCopy
from skulens.matching.index import Index


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


VECTORS = unit(np.random.default_rng(0).normal(size=(12, 8)))  # few, so that ties are common
SKUS = st.integers(1, 6)


def obvious(catalogue, query, k, among=None):
    """Each SKU with its closest reference, best first, with ties to the lower numbers."""
    closest = [
        min((-round(float(vector.astype(float) @ query), 9), sku, reference) for reference, vector in held.items())
        for sku, held in catalogue.items()
        if held and (among is None or sku in among)
    ]
    return [(sku, pytest.approx(-score), reference) for score, sku, reference in sorted(closest)[:k]]


class AnyHistory(RuleBasedStateMachine):
    """Any sequence of adds, moves and deletes answers as a fresh index, and as a search by hand, would."""

    def __init__(self):
        super().__init__()
        self.index, self.catalogue, self.ids = Index(8), {sku: {} for sku in range(1, 7)}, itertools.count(1)

    def tell(self, *skus):
        self.index.update({sku: self.catalogue[sku] for sku in skus})

    def pick(self, data):
        return data.draw(st.sampled_from([(sku, ref) for sku, held in self.catalogue.items() for ref in held]))

    @rule(sku=SKUS, vectors=st.lists(st.integers(0, 11), min_size=1, max_size=25))
    def add(self, sku, vectors):
        self.catalogue[sku] |= {next(self.ids): VECTORS[i] for i in vectors}
        self.tell(sku)

    @rule(sku=SKUS)
    def delete_sku(self, sku):
        self.catalogue[sku] = {}
        self.tell(sku)

    @precondition(lambda self: any(self.catalogue.values()))
    @rule(data=st.data())
    def delete_reference(self, data):
        sku, reference = self.pick(data)
        del self.catalogue[sku][reference]
        self.tell(sku)

    @precondition(lambda self: any(self.catalogue.values()))
    @rule(data=st.data(), target_sku=SKUS, order=st.sampled_from(["together", "source first", "target first"]))
    def move(self, data, target_sku, order):
        sku, reference = self.pick(data)
        self.catalogue[target_sku][reference] = self.catalogue[sku].pop(reference)
        updates = {"together": [(sku, target_sku)], "source first": [(sku,), (target_sku,)]}
        for skus in updates.get(order, [(target_sku,), (sku,)]):
            self.tell(*skus)

    @invariant()
    def answers_as_a_fresh_index(self):
        fresh = Index(8)
        fresh.update(self.catalogue)
        for k, among in [(1, None), (10, None), (2, {2, 3, 5, 99})]:
            answers = self.index.search(VECTORS[:3], k, among)
            assert answers == fresh.search(VECTORS[:3], k, among)
            assert answers == [obvious(self.catalogue, query, k, among) for query in VECTORS[:3]]


TestAnyHistory = AnyHistory.TestCase


def test_a_sku_with_many_references_does_not_crowd_out_the_rest():
    near = unit(VECTORS[0] + np.random.default_rng(1).normal(scale=0.01, size=(2000, 8)))
    index = Index(8)
    index.update({1: dict(enumerate(near, 10)), 2: {1: -VECTORS[0]}})
    assert [candidate.sku for candidate in index.search(VECTORS[:1], 2)[0]] == [1, 2]


def test_a_query_gets_the_same_answer_in_any_batch():
    vectors = unit(np.random.default_rng(2).normal(size=(900, 256)))
    index = Index(256)
    index.update({sku: {3 * sku + i: vectors[3 * sku + i] for i in range(3)} for sku in range(200)})
    queries = vectors[600:]
    assert index.search(queries, 5) == [index.search(query[None], 5)[0] for query in queries]


class AnyHistoryWithACopy(AnyHistory):
    """With a copy on the CPU standing in for the one on a GPU."""

    def __init__(self):
        super().__init__()
        self.index._gpu = GpuCopy(self.index._faiss, faiss.clone_index)


TestAnyHistoryWithACopy = AnyHistoryWithACopy.TestCase
