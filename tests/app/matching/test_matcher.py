import io
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.matching.confidence import NO_EVIDENCE
from skulens.matching.matcher import Matcher
from skulens.matching.ranker import negative_log_distance
from skulens.matching.shortlist import RIVALS, Candidate, Shortlist
from skulens.recognition.fit import CENTRED_MATCHER, fit_matcher
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.recognition.stages import estimate
from skulens.registry.builtin_models import BUILT_IN
from tests.support.embeddings import World

RULES = {name: Matcher.unfitted(encoder.heuristic) for name, encoder in BUILT_IN.items()}
FITTED = fit_matcher(
    World().catalogue(range(60), range(9)), unlabelled=np.empty(0), heuristic=BUILT_IN["resnet18"].heuristic
).matcher
ALL = [*RULES.values(), FITTED]


def judge(matcher, cosines, outside=(), share=1.0, precision=0.95):
    logits = [float(negative_log_distance(cosine) + matcher.ranker.centroid_weight * cosine) for cosine in cosines]
    padded = np.array([(logits + [np.nan] * RIVALS)[:RIVALS]])
    ranked = [Candidate(i, logit, [i]) for i, logit in enumerate(logits)]
    inside = [each for each in ranked if each.sku not in outside]
    query = Query(shortlist=Shortlist(inside, ranked[:RIVALS], {}, share), evidence=NO_EVIDENCE._replace(logits=padded))
    context = Context(search=None, matcher=matcher, precision=precision)
    return recognise([query], context, start_at=estimate)[0].verdict


@given(
    st.sampled_from(ALL),
    st.lists(st.floats(-1, 1.000001), min_size=1, max_size=30),
    st.sets(st.integers(0, 5)),
    st.floats(0.5, 0.999),
)
def test_confidences_are_probabilities_in_the_order_of_the_scores(matcher, cosines, outside, precision):
    status, confidences, reason = judge(
        matcher, sorted(cosines, reverse=True), outside, 0.5 if outside else 1, precision
    )
    assert confidences == sorted(confidences, reverse=True)
    assert all(confidence >= 0 for confidence in confidences)
    assert (status == "match") == (reason is None)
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
    if matcher is not RULES["resnet18-mid"]:  # whose cosines run higher, so that 0.93 is no match for it
        assert judge(matcher, [0.931, 0.93, 0.3], outside={0}, share=0.3).status == "match"
    assert judge(matcher, [0.9705, 0.97, 0.3], outside={0}, share=0.3).status == "match"
    assert judge(matcher, [0.98, 0.8, 0.3], outside={0}, share=0.3).status == "unknown"


@pytest.mark.parametrize("matcher", [RULES["resnet18"], CENTRED_MATCHER, FITTED])
def test_a_stored_matcher_comes_back_whole(matcher):
    np.testing.assert_equal(asdict(Matcher.from_bytes(matcher.to_bytes())), asdict(matcher))


def test_without_a_fit_pixels_that_agree_make_a_match_and_those_that_do_not_take_nothing_off():
    rule = RULES["siglip2-base"].confidence
    logits = negative_log_distance(np.array([[0.78, *[0.3] * 9]]))

    def first(*scores):
        return rule.probabilities(NO_EVIDENCE._replace(logits=logits, scores=np.array([scores])))[0, 0]

    assert first(0.8, 0.7, 2.3) > rule.threshold(0.95) > first(np.nan, np.nan, np.nan)
    assert first(0.1, 0.2, 0.5) == first(0.5, 0.2, 1.0) > 0.5


def test_the_stored_format_keeps_its_names():
    metric, ranker = ["centre", "axes", "shrink", "gap"], ["centroid", "few", "packshots_only"]
    shared = {"format", "alike", *(f"ranker.metric.{name}" for name in metric), *(f"ranker.{name}" for name in ranker)}
    shared |= {f"assortment.{name}" for name in ("misplaced", "max_inside", "min_outside")}
    fitted = "sharpness mean spread first none curve stranger_share label_noise"
    for matcher, names in [(replace(RULES["resnet18"], reranker=None), "sharpness floor"), (FITTED, fitted)]:
        with np.load(io.BytesIO(matcher.to_bytes())) as stored:
            assert set(stored) == shared | {f"confidence.{name}" for name in names.split()}
