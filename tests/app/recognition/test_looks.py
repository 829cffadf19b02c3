"""The second look, and what a scan's items learn from each other."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from skulens.matching.matcher import Matcher
from skulens.matching.second_look.gallery import Probe
from skulens.matching.shortlist import Candidate, Shortlist
from skulens.recognition.diagnostics import diagnose
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Query
from skulens.recognition.sizes import compare_sizes, quantity_in
from tests.support.twins import SKUS, pack, twins


def firsts(queries):
    return np.array([query.shortlist.candidates[0].sku for query in queries])


def matched(queries):
    return np.mean([query.verdict.status == "match" for query in queries])


def row(*queries):
    return [replace(query, box=[100 * i, 0, 95, 130]) for i, query in enumerate(queries)]


def test_twins_that_one_embedding_cannot_tell_apart_are_matched_by_their_pixels():
    truth = np.arange(64) % SKUS
    queries = [twins().query(sku, seed) for seed, sku in enumerate(truth.tolist())]
    blind = recognise([replace(query, probe=None) for query in queries], twins().context())
    recognise(queries, twins().context())
    assert (np.mean(firsts(blind) == truth) < 0.75, matched(blind) < 0.1) == (True, True)
    assert (np.mean(firsts(queries) == truth) > 0.95, matched(queries) > 0.7) == (True, True)
    assert {query.verdict.reason for query in blind if query.verdict.status == "ambiguous"} >= {"lookalikes"}


def test_an_unregistered_flavour_is_not_matched_to_its_sister():
    queries = [twins().query(sku, sku, pack(sku, "#3040c0")) for sku in range(SKUS)]
    assert matched(recognise(queries, twins().context())) < 0.15


def test_only_skus_within_reach_get_a_second_look():
    (query,) = recognise([twins().query(4, 0)], twins().context())
    assert set(query.scores) == {4, 5}


def test_a_registered_picture_finds_its_own_sku_and_is_a_match():
    pairs = zip(twins().references.vectors, twins().appearances, strict=True)
    queries = recognise([Query(embedding=vector, probe=Probe(each)) for vector, each in pairs], twins().context())
    assert (firsts(queries).tolist(), matched(queries)) == (twins().references.skus.tolist(), 1)


def test_references_with_no_appearance_leave_the_answer_to_the_first_look():
    query = twins().query(4, 0)
    (blind,) = recognise([replace(query, probe=None)], twins().context())
    assert recognise([query], twins().context(read=lambda _: {}))[0].verdict == blind.verdict


def test_a_stored_matcher_keeps_its_second_look():
    matcher = twins().fit.matcher
    np.testing.assert_equal(asdict(Matcher.from_bytes(matcher.to_bytes())), asdict(matcher))


def test_a_facing_that_cannot_be_told_takes_its_neighbours_sku_but_only_in_a_scan():
    hidden = [twins().query(sku, sku, pack(sku, "#756532")) for sku in range(SKUS)]  # between the two flavours
    blocks = [row(twins().query(sku, 1), each, twins().query(sku, 2)) for sku, each in enumerate(hidden)]
    in_scan = np.array([firsts(recognise(block, twins().context()))[1] for block in blocks])
    alone = recognise(hidden, twins().context())
    assert np.mean(in_scan == np.arange(SKUS)) > np.mean(firsts(alone) == np.arange(SKUS)) + 0.15
    unboxed = [replace(query, box=None) for query in blocks[0]]
    assert recognise(unboxed, twins().context())[1].verdict == alone[0].verdict


@pytest.mark.parametrize("sku", [0, 5, 10])
def test_a_lone_sister_in_a_block_is_still_found(sku):
    truth = [sku, sku, sku ^ 1, sku, sku]
    block = row(*(twins().query(each, seed) for seed, each in enumerate(truth)))
    assert firsts(recognise(block, twins().context())).tolist() == truth


def test_the_next_photos_are_of_skus_that_are_seen_often_and_seldom_matched():
    skus, fit = twins().references.skus, twins().fit
    found = diagnose(fit, skus=skus, ids=np.arange(len(skus)), precision=0.999, facings={7: 50, 3: 20})
    assert [each["sku"] for each in found["next_photos"][:2]] == [7, 3]


@pytest.mark.parametrize(
    ("name", "quantity"),
    [("Coffee 250G", 250), ("Milk 1,75 l", 1750), ("Cola 6 x 33cl", 1980), ("Oats 1.1kg", 1100), ("Tea 25 gold", None)],
)
def test_a_quantity_is_read_from_a_name(name, quantity):
    assert quantity_in(name) == quantity


@pytest.mark.parametrize(
    ("boxes", "probabilities", "expected"),
    [
        ([[0, 30, 100, 130], [110, 0, 125, 160]], [0.46, 0.44], [1, 2]),
        ([[0, 30, 100, 130], [110, 0, 125, 160]], [0.8, 0.1], [1, 1]),
        ([[0, 0, 60, 160], [110, 0, 125, 160]], [0.46, 0.44], [1, 1]),
        ([[0, 300, 100, 130], [110, 0, 125, 160]], [0.46, 0.44], [1, 1]),
    ],
    ids=["a tie", "no tie", "one is partly hidden", "on other shelves"],
)
def test_sizes_on_one_shelf_break_a_tie_between_two_quantities(boxes, probabilities, expected):
    rivals, names = (
        [Candidate(1, 5.0, [1]), Candidate(2, 4.9, [2])],
        {1: ("a", "Coffee 250 g"), 2: ("b", "Coffee 500 g")},
    )
    shortlist = Shortlist(rivals, rivals, {}, names=names)
    queries = [Query(box=box, shortlist=shortlist, probabilities=np.array([*probabilities, 0.1])) for box in boxes]
    compare_sizes(queries, None)
    assert firsts(queries).tolist() == expected
    assert all(query.probabilities.sum() == pytest.approx(1) for query in queries)
