import itertools

import faiss
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from skulens.matching.fitting import fit_ranker
from skulens.matching.gpu import GpuCopy
from skulens.matching.index import Index
from skulens.matching.metric import Metric
from skulens.matching.ranking import Ranker
from skulens.matching.references import unit
from tests.support.embeddings import World, index_of, plain

VECTORS = unit(np.random.default_rng(0).normal(size=(12, 8))).astype(np.float32)  # few, so that ties are common
QUERIES = unit(np.random.default_rng(1).normal(size=(2, 8))).astype(np.float32)
SKUS = st.integers(1, 6)


METRIC = Metric(
    centre=VECTORS[0] / 3, axes=np.eye(2, 8, dtype=np.float32), shrink=np.float32([0.5, 0.2]), gap=VECTORS[1]
)
RANKER = Ranker(metric=METRIC, centroid=6, few=0.3)


def obvious(ranker, catalogue, query, k, among=None):
    """Each SKU with its closest reference, best first, with ties to the lower numbers."""
    query, scored = ranker.metric.apply(query[None].astype(float))[0], []
    for sku, held in catalogue.items():
        if held and (among is None or sku in among):
            vectors = ranker.metric.apply(np.array([held[reference] for reference in sorted(held)], float))
            cosines = (vectors @ query).round(9)
            side = max(unit(vectors.mean(0)) @ query, cosines.max() - 0.1)
            strength = -np.log(1.00001 - cosines.max()) + ranker.centroid * side
            scored.append((-round(strength + ranker.few / len(held), 5), sku, sorted(held)[cosines.argmax()]))
    return [(sku, pytest.approx(-strength, abs=1e-4), reference) for strength, sku, reference in sorted(scored)[:k]]


def held(vectors):
    """From a SKU's vectors by their ids to what an index takes."""
    return np.array(sorted(vectors), int), plain(np.array([vectors[i] for i in sorted(vectors)]).reshape(-1, 8))


def candidates(found):
    return [each.candidates for each in found]


class AnyHistory(RuleBasedStateMachine):
    """Any sequence of adds, moves and deletes answers as a fresh index, and as a search by hand, would."""

    ranker = RANKER

    def __init__(self):
        super().__init__()
        self.index, self.catalogue, self.ids = (
            Index(8, self.ranker),
            {sku: {} for sku in range(1, 7)},
            itertools.count(1),
        )

    def tell(self, *skus):
        self.index.update({sku: held(self.catalogue[sku]) for sku in skus})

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
        fresh = Index(8, self.ranker)
        fresh.update({sku: held(vectors) for sku, vectors in self.catalogue.items()})
        for k, among in [(1, None), (2, {2, 3, 5, 99})]:
            answers = self.index.search(QUERIES, k, among)
            np.testing.assert_equal(answers, fresh.search(QUERIES, k, among))
            assert candidates(answers) == [obvious(self.ranker, self.catalogue, query, k, among) for query in QUERIES]


TestAnyHistory = AnyHistory.TestCase


@pytest.mark.parametrize("ranker", [Ranker(), RANKER])
def test_a_sku_with_many_references_does_not_crowd_out_the_rest(ranker):
    chance = np.random.default_rng(2)
    vectors = unit(np.r_[QUERIES[0] + chance.normal(scale=0.1, size=(2000, 8)), chance.normal(size=(300, 8))])
    skus = np.r_[[0] * 2000, np.arange(300) // 2 + 1]
    catalogue = {sku: {i: vectors[i] for i in np.flatnonzero(skus == sku)} for sku in set(skus)}
    found = index_of(plain(vectors.astype(np.float32), skus), ranker).search(QUERIES[:1], 12)
    assert candidates(found) == [obvious(ranker, catalogue, QUERIES[0], 12)]


def test_a_query_gets_the_same_answer_in_any_batch():
    world = World()
    references, queries = world.catalogue(range(60), range(20)), world.photos(np.arange(120) % 60)
    index = index_of(references, fit_ranker(references, unlabelled=queries[:0]).ranker)
    np.testing.assert_equal(index.search(queries, 5), [index.search(query[None], 5)[0] for query in queries])


class AnyHistoryWithACopy(AnyHistory):
    """With a copy on the CPU standing in for the one on a GPU, and with no fit, so that SKUs tie."""

    ranker = Ranker()

    def __init__(self):
        super().__init__()
        self.index._gpu = GpuCopy(self.index._faiss, faiss.clone_index)


TestAnyHistoryWithACopy = AnyHistoryWithACopy.TestCase
