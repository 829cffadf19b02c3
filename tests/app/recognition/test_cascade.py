import functools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skulens.matching.cascade import Cascade
from skulens.matching.references import l2_normalise
from skulens.recognition.cascade_fit import NoCascade, _is_within, fit_cascade
from skulens.recognition.fit import fit_matcher
from tests.support.embeddings import World, recognised
from tests.support.twins import RULE

SKUS = 40


@functools.cache
def fitted():
    world = World(SKUS)
    references = world.catalogue(range(SKUS))
    return world, references, fit_matcher(references, unlabelled=np.empty(0), heuristic=RULE)


def blurred(vectors, noise, seed=0):
    """What a weaker encoder makes of the same pictures."""
    return l2_normalise(vectors + np.random.default_rng(seed).normal(0, noise, vectors.shape)).astype(np.float32)


@functools.cache
def cascade_with(noise):
    _, references, large = fitted()
    return fit_cascade(large, blurred(references.vectors, noise), unseen=np.ones(len(references), bool))


def test_a_weaker_draft_is_trusted_less_and_a_useless_one_not_at_all():
    equal, weaker = cascade_with(0), cascade_with(0.03)
    assert (equal.cascade.gate, equal.top1) == (0.8, equal.top1_without)
    assert weaker.cascade.gate > equal.cascade.gate
    assert weaker.escalated > 1.5 * equal.escalated
    with pytest.raises(NoCascade, match="too seldom both sure and right"):
        cascade_with(0.3)


@pytest.mark.parametrize(
    ("lost", "gained", "allowed"), [(13, 0, True), (15, 0, False), (35, 20, True), (221, 200, False)]
)
def test_a_loss_that_may_be_chance_does_not_raise_the_gate(lost, gained, allowed):
    terms = np.array([1] * lost + [-1] * gained) / 1_000
    assert _is_within(0.01, terms.sum(), terms) == allowed


def test_the_precision_asked_for_holds_for_the_two_together_on_new_crops():
    (world, references, large), cascade = fitted(), cascade_with(0.03).cascade
    truth = np.tile(np.arange(SKUS), 25)
    crops = world.photos(truth)
    alone = recognised(large.matcher, references, crops)
    drafts = recognised(
        cascade.matcher, replace(references, vectors=blurred(references.vectors, 0.03)), blurred(crops, 0.03, 1)
    )
    asks = cascade.escalates([query.probabilities[0] for query in drafts], False)
    joint = np.where(asks, alone, drafts)

    def right(queries):
        return np.array([query.shortlist.rivals[0].sku for query in queries]) == truth

    threshold = cascade.matcher.usual_confidence.threshold(0.95)
    matched = np.array([query.probabilities[0] >= threshold for query in joint])
    assert threshold >= large.matcher.usual_confidence.threshold(0.95)
    assert (right(joint)[matched].mean() >= 0.95, matched.mean() > 0.3) == (True, True)
    assert right(drafts).mean() + 0.03 < right(alone).mean() < right(joint).mean() + 0.02


def test_references_that_the_draft_was_trained_on_do_not_vouch_for_it():
    _, references, large = fitted()
    unseen = references.groups % 4 == 0
    flattering = np.where(unseen[:, None], blurred(references.vectors, 0.3), references.vectors)
    with pytest.raises(NoCascade, match="too seldom"):
        fit_cascade(large, flattering, unseen=unseen)
    with pytest.raises(NoCascade, match="trained on nearly all"):
        fit_cascade(large, references.vectors, unseen=np.arange(len(references)) < 10)


@settings(derandomize=True, max_examples=60)
@given(st.floats(0, 1), st.floats(0.8, 0.99), st.floats(0.8, 0.99), st.booleans())
def test_a_higher_gate_or_a_packshot_nearby_never_spares_the_large_encoder(first, one, other, near_packshots):
    low, high = (Cascade(matcher=None, gate=gate) for gate in sorted([one, other]))
    assert low.escalates(first, near_packshots) <= high.escalates(first, near_packshots)
    assert low.escalates(first, near_packshots) <= low.escalates(first, True) == (first < low.gate)
