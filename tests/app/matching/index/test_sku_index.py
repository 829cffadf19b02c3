import itertools

import faiss
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from skulens.matching.calibration.ranker_fit import fit_ranker
from skulens.matching.confidence import Heuristic
from skulens.matching.index import sku_index as indexing
from skulens.matching.index.hamming import GpuCopy
from skulens.matching.index.sku_index import Index
from skulens.matching.matcher import Matcher
from skulens.matching.metric import Metric
from skulens.matching.ranker import Ranker, rank
from skulens.matching.references import l2_normalise
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context
from tests.support.embeddings import World, index_of, plain

VECTORS = l2_normalise(np.random.default_rng(0).normal(size=(12, 8))).astype(np.float32)  # few, so that ties are common
QUERIES = l2_normalise(np.random.default_rng(1).normal(size=(2, 8))).astype(np.float32)
SKUS = st.integers(1, 6)


METRIC = Metric(
    centre=VECTORS[0] / 3, axes=np.eye(2, 8, dtype=np.float32), shrinkage=np.float32([0.5, 0.2]), domain_gap=VECTORS[1]
)
RANKER = Ranker(metric=METRIC, centroid_weight=6, few_shot_bias=0.3)


def assert_nearly_exact(found, ranker, references, crops, k):
    """A byte a number moves a logit a little, and so may swap two SKUs that all but tie."""
    skus, logits = rank(ranker, references, np.arange(len(references)), crops, len(references))
    for each, own, exact in zip(found, skus, logits, strict=True):
        listed = [exact[own == candidate.sku][0] for candidate in each.candidates]
        np.testing.assert_allclose([candidate.logit for candidate in each.candidates], listed, atol=0.1)
        np.testing.assert_allclose(listed, exact[:k], atol=0.1)


def held(catalogue, skus):
    """From each SKU's vectors by their ids to what an index takes."""
    owners = {reference: sku for sku in skus for reference in catalogue.get(sku, ())}
    vectors = np.array([catalogue[sku][reference] for reference, sku in owners.items()], np.float32).reshape(-1, 8)
    return np.array(list(owners), int), plain(vectors, np.array(list(owners.values()), int))


class AnyHistory(RuleBasedStateMachine):
    """Any sequence of adds, moves and deletes answers as a fresh index, and nearly as an exact search, would."""

    ranker = RANKER

    def __init__(self):
        super().__init__()
        self.index, self.catalogue, self.ids = (
            Index(8, self.ranker),
            {sku: {} for sku in range(1, 7)},
            itertools.count(1),
        )

    def tell(self, *skus):
        self.index.update(skus, self.index.prepare(*held(self.catalogue, skus)))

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
        fresh.update((), fresh.prepare(*held(self.catalogue, self.catalogue)))
        for k, among in [(1, None), (2, np.array([2, 3, 5, 99]))]:
            answers = self.index.search(QUERIES, k, among)
            np.testing.assert_equal(answers, fresh.search(QUERIES, k, among))
            _, references = held(self.catalogue, self.catalogue if among is None else among)
            assert_nearly_exact(answers, self.ranker, references, QUERIES, k)
            assert all(set(each.nearest) <= set(self.catalogue[each.sku]) for each in answers[0].candidates)


TestAnyHistory = AnyHistory.TestCase
TestAnyHistory.settings = settings(max_examples=25, stateful_step_count=25)


@pytest.mark.parametrize("ranker", [Ranker(), RANKER])
def test_a_sku_with_many_references_does_not_crowd_out_the_rest(ranker):
    rng = np.random.default_rng(2)
    vectors = l2_normalise(np.r_[QUERIES[0] + rng.normal(scale=0.1, size=(2000, 8)), rng.normal(size=(300, 8))])
    skus = np.r_[[0] * 2000, np.arange(300) // 2 + 1]
    references = plain(vectors.astype(np.float32), skus)
    assert_nearly_exact(index_of(references, ranker).search(QUERIES[:1], 12), ranker, references, QUERIES[:1], 12)


def test_a_query_gets_the_same_answer_in_any_batch():
    world = World()
    references, queries = world.catalogue(range(60), range(20)), world.photos(np.arange(120) % 60)
    index = index_of(references, fit_ranker(references, unlabelled=queries[:0]).ranker)
    np.testing.assert_equal(index.search(queries, 5), [index.search(query[None], 5)[0] for query in queries])


@pytest.fixture(scope="module")
def large():
    """More SKUs than any shortlist holds. Every tenth has one reference that is unlike its others."""
    world = World(skus=4000, noise=0.06)
    references = world.catalogue(range(4000), each=4)
    references.vectors[::40] = World(skus=400, seed=1).photos(np.arange(400))
    return world, references, fit_ranker(references[references.skus < 100], unlabelled=QUERIES[:0]).ranker


@pytest.mark.parametrize("among", [None, np.arange(0, 4000, 2), np.arange(0, 4000, 100)])
def test_a_shortlist_loses_next_to_nothing(large, among):
    world, references, ranker = large
    crops = world.photos(np.arange(400) * 10 if among is None else np.resize(among, 400))
    rows = np.flatnonzero(np.isin(references.skus, references.skus if among is None else among))
    found = [each.candidates[0].sku for each in index_of(references, ranker).search(crops, 1, among)]
    assert np.mean(found == rank(ranker, references, rows, crops, 1).skus[:, 0]) >= 0.995


@pytest.mark.parametrize("among", [None, np.arange(0, 4000, 2)])
def test_a_registered_picture_finds_itself_however_unlike_its_sku(large, among):
    _, references, ranker = large
    found = index_of(references, Ranker(metric=ranker.metric)).search(references.vectors[::40], 1, among)
    assert [each.candidates[0].nearest[0] for each in found] == list(range(0, len(references), 40))
    assert min(each.candidates[0].logit for each in found) > -np.log(2e-5)


def test_thousands_of_skus_with_one_picture_tie_in_the_order_of_their_age():
    references = plain(np.tile(VECTORS[0], (3000, 1)), np.arange(3000)[::-1])
    (found,) = index_of(references, RANKER).search(VECTORS[:1], 3)
    assert [candidate.sku for candidate in found.candidates] == [0, 1, 2]


@pytest.mark.parametrize("copied", [False, True])
def test_shortlists_do_not_depend_on_the_order_of_changes(large, monkeypatch, copied):
    """A copy on the CPU stands in for the one on a GPU."""
    world, references, ranker = large
    monkeypatch.setattr(indexing, "_CENTROIDS_LISTED", 32)
    crops, rng, present = world.photos(np.arange(20)), np.random.default_rng(0), set(range(4000))
    index = index_of(references, ranker)
    if copied:
        index._references._gpu = GpuCopy(lambda: faiss.IndexBinaryFlat(indexing._REFERENCE_BITS))

    def numbers_of(index):
        found = recognise_embeddings(
            crops,
            Context(
                search=index.search, matcher=Matcher.unfitted(Heuristic(inverse_temperature=6, unknown_cosine=0.7))
            ),
        )
        return [
            np.concatenate(
                [
                    [(sku, logit, nearest[0]) for sku, logit, nearest in each.shortlist.candidates[:5]],
                    [rival.sku for rival in each.shortlist.rivals],
                    *each.evidence[:-1],  # with no second look, the last is NaN
                ],
                axis=None,
            )
            for each in found
        ]

    for step in range(4):
        changed = rng.choice(4000, 500, replace=False).tolist()
        present = present | set(changed) if step % 2 else present - set(changed)
        rows = np.flatnonzero(np.isin(references.skus, list(present)))
        again = rows[np.isin(references.skus[rows], changed)]
        index.update(changed, index.prepare(again, references[again]))
        (fresh := Index(crops.shape[1], ranker)).update((), fresh.prepare(rows, references[rows]))
        # A vector prepared in other company may round to the next 8-bit code, and that can swap two rivals.
        same = np.isclose(numbers_of(index), numbers_of(fresh), atol=5e-3, rtol=0).all(axis=1)
        assert same.sum() >= len(crops) - 1


def test_a_near_tie_is_settled_on_the_stored_embeddings():
    rng = np.random.default_rng(0)
    references = plain(l2_normalise(VECTORS[0] + rng.normal(0, 1e-4, (12, 8))).astype(np.float32), np.arange(12) // 2)
    crops, index = l2_normalise(rng.normal(size=(50, 8))).astype(np.float32), index_of(references, RANKER)
    exact = rank(RANKER, references, np.arange(12), crops.astype(float), 1).skus[:, 0]

    def agreement(stored):
        return np.mean([each.candidates[0].sku for each in index.search(crops, 1, None, stored)] == exact)

    assert agreement(None) < 0.6
    assert agreement(lambda skus: references[np.isin(references.skus, skus)]) >= 0.98
