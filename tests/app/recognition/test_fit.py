from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skulens.matching.calibration.folds import assign_folds
from skulens.matching.clusters import cluster
from skulens.matching.confidence import Heuristic
from skulens.matching.matcher import Matcher
from skulens.matching.references import l2_normalise
from skulens.recognition import diagnostics, fit
from skulens.recognition.fit import fit_matcher
from tests.support.embeddings import World, plain, recognised

RULE = Heuristic(inverse_temperature=6, unknown_cosine=0.74)
RAW = Matcher.unfitted(RULE)


def fitted(references, unlabelled=()):
    return fit_matcher(references, unlabelled=np.array(unlabelled), heuristic=RULE)


def answers(matcher, references, crops, precision=0.95):
    """Each crop's first SKU, status and confidence."""
    rows = [
        (each.shortlist.candidates[0].sku, each.verdict.status, each.verdict.confidences[0])
        for each in recognised(matcher, references, crops, precision)
    ]
    return map(np.array, zip(*rows, strict=True))


def top1(matcher, references, world, skus):
    skus = np.repeat(skus, 8)
    return np.mean(next(answers(matcher, references, world.photos(skus))) == skus)


def test_the_fit_helps_even_skus_that_came_after_it():
    world = World()
    matcher, later = fitted(world.catalogue(range(30))).matcher, world.catalogue(range(60))
    assert top1(RAW, later, world, range(30, 60)) + 0.15 < top1(matcher, later, world, range(30, 60)) > 0.9


@pytest.mark.parametrize("stated", [True, False], ids=["kinds given", "kinds guessed, a fifth of them wrongly"])
def test_a_sku_with_one_packshot_is_found_among_those_with_photos(stated):
    world = World()
    references = world.catalogue(range(0, 60, 2), range(60))
    real = references.packshot
    if not stated:
        references = replace(references, stated=~references.stated, packshot=real & (references.skus % 5 > 0))
    result = fitted(references)
    assert np.array_equal(result.folds.references.packshot, real)
    assert top1(RAW, references, world, range(1, 60, 2)) < 0.1
    assert top1(result.matcher, references, world, range(1, 60, 2)) > 0.6
    assert top1(result.matcher, references, world, range(0, 60, 2)) > 0.9


def test_packshots_alone_get_the_defaults_and_with_unlabelled_photos_are_centred():
    world = World()
    references = world.catalogue(packshots=range(60))
    alone, helped = fitted(references), fitted(references, world.photos(np.arange(60)))
    assert (alone.level, helped.level, helped.matcher.ranker.metric.domain_gap.size) == ("defaults", "centred", 48)
    assert alone.matcher.confidence == RULE


def test_confidence_and_the_chosen_precision_hold_on_new_crops_with_strangers():
    world = World(200, noise=0.17)
    references, truth = world.catalogue([sku for sku in range(200) if sku % 5]), np.arange(2000) % 200
    matcher, crops, coverage = fitted(references).matcher, world.photos(truth), []
    for precision in (0.8, 0.95):
        skus, statuses, confidences = answers(matcher, references, crops, precision)
        assert np.mean((skus == truth)[statuses == "match"]) > precision - 0.02
        coverage.append(np.mean((skus == truth)[truth % 5 > 0] & (statuses == "match")[truth % 5 > 0]))
        assert abs(coverage[-1] - matcher.confidence.operating_point(precision)[2]) < 0.12
    assert coverage[0] > coverage[1] > 0.3
    assert np.abs(np.bincount((confidences * 10).astype(int), confidences - (skus == truth))).sum() / len(truth) < 0.06
    assert np.mean(statuses[truth % 5 == 0] == "unknown") > 0.4


def test_labels_that_mean_nothing_give_no_matches():
    world = World()
    references = world.catalogue(range(60))
    references = replace(references, skus=world.rng.permutation(references.skus))
    _, statuses, confidences = answers(fitted(references).matcher, references, world.photos(np.arange(60)))
    assert ("match" in statuses, confidences.mean() < 0.1) == (False, True)


def test_the_back_of_a_pack_matches_and_every_reference_finds_its_own_sku():
    world = World(61)
    references = world.catalogue(range(60), range(10))
    references.vectors[:2] = world.photos([60, 60])  # SKU 0 from behind
    references.vectors[8] = world.photos([30])[0]  # a mistake, which is SKU 1 until someone moves it
    matcher = fitted(references).matcher
    assert np.mean(next(answers(matcher, references, world.photos([0, 60] * 20))) == 0) >= 0.8
    assert np.array_equal(next(answers(matcher, references, references.vectors)), references.skus)


def test_a_photos_crops_and_a_pictures_copies_stay_in_one_fold():
    references = World().catalogue(range(20), range(5))
    folds = assign_folds(references)
    assert all(len(set(folds[references.groups == group])) == 1 for group in references.groups)
    assert set(folds[references.packshot]) == {-1}
    burst = np.repeat(World().photos([0] * 10), 5, axis=0) + np.random.default_rng(0).normal(0, 0.003, (50, 48))
    for groups in (np.arange(50), np.arange(50) % 5):
        folds = assign_folds(replace(plain(l2_normalise(burst)), groups=groups)).reshape(10, 5)
        assert ((folds == folds[:, :1]).all(), len(set(folds.flat)) > 2) == (True, True)


@settings(max_examples=40)
@given(
    st.integers(0, 14), st.integers(0, 14), st.integers(1, 9), st.sampled_from([1, 2, 48]), st.booleans(), st.booleans()
)
def test_any_catalogue_gets_a_matcher_that_gives_numbers(photographed, packshots, each, dimension, copies, one_photo):
    references = World().catalogue(range(photographed), range(packshots), each)
    vectors = l2_normalise(references.vectors[:, :dimension])
    vectors = (
        vectors[np.searchsorted(references.skus[: photographed * each], references.skus * 0)] if copies else vectors
    )
    references = replace(references, vectors=vectors, groups=references.groups * (not one_photo))
    result = fitted(references)
    diagnostics.diagnose(result, skus=references.skus, ids=np.arange(len(references)))
    if len(references):
        assert np.isfinite([*answers(result.matcher, references, vectors[:3])][2]).all()


@pytest.mark.parametrize("most_trials", [5000, 60], ids=["all are tried", "a sample is"])
def test_health_finds_the_mislabelled_the_twins_and_the_thin(monkeypatch, most_trials):
    for module in (fit, diagnostics):
        monkeypatch.setattr(module, "MAX_HELD_OUT", most_trials)
    world = World(noise=0.06)
    world.products[11] = world.products[10]
    references = world.catalogue(range(58), [59])
    references.vectors[3] = world.photos([40])[0]
    references.skus[57 * 8] = 58
    references.vectors[57 * 8] = world.photos([58])[0]
    found = diagnostics.diagnose(fitted(references), skus=references.skus + 100, ids=np.arange(len(references)) + 1000)
    odd = [(r["reference"], r["sku"], r["looks_like"]) for r in found["mislabelled"] if r["sku"] not in (110, 111)]
    assert odd == [(1003, 100, 140)]
    assert {(159, "packshots_only"), (158, "few_photos")} <= {(sku["sku"], sku["reason"]) for sku in found["needy"]}
    assert found["top1"] > 0.9
    if most_trials > len(references):
        assert [pair["skus"] for pair in found["confused"]] == [[110, 111]]


def test_crops_of_one_unknown_product_are_grouped():
    world = World(noise=0.06)
    matcher, truth = fitted(world.catalogue(range(45))).matcher, np.array([48, 51, 54] * 6 + [57])
    groups = cluster(matcher, world.photos(truth))
    assert all(len(set(truth[group])) == 1 for group in groups)
    assert sum(map(len, groups[:3])) >= 12


@pytest.fixture(scope="module")
def shop():
    world = World(120, noise=0.15)
    return world, world.catalogue([sku for sku in range(120) if sku % 5], each=6)


def test_wrong_labels_are_estimated_and_cost_few_matches(shop):
    world, references = shop
    skus, rng = references.skus.copy(), np.random.default_rng(0)
    wrong = rng.random(len(skus)) < 0.08
    skus[wrong] = rng.choice(skus, wrong.sum())
    noisy, truth = replace(references, skus=skus), np.arange(600) % 120
    matcher = fitted(noisy).matcher
    found, statuses, _ = answers(matcher, noisy, world.photos(truth))
    assert fitted(references).matcher.confidence.label_noise < 0.01 < 0.04 < matcher.confidence.label_noise <= 0.1
    assert np.mean((found == truth)[statuses == "match"]) > 0.93
    assert np.mean(statuses[truth % 5 > 0] == "match") > 0.4


def test_the_share_of_strangers_is_estimated_from_the_crops_unless_it_is_given(shop):
    world, references = shop

    def confidence(strangers, **given):
        truth = np.concatenate([np.arange(strangers) % 24 * 5, world.rng.choice(references.skus, 800 - strangers)])
        traffic = world.photos(truth)
        return fit_matcher(
            references, unlabelled=traffic[:0], heuristic=RULE, traffic=traffic, **given
        ).matcher.confidence

    few, many, given = confidence(0), confidence(400), confidence(400, stranger_share=0.02)
    assert (few.stranger_share < 0.12, 0.35 < many.stranger_share < 0.55, given.stranger_share) == (True, True, 0.02)
    assert many.operating_point(0.95)[2] < few.operating_point(0.95)[2] <= given.operating_point(0.95)[2]


def test_a_sampled_catalogue_is_searched_for_wrong_labels_in_skus_with_packshots_too(monkeypatch):
    for module in (fit, diagnostics):
        monkeypatch.setattr(module, "MAX_HELD_OUT", 60)
    world = World(noise=0.06)
    references = world.catalogue(range(60), range(60))
    result = fitted(references)
    assert len(diagnostics._hold_out_outliers(result).rows) == 60
    assert diagnostics.diagnose(result, skus=references.skus, ids=np.arange(len(references)))["trials"] == 60
