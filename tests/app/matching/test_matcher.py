from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.matching.calibration.ranker_fit import fit
from skulens.matching.confidence import RIVALS, Evidence
from skulens.matching.matcher import Candidate, Found, Matcher
from skulens.matching.ranker import closeness
from skulens.registry.builtin_models import BUILT_IN
from tests.support.embeddings import World

RULES = {name: Matcher.unfitted(encoder.rule) for name, encoder in BUILT_IN.items()}
FITTED = fit(World().catalogue(range(60), range(9)), unlabelled=np.empty(0), rule=BUILT_IN["resnet18"].rule).matcher
ALL = [*RULES.values(), FITTED]


def judge(matcher, cosines, outside=(), share=1.0, precision=0.95):
    strengths = [float(closeness(cosine) + matcher.ranker.centroid * cosine) for cosine in cosines]
    padded = np.array([(strengths + [np.nan] * RIVALS)[:RIVALS]])
    inside = [Candidate(i, strength, i) for i, strength in enumerate(strengths) if i not in outside]
    evidence = Evidence(padded, np.array([np.nan]), np.array([np.nan]))
    return matcher.judge(Found(inside, range(min(len(cosines), RIVALS)), evidence, share), precision)


@given(
    st.sampled_from(ALL),
    st.lists(st.floats(-1, 1.000001), min_size=1, max_size=30),
    st.sets(st.integers(0, 5)),
    st.floats(0.5, 0.999),
)
def test_confidences_are_probabilities_in_the_order_of_the_scores(matcher, cosines, outside, precision):
    status, confidences = judge(matcher, sorted(cosines, reverse=True), outside, 0.5 if outside else 1, precision)
    assert confidences == sorted(confidences, reverse=True)
    assert all(confidence >= 0 for confidence in confidences)
    assert sum(confidences) <= 1 + 1e-9
    assert (status == "match") == (max(confidences, default=0) >= matcher.confidence.threshold(precision))


@pytest.mark.parametrize("matcher", ALL)
def test_statuses(matcher):
    assert judge(matcher, []).status == "unknown"
    assert judge(matcher, [1.0, 0.9, 0.5]).status == judge(matcher, [1.0]).status == "match"
    assert judge(matcher, [1.0, 1.0, 0.2]).status == "ambiguous"
    assert judge(matcher, [0.951, 0.95, 0.3]).status == "ambiguous"
    assert judge(matcher, [0.2, 0.19, 0.18]).status == "unknown"


@pytest.mark.parametrize("matcher", ALL)
def test_a_sku_outside_the_assortment_must_be_clearly_closer_to_count(matcher):
    assert judge(matcher, [0.931, 0.93, 0.3], outside={0}, share=0.3).status == "match"
    assert judge(matcher, [0.98, 0.8, 0.3], outside={0}, share=0.3).status == "unknown"


@pytest.mark.parametrize("matcher", [RULES["resnet18"], FITTED])
def test_a_stored_matcher_comes_back_whole(matcher):
    np.testing.assert_equal(asdict(Matcher.from_bytes(matcher.to_bytes())), asdict(matcher))
